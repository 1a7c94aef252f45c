//! Whose image this is. One rule serves the command line, the node, the search for priors and the
//! search for a patient on a FHIR server.

use std::fmt;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use serde::{Deserialize, Serialize};

use super::dates;

/// How the name of a patient begins whom nobody could name.
const NAMELESS: [&str; 6] = ["UNKNOWN", "UNIDENTIFIED", "ANONYM", "TRAUMA", "EMERGENCY", "NONAME"];
/// Names that units give such patients, but that somebody may really have.
const STOCK_NAMES: [&str; 6] =
    ["DOEJOHN", "DOEJANE", "JOHNDOE", "JANEDOE", "TESTPATIENT", "PATIENTTEST"];
/// A shorter run of digits is as likely a small clinic's real ID.
const MIN_STOCK_DIGITS: usize = 4;

/// What a header says of its patient, in a form that can be compared. What it leaves out is empty.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PatientIdentity {
    id: String,
    issuer: String,
    /// In letters, in ideographs and as pronounced.
    names: [Name; 3],
    /// YYYY-MM-DD, or as much of that as is known.
    birth_date: String,
    sex: String,
}

/// Without case, punctuation or title.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Name {
    /// The family name, and then the given one.
    main: String,
    middle: String,
    suffix: String,
}

impl Name {
    fn new(group: &str) -> Self {
        let parts: Vec<String> =
            group.split('^').map(|part| part.matches(char::is_alphanumeric).collect()).collect();
        let part = |at: usize| parts.get(at).cloned().unwrap_or_default();
        Self { main: part(0) + &part(1), middle: part(2), suffix: part(4) }
    }

    /// One record may have a middle name that another shortens, leaves out or counts as a given name.
    fn agrees_with(&self, other: &Self) -> bool {
        let whole = |name: &Self| format!("{}{}", name.main, name.middle);
        !self.main.is_empty()
            && !differ(&self.suffix, &other.suffix)
            && (self.main == other.main && overlap(&self.middle, &other.middle)
                || whole(self) == whole(other))
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        !self.main.is_empty() && !other.main.is_empty() && !self.agrees_with(other)
    }
}

fn differ(own: &str, other: &str) -> bool {
    !own.is_empty() && !other.is_empty() && own != other
}

/// Whether one is the start of the other.
fn overlap(own: &str, other: &str) -> bool {
    own.starts_with(other) || other.starts_with(own)
}

impl PatientIdentity {
    /// `text` gives an attribute's decoded value, or an empty one.
    pub fn new<Text: AsRef<str>>(text: impl Fn(Tag) -> Text) -> Self {
        let text = |tag| text(tag).as_ref().trim().to_owned();
        let name = text(tags::PATIENT_NAME).to_uppercase();
        let mut groups = name.split('=').map(Name::new);
        // Units write O or U when they do not know.
        let sex = text(tags::PATIENT_SEX).to_uppercase();
        Self {
            id: text(tags::PATIENT_ID),
            issuer: text(tags::ISSUER_OF_PATIENT_ID).to_uppercase(),
            names: std::array::from_fn(|_| groups.next().unwrap_or_default()),
            birth_date: dates::known_birth_date(&text(tags::PATIENT_BIRTH_DATE))
                .unwrap_or_default(),
            sex: sex.get(..1).filter(|sex| matches!(*sex, "M" | "F")).unwrap_or_default().into(),
        }
    }

