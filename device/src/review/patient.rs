//! A patient as a person types them, and their reason for taking a study off the list.

use anyhow::Result;
use chrono::NaiveDate;
use dicom_dictionary_std::tags;
use serde::{Deserialize, Serialize};

use super::unless;
use crate::clock;
use crate::store::identity::Identity;

/// DICOM's limits.
const MAX_FIELD_BYTES: usize = 64;
const MAX_ACCESSION_BYTES: usize = 16;
const MAX_NAME_PARTS: usize = 5;
const MAX_REASON_CHARS: usize = 200;

/// For a dismissal or a withdrawal, on one line.
pub fn checked_reason(typed: &str) -> Result<String> {
    let reason = typed.replace(char::is_control, " ").trim().to_owned();
    let fits = (1..=MAX_REASON_CHARS).contains(&reason.chars().count());
    unless(fits, format!("give a reason of up to {MAX_REASON_CHARS} characters"))?;
    Ok(reason)
}

#[derive(Default, Serialize, Deserialize, ts_rs::TS)]
#[serde(default, deny_unknown_fields)]
pub struct TypedPatient {
    pub name: String,
    pub id: String,
    /// As YYYY-MM-DD.
    pub born: String,
    pub sex: String,
    pub accession: String,
}

impl TypedPatient {
    pub fn of(identity: &Identity) -> Self {
        let text = |tag| identity.text(tag).to_owned();
        Self {
            name: text(tags::PATIENT_NAME),
            id: text(tags::PATIENT_ID),
            born: identity
                .date(tags::PATIENT_BIRTH_DATE)
                .map(|it| it.to_string())
                .unwrap_or_default(),
            sex: identity.sex().unwrap_or_default().to_owned(),
            accession: text(tags::ACCESSION_NUMBER),
        }
    }

    /// With every field as DICOM has it.
    pub fn checked(&self) -> Result<Self> {
        // "Doe, Jane" is how people type Doe^Jane.
        let parts: Vec<_> = self.name.split([',', '^']).map(str::trim).collect();
        let (name, id, accession) = (parts.join("^"), self.id.trim(), self.accession.trim());
        let fits = |text: &str, bytes| {
            text.len() <= bytes && !text.contains(|it: char| it.is_control() || it == '\\')
        };
        unless(
            fits(&name, MAX_FIELD_BYTES)
                && fits(id, MAX_FIELD_BYTES)
                && parts.len() <= MAX_NAME_PARTS,
            format!("a name or ID has up to {MAX_FIELD_BYTES} bytes, and no \\"),
        )?;
        unless(
            fits(accession, MAX_ACCESSION_BYTES),
            format!("an accession number has up to {MAX_ACCESSION_BYTES} bytes, and no \\"),
        )?;
        let sex = self.sex.trim().to_uppercase();
        unless(["", "F", "M", "O"].contains(&sex.as_str()), "the sex is F, M or O")?;
        let today = clock::local(clock::now()).date_naive();
        let born = self.born.trim().parse::<NaiveDate>().ok().filter(|born| *born <= today);
        unless(
            born.is_some() || self.born.trim().is_empty(),
            "a birth date is in the past, and written as YYYY-MM-DD",
        )?;
        Ok(Self {
            name: name.trim_end_matches('^').to_owned(),
            id: id.to_owned(),
            born: born.map(|born| born.format("%Y%m%d").to_string()).unwrap_or_default(),
            sex,
            accession: accession.to_owned(),
        })
    }

    /// It has to be checked.
    pub fn in_place_of(&self, old: &Identity) -> Identity {
        old.with_patient(&[
            (tags::PATIENT_NAME, &self.name),
            (tags::PATIENT_ID, &self.id),
            (tags::PATIENT_BIRTH_DATE, &self.born),
            (tags::PATIENT_SEX, &self.sex),
            (tags::ACCESSION_NUMBER, &self.accession),
        ])
    }
}
