//! Reading the reports in an HL7 v2 ORU^R01, and acknowledging it.

use plainfilm_models::radiograph::limits::MAX_REPORT_BYTES;

use crate::clock;
use crate::config::OrderField;
use crate::store::reference_reports::{Incoming, Version};

const MAX_ORDERS: usize = 100;
const MAX_SEGMENTS: usize = 20_000;
const MAX_PATIENT_IDS: usize = 20;
const PROSE_TYPES: [&str; 4] = ["TX", "FT", "ST", ""];
/// In OBX-3, of an observation that gives the study's UID.
const STUDY_UID_CODE: &str = "113014";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("the message is not HL7 version 2")]
    NotHl7,
    #[error("only ORU^R01 is taken")]
    OtherType,
    #[error("a result has no accession number in the fields that hl7.accession names")]
    NoAccession,
    #[error("the message has over {MAX_ORDERS} orders or {MAX_SEGMENTS} segments")]
    TooLong,
    #[error("the report's text is over {} KiB", MAX_REPORT_BYTES >> 10)]
    TooMuchText,
    #[error("the report could not be stored")]
    NotStored,
}

/// A segment's name, and then its fields. In MSH, the field at `n` is MSH-(n+1).
#[derive(Clone, Default)]
struct Segment<'a>(Vec<&'a str>);

pub struct Message<'a> {
    /// Of fields, components, repetitions, escapes and subcomponents.
    marks: [char; 5],
    segments: Vec<Segment<'a>>,
}

/// An OBR, with the PID and ORC before it and the OBXs after it.
#[derive(Default)]
struct Order<'a> {
    patient: Segment<'a>,
    control: Segment<'a>,
    request: Segment<'a>,
    observations: Vec<&'a Segment<'a>>,
}

impl<'a> Segment<'a> {
    fn field(&self, number: usize) -> &'a str {
        Some(self.0.get(number).copied().unwrap_or_default())
            .filter(|it| *it != "\"\"")
            .unwrap_or_default()
    }
}

