//! HL7 v2.5.1 ORU^R01, in UTF-8.

use dicom_dictionary_std::tags;
use textwrap::WordSplitter;

use super::codes::{
    CARDIOTHORACIC_RATIO, CHEST_X_RAY, CRITICAL_RESULT, Code, FINDING, IMAGING_REPORT,
};
use super::outgoing::{OutgoingReport, Standing};
use super::statements;
use crate::clock;
use crate::config::Hl7Target;
use crate::store::identity::name_groups;

/// Receivers show each OBX as a line, and many cut a long one.
const LINE_WIDTH: usize = 80;
/// Of a field that repeats some of the prose. The standard's limit for a string is 199.
const MAX_FIELD_LETTERS: usize = 150;
const MAX_LOCATION_LETTERS: usize = 20;
const CRITICAL_FLAG: &str = "AA";

/// One OBX, less its number and status.
struct Observation<'a> {
    kind: &'static str,
    name: Code<'a>,
    /// Observations with one group are about one occurrence of a finding.
    group: usize,
    value: String,
    unit: &'static str,
    flag: Option<&'static str>,
}

/// With its control id.
pub fn observation_result(outgoing: &OutgoingReport, target: &Hl7Target) -> (String, String) {
    let id = format!("{:020x}", outgoing.revision_uuid("hl7", &outgoing.revision) >> 48);
    let made = clock::local(outgoing.revision.created).format("%Y%m%d%H%M%S%z").to_string();
    // C replaces a final result, and R is not verified. With no result the order is incomplete, which
    // is I: the X of an observation that cannot be obtained would say that the order is cancelled.
    let (order_status, status) = match outgoing.standing() {
        Standing::Addendum => ("C", "C"),
        Standing::Signed => ("F", "F"),
        Standing::Draft => ("R", "R"),
        Standing::NotAnalysed => ("I", "X"),
    };
    let [facility, application, receiver] =
        [&outgoing.institution, &target.receiving_application, &target.receiving_facility]
            .map(|it| escaped(it));
    let header = format!(
        "MSH|^~\\&|PLAINFILM|{facility}|{application}|{receiver}|{made}||ORU^R01^ORU_R01|{id}|P|2.5.1||||||UNICODE UTF-8"
    );
    let mut segments = vec![header, patient(outgoing)];
    segments.extend(order(outgoing, made, order_status));
    for (number, Observation { kind, name, group, value, unit, flag }) in
        (1..).zip(observations(outgoing))
    {
        let (name, flag) = (coded(name), flag.unwrap_or_default());
        segments
            .push(format!("OBX|{number}|{kind}|{name}|{group}|{value}|{unit}||{flag}|||{status}"));
    }
    (id, segments.join("\r") + "\r")
}

fn patient(OutgoingReport { identity, .. }: &OutgoingReport) -> String {
    let names = identity.names().map(|(group, [family, given, middle, prefix, suffix])| {
        components(&[family, given, middle, suffix, prefix, "", "", ["", "I", "P"][group]])
    });
    let id = components(&[
        identity.text(tags::PATIENT_ID),
        "",
        "",
        identity.text(tags::ISSUER_OF_PATIENT_ID),
    ]);
    let born =
        identity.date(tags::PATIENT_BIRTH_DATE).map(|date| date.format("%Y%m%d").to_string());
    let or_null = |field: String| if field.is_empty() { "\"\"".to_owned() } else { field };
    let names = or_null(names.collect::<Vec<_>>().join("~"));
    let sex = identity.sex().unwrap_or_default();
    segment(
        "PID",
        &[(1, "1"), (3, &or_null(id)), (5, &names), (7, &born.unwrap_or_default()), (8, sex)],
    )
}

