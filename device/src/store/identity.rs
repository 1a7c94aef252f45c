//! The patient's and the study's attributes, which every result has to repeat.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate, NaiveTime};
use dicom_core::Tag;
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph::Header;
use serde::{Deserialize, Serialize};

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
const CODED: [Tag; 6] = [
    tags::SPECIFIC_CHARACTER_SET,
    tags::STUDY_INSTANCE_UID,
    tags::STUDY_DATE,
    tags::STUDY_TIME,
    tags::PATIENT_BIRTH_DATE,
    tags::PATIENT_SEX,
];

const MAX_DESCRIPTION_LETTERS: usize = 64;
/// An earlier date is a placeholder.
const FIRST_YEAR: i32 = 1850;

/// By tag, as in `00100010`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity(BTreeMap<String, Attribute>);

#[derive(Clone, Serialize, Deserialize)]
struct Attribute {
    bytes: Vec<u8>,
    text: String,
}

fn key(tag: Tag) -> String {
    format!("{:04X}{:04X}", tag.0, tag.1)
}

impl Identity {
    pub fn of(header: &Header) -> Self {
        let undeclared = WORDED
            .into_iter()
            .filter_map(|tag| header.bytes(tag))
            .filter(|bytes| !bytes.is_ascii());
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
        let mut attributes: BTreeMap<_, _> =
            WORDED.into_iter().chain(CODED).filter_map(attribute).collect();
        if !undeclared.is_empty() {
            let text = if is_latin_1 { "ISO_IR 100" } else { "ISO_IR 192" }.to_owned();
            attributes.insert(
                key(tags::SPECIFIC_CHARACTER_SET),
                Attribute { bytes: text.clone().into_bytes(), text },
            );
        }
        Self(attributes)
    }

    /// For a picture that has no header.
    pub fn typed(study_uid: &str, name: &str, patient_id: &str) -> Self {
        let attributes = [
            (tags::SPECIFIC_CHARACTER_SET, "ISO_IR 192"),
            (tags::STUDY_INSTANCE_UID, study_uid),
            (tags::PATIENT_NAME, name),
            (tags::PATIENT_ID, patient_id),
        ];
        let attribute = |(tag, text): (Tag, &str)| {
            (key(tag), Attribute { bytes: text.into(), text: text.into() })
        };
        Self(attributes.map(attribute).into())
    }

    /// As the image had it. Empty if it had none, like the next.
    pub fn bytes(&self, tag: Tag) -> &[u8] {
        self.0.get(&key(tag)).map_or(&[], |attribute| &attribute.bytes)
    }

    pub fn text(&self, tag: Tag) -> &str {
        self.0.get(&key(tag)).map_or("", |attribute| &attribute.text)
    }

    /// Equal for images of one patient. The name counts too, since units leave the ID empty or reuse one.
    pub fn patient_key(&self) -> String {
        let name = self.text(tags::PATIENT_NAME).to_uppercase();
        let name: String = name.chars().filter(|letter| letter.is_alphanumeric()).collect();
        format!("{name} {}", self.text(tags::PATIENT_ID))
    }

    /// Family, given and middle names, prefix and suffix: in letters, in ideographs and as pronounced.
    pub fn names(&self) -> impl Iterator<Item = (usize, [&str; 5])> {
        let groups = self.text(tags::PATIENT_NAME).split('=').take(3).map(|group| {
            let mut parts = group.split('^').map(str::trim);
            std::array::from_fn(|_| parts.next().unwrap_or_default())
        });
        groups.enumerate().filter(|(_, parts)| *parts != [""; 5])
    }

    /// `None` unless it is valid, like the next two.
    pub fn date(&self, tag: Tag) -> Option<NaiveDate> {
        let digits = self.text(tag).replace(['.', '-', '/'], "");
        NaiveDate::parse_from_str(&digits, "%Y%m%d")
            .ok()
            .filter(|date| digits.len() == 8 && date.year() >= FIRST_YEAR)
    }

    /// `HHMMSS`, or the start of it.
    pub fn study_time(&self) -> Option<String> {
        let digits = self.text(tags::STUDY_TIME).split('.').next()?.replace(':', "");
        let is_time = [2, 4, 6].contains(&digits.len())
            && digits.bytes().all(|digit| digit.is_ascii_digit())
            && NaiveTime::parse_from_str(&format!("{digits:0<6}"), "%H%M%S").is_ok();
        is_time.then_some(digits)
    }

    pub fn sex(&self) -> Option<&'static str> {
        ["M", "F", "O"]
            .into_iter()
            .find(|sex| self.text(tags::PATIENT_SEX).eq_ignore_ascii_case(sex))
    }
}
