//! What a DICOM header says about the study. These are hints: only the pixels are trusted.

use std::fmt;

use dicom_core::chrono::NaiveDate;
use dicom_dictionary_std::{tags, uids};

use super::dataset::Dataset;

const FOR_PROCESSING: [&str; 3] = [
    uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
    uids::DIGITAL_MAMMOGRAPHY_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
    uids::DIGITAL_INTRA_ORAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
];
/// Anything older is an anonymiser's placeholder.
const OLDEST: f32 = 130.0;
const DAYS_A_YEAR: f32 = 365.25;

/// An empty value is `None`, and codes are in upper case.
#[derive(Clone, Default, PartialEq)]
pub struct Tags {
    pub study_uid: Option<String>,
    pub patient_name: Option<String>,
    pub patient_id: Option<String>,
    pub modality: Option<String>,
    pub body_part: Option<String>,
    /// Patient's Age, else the time from birth to the study.
    pub age_years: Option<f32>,
    /// Raw detector values, not meant to be looked at.
    pub for_processing: bool,
}

impl Tags {
    pub(super) fn new(dataset: &Dataset, sop_class: Option<&str>) -> Self {
        let intent = dataset.code(tags::PRESENTATION_INTENT_TYPE);
        Self {
            study_uid: dataset.text(tags::STUDY_INSTANCE_UID),
            patient_name: dataset.wording(tags::PATIENT_NAME),
            patient_id: dataset.wording(tags::PATIENT_ID),
            modality: dataset.code(tags::MODALITY),
            body_part: dataset.code(tags::BODY_PART_EXAMINED),
            age_years: stated_age(dataset).or_else(|| age_from_dates(dataset)),
            for_processing: sop_class.is_some_and(|class| FOR_PROCESSING.contains(&class))
                || intent.as_deref() == Some("FOR PROCESSING"),
        }
    }
}

impl fmt::Debug for Tags {
    /// Leaves out the patient's name and ID, because this ends up in logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tags")
            .field("study_uid", &self.study_uid)
            .field("modality", &self.modality)
            .field("body_part", &self.body_part)
            .field("age_years", &self.age_years)
            .field("for_processing", &self.for_processing)
            .finish_non_exhaustive()
    }
}

/// Anonymisers write an age of zero, so only the dates can vouch for one.
fn stated_age(dataset: &Dataset) -> Option<f32> {
    let age = dataset.code(tags::PATIENT_AGE)?;
    let number = age.trim_end_matches(char::is_alphabetic);
    let in_a_year = match &age[number.len()..] {
        "" | "Y" => 1.0,
        "M" => 12.0,
        "W" => DAYS_A_YEAR / 7.0,
        "D" => DAYS_A_YEAR,
        _ => return None,
    };
    let years = number.trim().parse::<f32>().ok()? / in_a_year;
    (years > 0.0 && years <= OLDEST).then_some(years)
}

fn age_from_dates(dataset: &Dataset) -> Option<f32> {
    // Before DICOM 3, dates were written with full stops.
    let date = |tag| NaiveDate::parse_from_str(&dataset.text(tag)?.replace('.', ""), "%Y%m%d").ok();
    let taken = [tags::STUDY_DATE, tags::SERIES_DATE, tags::ACQUISITION_DATE, tags::CONTENT_DATE];
    let (birth, study) = (date(tags::PATIENT_BIRTH_DATE)?, taken.into_iter().find_map(date)?);
    let birthdays = study.years_since(birth)? as f32;
    // Leap days must not move anyone across a birthday.
    let years =
        ((study - birth).num_days() as f32 / DAYS_A_YEAR).clamp(birthdays, birthdays + 0.999);
    (years <= OLDEST).then_some(years)
}