impl<'a> Message<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Fault> {
        let text = text.trim_start_matches(['\u{feff}', '\r', '\n', ' ']);
        let marks: Vec<char> =
            text.strip_prefix("MSH").unwrap_or_default().chars().take(5).collect();
        let marks: [char; 5] = marks.try_into().map_err(|_| Fault::NotHl7)?;
        if !marks.iter().all(char::is_ascii_punctuation) {
            return Err(Fault::NotHl7);
        }
        // A line feed ends a segment only in a message without carriage returns. Else it is text.
        let end = if text.trim_end().contains('\r') { '\r' } else { '\n' };
        let lines = text.split(end).map(|line| line.trim_matches(['\r', '\n']));
        // No segment that is read has more fields.
        let segment = |line: &'a str| Segment(line.split(marks[0]).take(60).collect());
        let segments = lines.filter(|line| !line.is_empty()).take(MAX_SEGMENTS + 1).map(segment);
        Ok(Self { marks, segments: segments.collect() })
    }

    fn header(&self, number: usize) -> &'a str {
        self.segments[0].field(number - 1)
    }

    fn component(&self, field: &str, number: usize) -> String {
        let first = field.split(self.marks[2]).next().unwrap_or_default();
        self.unescaped(first.split(self.marks[1]).nth(number - 1).unwrap_or_default().trim())
    }

    /// Section 2.7 of the standard. An escape that it does not define is text.
    fn unescaped(&self, mut rest: &str) -> String {
        let (escape, mut text) = (self.marks[3], String::new());
        while let Some((before, after)) = rest.split_once(escape) {
            text += before;
            let code = after.split_once(escape).and_then(|(code, after)| {
                let meant = match code.to_ascii_uppercase().as_str() {
                    mark @ ("F" | "S" | "R" | "E" | "T") => {
                        self.marks["FSRET".find(mark)?].to_string()
                    }
                    "X0D" | "X0A" | "X0D0A" | "X000D" | "X000A" => "\n".to_owned(),
                    "H" | "N" => String::new(),
                    other if [".BR", ".SP", ".CE"].iter().any(|it| other.starts_with(it)) => {
                        "\n".to_owned()
                    }
                    other if other.starts_with(['.', 'X']) && other.len() <= 9 => " ".to_owned(),
                    _ => return None,
                };
                Some((meant, after))
            });
            let (meant, after) = code.unwrap_or((escape.to_string(), after));
            text += &meant;
            rest = after;
        }
        text + rest
    }

    fn orders(&'a self) -> Vec<Order<'a>> {
        let (mut orders, mut next) = (Vec::<Order>::new(), Order::default());
        for segment in &self.segments {
            match segment.0[0] {
                "PID" => next.patient = segment.clone(),
                "ORC" => next.control = segment.clone(),
                "OBR" => orders.push(Order {
                    patient: next.patient.clone(),
                    control: std::mem::take(&mut next.control),
                    request: segment.clone(),
                    observations: Vec::new(),
                }),
                "OBX" => orders.last_mut().into_iter().for_each(|it| it.observations.push(segment)),
                _ => {}
            }
        }
        orders
    }

    /// Those that are final, corrected or cancelled. Orders with one accession number are one report.
    pub fn reports(&self, accession_fields: &[OrderField]) -> Result<Vec<Incoming>, Fault> {
        let kind = [1, 2].map(|number| self.component(self.header(9), number));
        if kind[0] != "ORU" || !["R01", ""].contains(&kind[1].as_str()) {
            return Err(Fault::OtherType);
        }
        let orders = self.orders();
        if orders.len() > MAX_ORDERS || self.segments.len() > MAX_SEGMENTS {
            return Err(Fault::TooLong);
        }
        let mut reports: Vec<Incoming> = Vec::new();
        for order in &orders {
            let Some((text, is_correction)) = self.result(order) else { continue };
            let number = |OrderField { segment, number }: &OrderField| {
                let segment = if *segment == "ORC" { &order.control } else { &order.request };
                Some(self.component(segment.field(*number), 1)).filter(|it| !it.is_empty())
            };
            let accession = accession_fields.iter().find_map(number).ok_or(Fault::NoAccession)?;
            let ids = [3, 2, 4].map(|number| order.patient.field(number));
            let ids = ids.iter().flat_map(|field| field.split(self.marks[2])).take(MAX_PATIENT_IDS);
            let patients: Vec<String> = ids.map(|id| self.component(id, 1)).collect();
            let times = [order.request.field(22), self.header(7)];
            let version = times.into_iter().find_map(|time| Version::new(time, is_correction));
            match reports.iter_mut().find(|it| it.accession == accession && it.patients == patients)
            {
                Some(report) if report.text == text => {}
                Some(report) => report.text += &format!("\n\n{text}"),
                None => reports.push(Incoming { accession, patients, version, text }),
            }
        }
        let fits = reports.iter().all(|report| report.text.len() <= MAX_REPORT_BYTES);
        if fits { Ok(reports) } else { Err(Fault::TooMuchText) }
    }

    /// Its text, which is empty if it is cancelled, and whether that replaces an earlier one.
    /// OBR-25 decides (table 0123), and where that does not say, each OBX-11 (table 0085).
    fn result(&self, order: &Order) -> Option<(String, bool)> {
        let is_prose = |it: &&Segment| {
            PROSE_TYPES.contains(&it.field(2)) && self.component(it.field(3), 1) != STUDY_UID_CODE
        };
        let (gone, prose): (Vec<&Segment>, Vec<&Segment>) = order
            .observations
            .iter()
            .copied()
            .filter(is_prose)
            .partition(|it| ["D", "W", "X"].contains(&it.field(11)));
        let is_final = |it: &&Segment| ["F", "C", "A", "B"].contains(&it.field(11));
        let status = order.request.field(25);
        match status {
            "P" | "R" | "I" | "O" | "S" => None,
            _ if status == "X" || prose.is_empty() && !gone.is_empty() => {
                Some((String::new(), true))
            }
            _ if matches!(status, "F" | "C") || prose.iter().all(is_final) => {
                let is_correction = status == "C" || prose.iter().any(|it| it.field(11) == "C");
                Some((self.prose(&prose), is_correction))
                    .filter(|(text, _)| !text.trim().is_empty())
            }
            _ => None,
        }
    }

    /// Where the observations have several names, those are the report's headings.
    fn prose(&self, observations: &[&Segment]) -> String {
        let sections: Vec<_> = observations.chunk_by(|a, b| a.field(3) == b.field(3)).collect();
        let section = |lines: &&[&Segment]| {
            let name = lines[0].field(3);
            let heading = match self.component(name, 1).rsplit(self.marks[4]).next() {
                // The suffixes of section 7.2.3.
                Some("ADT") => "Addendum".to_owned(),
                Some("IMP") if sections.len() > 1 => "Impression".to_owned(),
                Some("GDT") if sections.len() > 1 => "Findings".to_owned(),
                _ if sections.len() > 1 => self.component(name, 2),
                _ => String::new(),
            };
            let heading = Some(heading).filter(|it| !it.is_empty()).map(|it| format!("{it}:"));
            let lines = lines.iter().flat_map(|line| line.field(5).split(self.marks[2]));
            Vec::from_iter(heading.into_iter().chain(lines.map(|line| self.unescaped(line))))
                .join("\n")
        };
        Vec::from_iter(sections.iter().map(section)).join("\n\n")
    }

    /// In the sender's own marks, since its fields are repeated as they came.
    pub fn acknowledgement(&self, fault: Option<&Fault>) -> String {
        let [field, component, ..] = self.marks;
        // In enhanced mode, it asks whether the message is safely stored.
        let mode = if ["", "NE"].contains(&self.header(15)) { 'A' } else { 'C' };
        let code = match (fault, mode) {
            (None, _) => 'A',
            // Each mode has its own code for "try again" (section 2.9).
            (Some(Fault::NotStored), 'C') => 'E',
            (Some(Fault::NotStored | Fault::NotHl7 | Fault::OtherType), _) => 'R',
            (Some(_), _) => 'E',
        };
        let now = clock::now();
        let (made, id) = (clock::local(now).format("%Y%m%d%H%M%S%z").to_string(), now.to_string());
        let kind = format!("ACK{component}R01{component}ACK");
        let [marks, from, at, to, control, purpose, version] =
            [2, 3, 4, 6, 10, 11, 12].map(|number| self.header(number));
        let header =
            ["MSH", marks, "PLAINFILM", to, from, at, &made, "", &kind, &id, purpose, version];
        let words = fault.map_or(String::new(), |it| it.to_string().replace(self.marks, " "));
        let answer = ["MSA", &format!("{mode}{code}"), control, &words].join(&field.to_string());
        format!("{}\r{}\r", header.join(&field.to_string()), answer.trim_end_matches(field))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Hl7;

    const HEAD: &str =
        "MSH|^~\\&|RIS|GENERAL|||20270101||ORU^R01|7|P|2.3\rPID|1||0071^^^A~X9^^^B\r";

    fn order(status: &str, lines: &[(&str, &str, &str)]) -> String {
        let line = |(name, text, status): &(&str, &str, &str)| {
            format!("OBX|1|TX|{name}||{text}||||||{status}\r")
        };
        format!(
            "OBR|1||A1^RIS{}{status}\r{}",
            "|".repeat(22),
            String::from_iter(lines.iter().map(line))
        )
    }

    fn texts(message: &str) -> Result<Vec<String>, Fault> {
        let reports = Message::parse(message)?.reports(&Hl7::default().accession)?;
        assert!(
            reports.iter().all(|it| it.accession == "A1" && it.patients[..2] == ["0071", "X9"])
        );
        Ok(reports.into_iter().map(|report| report.text).collect())
    }

    #[test]
    fn only_a_final_result_is_a_report_however_it_is_laid_out() {
        let one = |status, text, own| order(status, &[("71020^Chest", text, own)]);
        let sections =
            [("1^History", "Cough", "F"), ("2&IMP", "Edema", "F"), ("2&IMP", "Mass", "D")];
        for (orders, expected) in [
            (
                one("F", "A \\T\\ b\\.br\\c~d\\X0D\\\\H\\e\\N\\ 1\\2", ""),
                &["A & b\nc\nd\ne 1\\2"][..],
            ),
            (order("", &sections), &["History:\nCough\n\nImpression:\nEdema"]),
            (order("A", &[("2&ADT", "Mass", "C")]), &["Addendum:\nMass"]),
            (one("F", "a", "F") + &one("F", "b", "F"), &["a\n\nb"]),
            (one("X", "a", ""), &[""]),
            (one("C", "a", "W"), &[""]),
            (one("P", "a", "F") + &one("", "a", "P") + &one("F", "", "F"), &[]),
        ] {
            for end in ["\r", "\n", "\r\n"] {
                assert_eq!(texts(&format!("{HEAD}{orders}").replace('\r', end)).unwrap(), expected);
            }
        }
        let message = format!("{HEAD}{}", one("F", "a", "F"));
        assert_eq!(texts(&message.replace('|', "#")).unwrap(), ["a"]);
        assert_eq!(texts(&message.replace("ORU", "ADT")), Err(Fault::OtherType));
        assert_eq!(texts(&message.replace("A1^RIS", "")), Err(Fault::NoAccession));
        for cut in 0..message.len() {
            let _ = Message::parse(&message[..cut])
                .map(|it| it.acknowledgement(it.reports(&Hl7::default().accession).err().as_ref()));
        }
    }
}
