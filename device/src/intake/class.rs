//! The storage classes that the node takes.

use dicom_dictionary_std::uids;

const STORAGE: &str = "1.2.840.10008.5.1.4.1.1.";
/// Presentation states; structured reports, dose reports among them; encapsulated documents.
const IGNORED_FAMILIES: [&str; 3] = ["11.", "88.", "104."];

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Radiograph,
    Capture,
    /// Refusing it would fail the unit's whole job. All that we send is of this kind.
    Ignored,
}

impl Class {
    pub fn of(uid: &str) -> Option<Self> {
        match uid {
            uids::COMPUTED_RADIOGRAPHY_IMAGE_STORAGE
            | uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PRESENTATION
            | uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING => Some(Self::Radiograph),
            uids::SECONDARY_CAPTURE_IMAGE_STORAGE => Some(Self::Capture),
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
