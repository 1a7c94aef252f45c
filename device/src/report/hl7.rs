//! HL7 v2.5.1 ORU^R01, in UTF-8.

use anyhow::{Context, Result, bail, ensure};
use dicom_dictionary_std::tags;
use textwrap::WordSplitter;

use super::codes::{self, CHEST_X_RAY, Code, IMAGING_REPORT};
use super::{OutgoingReport, Standing};
use crate::clock;

/// Receivers show each OBX as a line, and many cut a long one.
const LINE_WIDTH: usize = 80;

/// With its control id.
pub fn observation_result(outgoing: &OutgoingReport) -> (String, String) {
    let (identity, revision) = (&outgoing.identity, &outgoing.revision);
    let id = format!("{:020x}", outgoing.study_uuid(&format!("hl7 {}", revision.number)) >> 48);
    let made = clock::local(revision.created).format("%Y%m%d%H%M%S%z").to_string();
    // C: it replaces a final result. R: entered, but not verified. X: no result could be obtained.
    let status = match outgoing.standing() {
        Standing::Addendum => "C",
        Standing::Signed => "F",
        Standing::Draft => "R",
        Standing::NotAnalysed => "X",
    };
    let text = |tag| escaped(identity.text(tag));
    let date = |tag| identity.date(tag).map(|date| date.format("%Y%m%d").to_string());
    let names = identity.names().map(|(group, [family, given, middle, prefix, suffix])| {
        components(&[family, given, middle, suffix, prefix, "", "", ["", "I", "P"][group]])
    });
    let names = Some(names.collect::<Vec<_>>().join("~")).filter(|names| !names.is_empty());
    let signer = revision
        .signer
        .iter()
        .flat_map(|name| name.split('^').take(3))
        .map(|part| format!("&{}", escaped(part)));
    let taken =
        date(tags::STUDY_DATE).map(|date| date + &identity.study_time().unwrap_or_default());
    let or_null = |field: String| if field.is_empty() { "\"\"".to_owned() } else { field };

    let mut segments = vec![
        format!(
            "MSH|^~\\&|PLAINFILM|{}|||{made}||ORU^R01^ORU_R01|{id}|P|2.5.1||||||UNICODE UTF-8",
            escaped(&outgoing.institution)
        ),
        segment(
            "PID",
            [
                (1, "1".to_owned()),
                (
                    3,
                    or_null(components(&[
                        identity.text(tags::PATIENT_ID),
                        "",
                        "",
                        identity.text(tags::ISSUER_OF_PATIENT_ID),
                    ])),
                ),
                (5, or_null(names.unwrap_or_default())),
                (7, date(tags::PATIENT_BIRTH_DATE).unwrap_or_default()),
                (8, identity.sex().unwrap_or_default().to_owned()),
            ],
        ),
        segment(
            "OBR",
            [
                (1, "1".to_owned()),
                (3, text(tags::ACCESSION_NUMBER)),
                (4, coded(CHEST_X_RAY)),
                (7, taken.unwrap_or_default()),
                (18, text(tags::ACCESSION_NUMBER)),
                (22, made),
                (24, "RAD".to_owned()),
                (25, status.to_owned()),
                (32, signer.collect()),
            ],
        ),
    ];
    let study = ("ST", Code("113014", "DCM", "Study"), text(tags::STUDY_INSTANCE_UID));
    let sections = outgoing.sections();
    let lines = sections.iter().flat_map(|(section, text)| {
        [format!("{}:", section.heading()).into()].into_iter().chain(textwrap::wrap(
            text,
            textwrap::Options::new(LINE_WIDTH).word_splitter(WordSplitter::NoHyphenation),
        ))
    });
    let prose = lines.map(|line| ("TX", IMAGING_REPORT, escaped(&line)));
    let findings = outgoing.coded_findings().filter_map(|entry| {
        Some(("CE", codes::finding(entry), coded(codes::state(entry.state())?)))
    });
    for (number, (kind, name, value)) in (1..).zip([study].into_iter().chain(prose).chain(findings))
    {
        segments
            .push(format!("OBX|{number}|{kind}|{}|{number}|{value}||||||{status}", coded(name)));
    }
    (id, segments.join("\r") + "\r")
}

/// The receiver's own words are not passed on, since they may name the patient.
pub fn check_acknowledgement(answer: &str, id: &str) -> Result<()> {
    let segment = answer.split(['\r', '\n', '\u{1c}']).find(|segment| segment.starts_with("MSA"));
    let segment = segment.context("it gave no acknowledgement")?;
    let fields: Vec<&str> = segment.split(segment.chars().nth(3).unwrap_or('|')).collect();
    match fields[1..] {
        ["AA" | "CA", acknowledged, ..] => {
            ensure!(acknowledged == id, "it acknowledged another message")
        }
        [code @ ("AE" | "AR" | "CE" | "CR"), ..] => bail!("it answered {code}"),
        _ => bail!("its acknowledgement is malformed"),
    }
    Ok(())
}

fn segment<const N: usize>(name: &str, numbered: [(usize, String); N]) -> String {
    let mut fields = vec![name.to_owned()];
    for (number, value) in numbered {
        fields.resize(number, String::new());
        fields.push(value);
    }
    fields.join("|").trim_end_matches('|').to_owned()
}

fn components(parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| escaped(part))
        .collect::<Vec<_>>()
        .join("^")
        .trim_end_matches('^')
        .to_owned()
}

fn coded(Code(value, scheme, meaning): Code) -> String {
    components(&[value, meaning, scheme])
}

/// No text can end a field, a segment or the frame.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match "|^~\\&".find(letter) {
        Some(at) => format!("\\{}\\", &"FSRET"[at..=at]),
        None if letter.is_control() => " ".to_owned(),
        None => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_acceptance_of_this_message_is_a_delivery() {
        let check = |msa: &str| {
            check_acknowledgement(&format!("\u{b}MSH|^~\\&|\r{msa}\u{1c}"), "7")
                .map_err(|error| error.to_string())
        };
        assert_eq!([check("MSA|AA|7"), check("MSA#CA#7#fine\r")], [Ok(()), Ok(())]);
        assert_eq!(check("MSA|AE|7|no patient Doe"), Err("it answered AE".to_owned()));
        assert!(["MSA|AA|8", "MSA", "MSA|AA", ""].map(check).iter().all(Result::is_err));
    }
}
