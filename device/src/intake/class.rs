//! The storage classes that the node takes.

use dicom_dictionary_std::uids;

const STORAGE: &str = "1.2.840.10008.5.1.4.1.1.";
/// Presentation states; structured reports, dose reports among them; encapsulated documents.
const IGNORED_FAMILIES: [&str; 3] = ["11.", "88.", "104."];

/// Families of image classes that are often sent here by mistake (PS3.4 table B.5-1).
const OTHER_IMAGES: [(&str, &str); 10] = [
    ("1.2", "mammography"),
    ("1.3", "intra-oral"),
    ("2", "CT"),
    ("3", "ultrasound"),
    ("4", "MR"),
    ("6", "ultrasound"),
    ("12.1", "angiography"),
    ("12.2", "fluoroscopy"),
    ("20", "nuclear medicine"),
    ("128", "PET"),
];
pub const ANY_OTHER: &str = "the object is of a class that is not taken";

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Radiograph,
    Capture,
    /// It may be a rejection note.
    Selection,
    /// It may be a hospital's report.
    Document,
    /// Refusing it would fail the unit's whole job.
    Ignored,
}

impl Class {
    pub fn of(uid: &str) -> Option<Self> {
        match uid {
            uids::COMPUTED_RADIOGRAPHY_IMAGE_STORAGE
            | uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PRESENTATION
            | uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING => Some(Self::Radiograph),
            uids::SECONDARY_CAPTURE_IMAGE_STORAGE => Some(Self::Capture),
            uids::KEY_OBJECT_SELECTION_DOCUMENT_STORAGE => Some(Self::Selection),
            uids::BASIC_TEXT_SR_STORAGE
            | uids::ENHANCED_SR_STORAGE
            | uids::COMPREHENSIVE_SR_STORAGE
            | uids::COMPREHENSIVE3_DSR_STORAGE => Some(Self::Document),
            _ => {
                let rest = uid.strip_prefix(STORAGE)?;
                IGNORED_FAMILIES
                    .iter()
                    .any(|family| rest.starts_with(family))
                    .then_some(Self::Ignored)
            }
        }
    }
}

/// What images of this class are called, if they are among those that are often sent by mistake.
pub fn other_images(uid: &str) -> Option<&'static str> {
    let rest = uid.strip_prefix(STORAGE)?;
    let is_of = |family: &str| rest == family || rest.starts_with(&format!("{family}."));
    OTHER_IMAGES.iter().find(|(family, _)| is_of(family)).map(|(_, kind)| *kind)
}

/// Why an object of this class is not taken, if it is one that units store.
pub fn not_taken(uid: &str) -> Option<String> {
    let named =
        other_images(uid).map(|kind| format!("{kind} images are not taken, only radiographs"));
    uid.starts_with(STORAGE).then(|| named.unwrap_or(ANY_OTHER.to_owned()))
}
