//! The attributes of the patient, the study and the order, which every result has to repeat.

use std::collections::BTreeMap;

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveTime};
use dicom_core::Tag;
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph::{Header, PatientIdentity, parse_date};
use plainfilm_models::reading::MIN_AGE_YEARS;
use serde::{Deserialize, Serialize};

use super::order::{Order, PRIORITY};

/// Those that are text in the image's character set.
pub const WORDED: [Tag; 7] = [
    tags::PATIENT_NAME,
    tags::PATIENT_ID,
    tags::ISSUER_OF_PATIENT_ID,
    tags::ACCESSION_NUMBER,
    tags::REFERRING_PHYSICIAN_NAME,
    tags::STUDY_ID,
    tags::STUDY_DESCRIPTION,
];
const CODED: [Tag; 7] = [
    tags::SPECIFIC_CHARACTER_SET,
    tags::STUDY_INSTANCE_UID,
    tags::STUDY_DATE,
    tags::STUDY_TIME,
    tags::TIMEZONE_OFFSET_FROM_UTC,
    tags::PATIENT_BIRTH_DATE,
    tags::PATIENT_SEX,
];

const OF_PATIENT: [Tag; 5] = [
    tags::PATIENT_NAME,
    tags::PATIENT_ID,
    tags::ISSUER_OF_PATIENT_ID,
    tags::PATIENT_BIRTH_DATE,
    tags::PATIENT_SEX,
];

pub const UTF_8: &str = "ISO_IR 192";
const MAX_DESCRIPTION_LETTERS: usize = 64;
/// An earlier date is a placeholder.
const FIRST_YEAR: i32 = 1850;

/// By tag, as in `00100010`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity(BTreeMap<String, Attribute>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Attribute {
    bytes: Vec<u8>,
    text: String,
}

impl Attribute {
    fn in_utf_8(text: &str) -> Self {
        Self { bytes: text.into(), text: text.into() }
    }
}

fn key(tag: Tag) -> String {
    format!("{:04X}{:04X}", tag.0, tag.1)
}

/// Family, given and middle names, prefix and suffix: in letters, in ideographs and as pronounced.
pub fn name_groups(name: &str) -> impl Iterator<Item = (usize, [&str; 5])> {
    let groups = name.split('=').take(3).map(|group| {
        let mut parts = group.split('^').map(str::trim);
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    });
    groups.enumerate().filter(|(_, parts)| *parts != [""; 5])
}

impl Identity {
    pub fn of(header: &Header) -> Self {
        let worded =
            || WORDED.into_iter().chain([tags::INSTITUTION_NAME]).chain(Order::attributes());
        let undeclared =
            worded().filter_map(|tag| header.bytes(tag)).filter(|bytes| !bytes.is_ascii());
        let undeclared: Vec<_> =
            undeclared.filter(|_| header.bytes(tags::SPECIFIC_CHARACTER_SET).is_none()).collect();
        // Older units write Latin-1 without saying so, and archives read it so.
        let is_latin_1 = undeclared.iter().any(|bytes| str::from_utf8(bytes).is_err());
        let attribute = |tag: Tag| {
            let (bytes, wording) = (header.bytes(tag)?, header.wording(tag)?);
            let text = match bytes.is_ascii() || Some(&wording) != header.text(tag).as_ref() {
                true => wording,
                false if is_latin_1 => bytes.iter().map(|&byte| char::from(byte)).collect(),
                false => String::from_utf8_lossy(bytes).into_owned(),
            };
            let is_too_long =
                tag == tags::STUDY_DESCRIPTION && text.chars().count() > MAX_DESCRIPTION_LETTERS;
            (!is_too_long).then(|| (key(tag), Attribute { bytes: bytes.to_vec(), text }))
        };
        let mut attributes: BTreeMap<_, _> = worded().chain(CODED).filter_map(attribute).collect();
        if !undeclared.is_empty() {
            let declared = if is_latin_1 { "ISO_IR 100" } else { UTF_8 };
            attributes.insert(key(tags::SPECIFIC_CHARACTER_SET), Attribute::in_utf_8(declared));
        }
        Self(attributes)
    }