/// PV1, ORC and OBR.
fn order(outgoing: &OutgoingReport, made: String, status: &str) -> [String; 3] {
    let (identity, order) = (&outgoing.identity, outgoing.identity.order());
    let cut = |text: &Option<String>, letters| {
        escaped(&text.iter().flat_map(|it| it.chars()).take(letters).collect::<String>())
    };
    let [placer, visit, reason, history] =
        [&order.placer_number, &order.visit_number, &order.reason, &order.history]
            .map(|text| cut(text, MAX_FIELD_LETTERS));
    let accession = escaped(identity.text(tags::ACCESSION_NUMBER));
    let filler = order.filler_number.as_deref().map_or(accession.clone(), escaped);
    let referrer = order.referrer.as_deref().and_then(|name| name_groups(name).next());
    let referrer =
        referrer.map_or(String::new(), |(_, [family, given, middle, prefix, suffix])| {
            components(&["", family, given, middle, suffix, prefix])
        });
    let signer = outgoing.revision.signer.iter().flat_map(|name| name.split('^').take(3));
    let signer: String = signer.map(|part| format!("&{}", escaped(part))).collect();
    let taken = identity.date(tags::STUDY_DATE).map(|date| date.format("%Y%m%d").to_string());
    let taken =
        taken.map_or(String::new(), |date| date + &identity.study_time().unwrap_or_default());
    let priority = match order.priority.as_deref() {
        Some("STAT") => "^^^^^S",
        Some("HIGH") => "^^^^^A",
        Some("ROUTINE") => "^^^^^R",
        _ => "",
    };
    let reason = if reason.is_empty() { reason } else { format!("^{reason}") };
    let location = cut(&order.location, MAX_LOCATION_LETTERS);
    [
        // The patient's class is unknown.
        segment("PV1", &[(1, "1"), (2, "U"), (3, &location), (8, &referrer), (19, &visit)]),
        segment("ORC", &[(1, "RE"), (2, &placer), (3, &filler), (12, &referrer)]),
        segment(
            "OBR",
            &[
                (1, "1"),
                (2, &placer),
                (3, &filler),
                (4, &coded(CHEST_X_RAY)),
                (7, &taken),
                (13, &history),
                (16, &referrer),
                (18, &accession),
                (22, &made),
                (24, "RAD"),
                (25, status),
                (27, priority),
                (31, &reason),
                (32, &signer),
            ],
        ),
    ]
}

/// The study's UID, the prose, then the codes.
fn observations(outgoing: &OutgoingReport) -> Vec<Observation<'_>> {
    let (statements, mut all) = (statements::of(&outgoing.revision), Vec::<Observation>::new());
    let critical = outgoing.revision.critical.as_ref().map(|_| CRITICAL_FLAG);
    let mut add = |is_new_group: bool, kind, name, value, unit, flag| {
        let group = all.last().map_or(0, |last| last.group) + usize::from(is_new_group);
        all.push(Observation { kind, name, group, value, unit, flag });
    };
    let study_uid = escaped(outgoing.identity.text(tags::STUDY_INSTANCE_UID));
    add(true, "ST", Code("113014", "DCM", "Study"), study_uid, "", None);
    for (section, text) in &outgoing.sections {
        let options = textwrap::Options::new(LINE_WIDTH).word_splitter(WordSplitter::NoHyphenation);
        for line in [format!("{}:", section.heading()).into()]
            .into_iter()
            .chain(textwrap::wrap(text, options))
        {
            add(true, "TX", IMAGING_REPORT, escaped(&line), "", critical);
        }
    }
    if critical.is_some() {
        add(true, "CE", FINDING, coded(CRITICAL_RESULT), "", critical);
    }
    for statement in statements {
        add(true, "CE", statement.finding(), coded(statement.state), "", statement.abnormal_flag());
        for (name, value) in statement.modifiers() {
            add(false, "CE", name, coded(value), "", None);
        }
        if let Some((name, millimetres)) = statement.millimetres() {
            add(false, "NM", name, millimetres.to_string(), "mm^^UCUM", None);
        }
    }
    if let Some(lines) = outgoing.ratio_lines() {
        add(true, "NM", CARDIOTHORACIC_RATIO, lines.ratio().to_string(), "{ratio}^^UCUM", None);
    }
    all
}

fn segment(name: &str, numbered: &[(usize, &str)]) -> String {
    let mut fields = vec![name];
    for &(number, value) in numbered {
        fields.resize(number, "");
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

fn coded(code @ Code(value, scheme, _): Code) -> String {
    components(&[value, &code.meaning(), scheme])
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