    /// Whether both state an ID, an issuer, a name, a birth date or a sex, and differ in it.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        differ(&self.id, &other.id)
            || differ(&self.issuer, &other.issuer)
            || self.names.iter().zip(&other.names).any(|(own, other)| own.conflicts_with(other))
            || !overlap(&self.birth_date, &other.birth_date)
            || differ(&self.sex, &other.sex)
    }

    /// Whether no two conflict, which makes images under one study UID one patient's.
    pub fn are_one<'a>(all: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut seen: Vec<&Self> = Vec::new();
        all.into_iter().all(|one| {
            if !seen.contains(&one) {
                seen.push(one);
            }
            seen.iter().all(|other| !one.conflicts_with(other))
        })
    }

    /// Whether two records are surely of one patient. Without a shared study UID, the lack of a
    /// conflict is not enough: units reuse an ID and a name for patients whom nobody could name.
    pub fn is_same_patient(&self, other: &Self) -> bool {
        let is_nameless =
            |it: &Self| NAMELESS.iter().any(|word| it.names[0].main.starts_with(word));
        let same_birthday =
            self.birth_date.len() == "YYYY-MM-DD".len() && self.birth_date == other.birth_date;
        let same_name = self.has_name_of(other);
        let has_own_name = same_name && !STOCK_NAMES.contains(&self.names[0].main.as_str());
        let is_proved = match self.has_stock_id() {
            true => same_birthday && same_name,
            false => same_birthday || has_own_name,
        };
        !self.id.is_empty()
            && self.id == other.id
            && !self.conflicts_with(other)
            && !is_nameless(self)
            && !is_nameless(other)
            && is_proved
    }

    /// Whether both have one ID, and that is no stand-in.
    pub fn has_id_of(&self, other: &Self) -> bool {
        self.id == other.id && !self.has_stock_id() && !differ(&self.issuer, &other.issuer)
    }

    /// Whether a difference between the two is a slip in one patient's details.
    pub fn has_id_and_name_of(&self, other: &Self) -> bool {
        !self.id.is_empty() && self.id == other.id && self.has_name_of(other)
    }

    fn has_name_of(&self, other: &Self) -> bool {
        self.names.iter().zip(&other.names).any(|(own, other)| own.agrees_with(other))
    }

    /// Such as `TRAUMA`, `0`, `999999` or `12345`.
    fn has_stock_id(&self) -> bool {
        let digits: String = self.id.matches(char::is_numeric).collect();
        let is_run = "1234567890".starts_with(&digits)
            || digits.chars().all(|digit| digits.starts_with(digit));
        digits.chars().all(|digit| digit == '0') || is_run && digits.len() >= MIN_STOCK_DIGITS
    }
}

impl fmt::Debug for PatientIdentity {
    /// Shows nothing, because this ends up in logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PatientIdentity").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `ID|issuer|name|birth date|sex`.
    fn patient(line: &str) -> PatientIdentity {
        let order = [
            tags::PATIENT_ID,
            tags::ISSUER_OF_PATIENT_ID,
            tags::PATIENT_NAME,
            tags::PATIENT_BIRTH_DATE,
            tags::PATIENT_SEX,
        ];
        let value = |tag| line.split('|').nth(order.iter().position(|&own| own == tag)?);
        PatientIdentity::new(|tag| value(tag).unwrap_or_default())
    }

    #[test]
    fn what_both_state_has_to_agree_and_a_prior_needs_more() {
        let whole = "71|A|Roe^Jane|19610203|F";
        let twice = |line, same| (line, line, false, same);
        for (one, other, conflict, same) in [
            (whole, "71 |a|ROE, JANE^^=山田|1961-02-03|female", false, true),
            (whole, "71||Roe^Jane|19000101|O", false, true),
            (whole, "71|||19610203", false, true),
            (whole, "71||Roe^Jane^Ann^Dr|1961", false, true),
            (whole, "71|||1961-02", false, false),
            (whole, "71", false, false),
            (whole, "", false, false),
            (whole, "71||Unknown|19610203", true, false),
            (whole, "72|A|Roe^Jane|19610203|F", true, false),
            (whole, "71|B|Roe^Jane|19610203|F", true, false),
            (whole, "71|A|Roe^June|19610203|F", true, false),
            (whole, "71|A|Roe^Jane|19610302|F", true, false),
            (whole, "71|A|Roe^Jane|1962", true, false),
            (whole, "71|A|Roe^Jane|19610203|M", true, false),
            ("71||Roe^Jane^A", "71||Roe^Jane^Ann", false, true),
            ("71||Roe^Jane Ann", "71||Roe^Jane^Ann", false, true),
            ("71||Roe^Jane^Beth", "71||Roe^Jane^Ann", true, false),
            ("71||Roe^Al^^^Jr", "71||Roe^Al^^^Sr", true, false),
            ("||Doe^Jane", "||Roe^Jane", true, false),
            ("71|||19610203", "71||Unknown|19610203", false, false),
            twice("||Doe^Jane|19610203", false),
            twice("71||Doe^Jane|19610203", true),
            twice("71||Doe^John", false),
            twice("999999||Doe^John", false),
            twice("12345||Roe^Al", false),
            twice("999999||Roe^Al|19610203", true),
            twice("0||Roe^Al", false),
            twice("T1||Unknown^Male|19000101", false),
        ] {
            for (a, b) in [(patient(one), patient(other)), (patient(other), patient(one))] {
                assert_eq!(
                    (a.conflicts_with(&b), a.is_same_patient(&b)),
                    (conflict, same),
                    "{one} and {other}"
                );
            }
        }
    }
}