    /// For a picture that has no header.
    pub fn typed(study_uid: &str, name: &str, patient_id: &str) -> Self {
        Self(BTreeMap::new()).with_patient(&[
            (tags::STUDY_INSTANCE_UID, study_uid),
            (tags::PATIENT_NAME, name),
            (tags::PATIENT_ID, patient_id),
        ])
    }

    /// With these attributes replaced, and so all in UTF-8.
    pub fn with_patient(&self, typed: &[(Tag, &str)]) -> Self {
        let kept = self.0.iter().map(|(key, attribute)| (key.clone(), attribute.text.as_str()));
        let typed = typed.iter().chain(&[(tags::SPECIFIC_CHARACTER_SET, UTF_8)]);
        let all = kept.chain(typed.map(|&(tag, text)| (key(tag), text)));
        Self(all.map(|(key, text)| (key, Attribute::in_utf_8(text))).collect())
    }

    /// With what it lacks taken from another image of the study.
    pub fn completed_by(&self, other: &Self) -> Self {
        let character_set = key(tags::SPECIFIC_CHARACTER_SET);
        let is_lacking = |(key, _): &(&String, &Attribute)| {
            **key != character_set && self.0.get(*key).is_none_or(|own| own.text.is_empty())
        };
        let added = other.0.iter().filter(is_lacking);
        let is_alike = self.0.get(&character_set) == other.0.get(&character_set)
            || added.clone().all(|(_, attribute)| attribute.text.is_ascii());
        let mut completed = self.clone();
        completed.0.extend(added.map(|(key, attribute)| (key.clone(), attribute.clone())));
        if is_alike { completed } else { completed.with_patient(&[]) }
    }

    /// With the change from `old` to `new`, in each attribute that nothing else has changed since.
    pub fn changed_like(&self, old: &Self, new: &Self) -> Self {
        if self == old {
            return new.clone();
        }
        let text = |of: &Self, key: &str| of.0.get(key).map_or(String::new(), |it| it.text.clone());
        let (mut kept, mut taken) = (self.clone(), new.clone());
        let character_set = key(tags::SPECIFIC_CHARACTER_SET);
        let follows =
            |key: &String| text(self, key) == text(old, key) && text(old, key) != text(new, key);
        kept.0.retain(|key, _| *key == character_set || !follows(key));
        taken.0.retain(|key, _| *key == character_set || follows(key));
        kept.completed_by(&taken)
    }

    /// Likewise, for a corrected header. What that leaves out of the patient stays.
    pub fn corrected(&self, old: &Self, new: &Self) -> Self {
        self.changed_like(old, new).completed_by(&self.only(|tag| OF_PATIENT.contains(&tag)))
    }

    /// With what another study adds that becomes part of this one. Its patient's details and its order
    /// are taken only if they are this one's too, but a STAT is never lost.
    pub fn joined_with(&self, other: &Self) -> Self {
        let accessions = [self, other].map(|it| it.text(tags::ACCESSION_NUMBER));
        let is_one_order = accessions.contains(&"") || accessions[0] == accessions[1];
        let joined = match (self.fits(other), is_one_order) {
            (true, true) => self.completed_by(other),
            (true, false) => self.completed_by(&other.only(|tag| OF_PATIENT.contains(&tag))),
            (false, _) => self.clone(),
        };
        match other.order().stat && !joined.order().stat {
            true => joined.with_patient(&[(tags::REQUESTED_PROCEDURE_PRIORITY, "STAT")]),
            false => joined,
        }
    }

    /// With nothing of its patient or their order, but for how urgent the images are.
    pub fn without_order(&self) -> Self {
        let of_exam = [tags::STUDY_DESCRIPTION, tags::INSTITUTION_NAME];
        self.only(|tag| {
            !OF_PATIENT.contains(&tag)
                && CODED.iter().chain(&of_exam).chain(&PRIORITY).any(|it| *it == tag)
        })
    }

