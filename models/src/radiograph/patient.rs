//! Whose image this is. One rule serves the command line, the node and the search for priors.

use std::fmt;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use serde::{Deserialize, Serialize};

use super::dates;

/// How the name of a patient begins whom nobody could name.
const NAMELESS: [&str; 5] = ["UNKNOWN", "UNIDENTIFIED", "ANONYM", "TRAUMA", "EMERGENCY"];

/// What a header says of its patient, in a form that can be compared. What it leaves out is empty.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PatientIdentity {
    id: String,
    issuer: String,
    /// In letters, in ideographs and as pronounced, each without case or punctuation.
    names: [String; 3],
    birth_date: String,
    sex: String,
}

impl PatientIdentity {
    /// `text` gives an attribute's decoded value, or an empty one.
    pub fn new<Text: AsRef<str>>(text: impl Fn(Tag) -> Text) -> Self {
        let text = |tag| text(tag).as_ref().trim().to_owned();
        let name = text(tags::PATIENT_NAME).to_uppercase();
        let mut groups =
            name.split('=').map(|group| group.matches(char::is_alphanumeric).collect());
        let birth_date = dates::birth_date(&text(tags::PATIENT_BIRTH_DATE));
        // Units write O or U when they do not know.
        let sex = text(tags::PATIENT_SEX).to_uppercase();
        Self {
            id: text(tags::PATIENT_ID),
            issuer: text(tags::ISSUER_OF_PATIENT_ID).to_uppercase(),
            names: std::array::from_fn(|_| groups.next().unwrap_or_default()),
            birth_date: birth_date.map(|date| date.to_string()).unwrap_or_default(),
            sex: sex.get(..1).filter(|sex| matches!(*sex, "M" | "F")).unwrap_or_default().into(),
        }
    }

    /// Whether both state an ID, an issuer, a name, a birth date or a sex, and differ in it.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        !Self::are_one([self, other])
    }

    /// Whether no two conflict, which makes images under one study UID one patient's.
    pub fn are_one<'a>(all: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut first_stated = [None; 7];
        all.into_iter().all(|one| {
            let mut pairs = one.attributes().into_iter().zip(&mut first_stated);
            pairs.all(|(own, first)| own.is_empty() || *first.get_or_insert(own) == own)
        })
    }

    /// Whether two studies are surely of one patient. Without a shared study UID, the lack of a
    /// conflict is not enough: units reuse an ID and a name for patients whom nobody could name.
    pub fn is_same_patient(&self, other: &Self) -> bool {
        let agree = |own: &String, other: &String| !own.is_empty() && own == other;
        let is_named = !NAMELESS.iter().any(|word| self.names[0].starts_with(word));
        let same_name = self.names.iter().zip(&other.names).any(|(own, other)| agree(own, other));
        let is_numbered = self.id.contains(|digit| matches!(digit, '1'..='9'));
        agree(&self.id, &other.id)
            && !self.conflicts_with(other)
            && is_named
            && (agree(&self.birth_date, &other.birth_date) || same_name && is_numbered)
    }

    fn attributes(&self) -> [&String; 7] {
        let [letters, ideographs, sounds] = &self.names;
        [&self.id, &self.issuer, letters, ideographs, sounds, &self.birth_date, &self.sex]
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
        let whole = "71|A|Doe^Jane|19610203|F";
        for (one, other, conflict, same) in [
            (whole, "71 |a|DOE, JANE^^=山田|1961-02-03|female", false, true),
            (whole, "71||Doe^Jane|19000101|O", false, true),
            (whole, "71|||19610203", false, true),
            (whole, "71", false, false),
            (whole, "", false, false),
            (whole, "72|A|Doe^Jane|19610203|F", true, false),
            (whole, "71|B|Doe^Jane|19610203|F", true, false),
            (whole, "71|A|Doe^June|19610203|F", true, false),
            (whole, "71|A|Doe^Jane|19610302|F", true, false),
            (whole, "71|A|Doe^Jane|19610203|M", true, false),
            ("||Doe^Jane", "||Roe^Jane", true, false),
            ("||Doe^Jane|19610203", "||Doe^Jane|19610203", false, false),
            ("0||Doe^John", "0||Doe^John", false, false),
            ("T1||Unknown^Male", "T1||Unknown^Male", false, false),
        ] {
            for (a, b) in [(patient(one), patient(other)), (patient(other), patient(one))] {
                assert_eq!(
                    (a.conflicts_with(&b), a.is_same_patient(&b)),
                    (conflict, same),
                    "{other}"
                );
            }
        }
    }
}
