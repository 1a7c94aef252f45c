//! What a DICOM header says about the study. These are hints: only the pixels are trusted.

use std::fmt;

use dicom_dictionary_std::{tags, uids};

use super::dataset::Dataset;
use super::geometry::{self, PixelSpacing};
use super::view::{SpecialView, ViewPosition};
use crate::radiograph::{PatientIdentity, dates};

const FOR_PROCESSING: [&str; 3] = [
    uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
    uids::DIGITAL_MAMMOGRAPHY_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
    uids::DIGITAL_INTRA_ORAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING,
];

/// What a derived image's description says if its bones or its soft tissues have been taken out.
const SUBTRACTIONS: [&str; 5] = ["BONE", "SOFT TISSUE", "SOFT-TISSUE", "SUBTRACT", "SUPPRESS"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The unit's own image, as far as the header says.
    #[default]
    Exposure,
    /// A copy, which may have been marked up or processed again.
    Copy,
    Subtraction,
}

impl Origin {
    /// Many units call their ordinary images DERIVED\PRIMARY (C.7.6.1.1.2), so that alone says nothing.
    fn of(dataset: &Dataset, sop_class: Option<&str>) -> Self {
        let kind = dataset.code(tags::IMAGE_TYPE).unwrap_or_default();
        let is_capture =
            sop_class.is_some_and(|it| it.starts_with(uids::SECONDARY_CAPTURE_IMAGE_STORAGE));
        let described = [tags::IMAGE_TYPE, tags::SERIES_DESCRIPTION, tags::DERIVATION_DESCRIPTION];
        let is_subtraction = |text: String| SUBTRACTIONS.iter().any(|word| text.contains(word));
        let source = dataset.items.get(&tags::SOURCE_IMAGE_SEQUENCE);
        let source = source.and_then(|item| item.text(tags::REFERENCED_SOP_CLASS_UID));
        let is_of_a_finished_image = source.is_some_and(|class| {
            [
                uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PRESENTATION,
                uids::COMPUTED_RADIOGRAPHY_IMAGE_STORAGE,
            ]
            .contains(&&*class)
        });
        if !is_capture && !kind.starts_with("DERIVED") {
            Self::Exposure
        } else if described.into_iter().filter_map(|tag| dataset.code(tag)).any(is_subtraction) {
            Self::Subtraction
        } else if is_capture || kind.contains("SECONDARY") || is_of_a_finished_image {
            Self::Copy
        } else {
            Self::Exposure
        }
    }
}

/// An empty value is `None`, and codes are in upper case.
#[derive(Clone, Default, PartialEq)]
pub struct Tags {
    pub study_uid: Option<String>,
    pub patient_name: Option<String>,
    pub patient_id: Option<String>,
    pub patient: PatientIdentity,
    pub modality: Option<String>,
    pub body_part: Option<String>,
    /// Patient's Age, else the time from birth to the study. A placeholder is unknown.
    pub age_years: Option<f32>,
    /// Raw detector values, not meant to be looked at.
    pub for_processing: bool,
    pub origin: Origin,
    pub view_position: Option<ViewPosition>,
    pub special_view: Option<SpecialView>,
    /// The file holds a mirror image, so the picture has been flipped from left to right.
    pub stored_mirrored: bool,
    pub pixel_spacing: Option<PixelSpacing>,
    /// A pixel's height over its width.
    pub pixel_aspect: Option<f32>,
}

impl Tags {
    pub(super) fn new(dataset: &Dataset, sop_class: Option<&str>) -> Self {
        let intent = dataset.code(tags::PRESENTATION_INTENT_TYPE);
        Self {
            study_uid: dataset.text(tags::STUDY_INSTANCE_UID),
            patient_name: dataset.wording(tags::PATIENT_NAME),
            patient_id: dataset.wording(tags::PATIENT_ID),
            patient: PatientIdentity::new(|tag| dataset.wording(tag).unwrap_or_default()),
            modality: dataset.code(tags::MODALITY),
            body_part: dataset.code(tags::BODY_PART_EXAMINED),
            age_years: age(dataset),
            origin: Origin::of(dataset, sop_class),
            view_position: ViewPosition::of(dataset),
            special_view: SpecialView::of(dataset),
            stored_mirrored: geometry::is_mirrored(dataset),
            pixel_spacing: PixelSpacing::of(dataset),
            pixel_aspect: geometry::pixel_aspect(dataset),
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
            .field("origin", &self.origin)
            .field("view_position", &self.view_position)
            .field("special_view", &self.special_view)
            .field("stored_mirrored", &self.stored_mirrored)
            .field("pixel_spacing", &self.pixel_spacing)
            .finish_non_exhaustive()
    }
}

fn age(dataset: &Dataset) -> Option<f32> {
    let from_dates = || {
        let birth = dataset.text(tags::PATIENT_BIRTH_DATE)?;
        let taken =
            [tags::STUDY_DATE, tags::SERIES_DATE, tags::ACQUISITION_DATE, tags::CONTENT_DATE];
        taken.into_iter().find_map(|tag| dates::age_between(&birth, &dataset.text(tag)?))
    };
    dataset.wording(tags::PATIENT_AGE).and_then(|age| dates::stated_age(&age)).or_else(from_dates)
}