    fn only(&self, is_kept: impl Fn(Tag) -> bool) -> Self {
        let all = WORDED.into_iter().chain(CODED).chain(PRIORITY).chain([tags::INSTITUTION_NAME]);
        let kept = all.filter(|&tag| tag == tags::SPECIFIC_CHARACTER_SET || is_kept(tag)).map(key);
        Self(kept.filter_map(|key| Some((key.clone(), self.0.get(&key)?.clone()))).collect())
    }

    /// Whether its order holds for that patient too. An order goes with a patient ID.
    pub fn has_order_of(&self, other: &Self) -> bool {
        self.fits(other) || self.patient().has_id_of(&other.patient())
    }

    /// Whether nothing says that the two are different patients.
    pub fn fits(&self, other: &Self) -> bool {
        !self.patient().conflicts_with(&other.patient())
    }

    /// What a receiver files a result under: the patient's ID, and the order's number.
    pub fn address(&self) -> String {
        let [id, issuer, accession] =
            [tags::PATIENT_ID, tags::ISSUER_OF_PATIENT_ID, tags::ACCESSION_NUMBER]
                .map(|tag| self.text(tag));
        let Order { placer_number, filler_number, .. } = self.order();
        let [placer, filler] = [placer_number, filler_number].map(Option::unwrap_or_default);
        [id, issuer, accession, &placer, &filler].join("\\")
    }

    pub fn study_uid(&self) -> &str {
        self.text(tags::STUDY_INSTANCE_UID)
    }

    pub fn is_child_on(&self, day: NaiveDate) -> bool {
        let born = self.date(tags::PATIENT_BIRTH_DATE);
        born.is_some_and(|born| (day.years_since(born).unwrap_or(0) as f32) < MIN_AGE_YEARS)
    }

    pub fn patient(&self) -> PatientIdentity {
        PatientIdentity::new(|tag| self.text(tag))
    }

    /// Whether a receiver could tell whose report this is.
    pub fn has_patient(&self) -> bool {
        [tags::PATIENT_ID, tags::PATIENT_NAME]
            .iter()
            .any(|&tag| self.text(tag).contains(char::is_alphanumeric))
    }

    pub fn order(&self) -> Order {
        Order::new(|tag| self.text(tag))
    }

    /// As the image had it. Empty if it had none, like the next.
    pub fn bytes(&self, tag: Tag) -> &[u8] {
        self.0.get(&key(tag)).map_or(&[], |attribute| &attribute.bytes)
    }

    pub fn text(&self, tag: Tag) -> &str {
        self.0.get(&key(tag)).map_or("", |attribute| &attribute.text)
    }

    pub fn names(&self) -> impl Iterator<Item = (usize, [&str; 5])> {
        name_groups(self.text(tags::PATIENT_NAME))
    }

    /// `None` unless it is valid, like the next two.
    pub fn date(&self, tag: Tag) -> Option<NaiveDate> {
        parse_date(self.text(tag)).filter(|date| date.year() >= FIRST_YEAR)
    }

    /// `HHMMSS`, or the start of it.
    pub fn study_time(&self) -> Option<String> {
        let digits = self.text(tags::STUDY_TIME).split('.').next()?.replace(':', "");
        let is_time = [2, 4, 6].contains(&digits.len())
            && digits.bytes().all(|digit| digit.is_ascii_digit())
            && NaiveTime::parse_from_str(&format!("{digits:0<6}"), "%H%M%S").is_ok();
        is_time.then_some(digits)
    }

    /// That of the study's date and time.
    pub fn utc_offset(&self) -> Option<FixedOffset> {
        let text = self.text(tags::TIMEZONE_OFFSET_FROM_UTC);
        text.parse()
            .ok()
            .filter(|it: &FixedOffset| text.len() == 5 && it.local_minus_utc().abs() <= 14 * 3600)
    }

    pub fn sex(&self) -> Option<&'static str> {
        ["M", "F", "O"]
            .into_iter()
            .find(|sex| self.text(tags::PATIENT_SEX).eq_ignore_ascii_case(sex))
    }
}
