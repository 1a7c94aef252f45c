//! Why a study was asked for, and by whom, as its images' headers say.

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use serde::Serialize;
use ts_rs::TS;

// For each field, the attributes that can give it, best first. Retired ones are still written.
const REASON: [Tag; 5] = [
    tags::REASON_FOR_THE_REQUESTED_PROCEDURE,
    tags::REASON_FOR_REQUESTED_PROCEDURE_CODE_SEQUENCE,
    Tag(0x0032, 0x1030), // Reason for Study
    Tag(0x0040, 0x2001), // Reason for the Imaging Service Request
    Tag(0x0032, 0x1066), // Reason for Visit
];
const HISTORY: [Tag; 2] = [tags::ADDITIONAL_PATIENT_HISTORY, tags::ADMITTING_DIAGNOSES_DESCRIPTION];
pub(super) const PRIORITY: [Tag; 3] = [
    tags::REQUESTED_PROCEDURE_PRIORITY,
    tags::REPORTING_PRIORITY,
    Tag(0x0032, 0x000C), // Study Priority ID
];
const REFERRER: [Tag; 2] = [tags::REQUESTING_PHYSICIAN, tags::REFERRING_PHYSICIAN_NAME];
const LOCATION: [Tag; 2] = [tags::CURRENT_PATIENT_LOCATION, tags::REQUESTING_SERVICE];
const PLACER_NUMBER: [Tag; 1] = [tags::PLACER_ORDER_NUMBER_IMAGING_SERVICE_REQUEST];
const FILLER_NUMBER: [Tag; 1] = [tags::FILLER_ORDER_NUMBER_IMAGING_SERVICE_REQUEST];
const VISIT_NUMBER: [Tag; 1] = [tags::ADMISSION_ID];

#[derive(Clone, Default, PartialEq, Serialize, TS)]
pub struct Order {
    pub reason: Option<String>,
    pub history: Option<String>,
    /// The header's own word, such as `ROUTINE`.
    pub priority: Option<String>,
    pub stat: bool,
    /// As DICOM writes a name: `FAMILY^GIVEN`.
    pub referrer: Option<String>,
    pub location: Option<String>,
    pub placer_number: Option<String>,
    pub filler_number: Option<String>,
    pub visit_number: Option<String>,
}

impl Order {
    pub(super) fn attributes() -> Vec<Tag> {
        let fields: [&[Tag]; 8] = [
            &REASON,
            &HISTORY,
            &PRIORITY,
            &REFERRER,
            &LOCATION,
            &PLACER_NUMBER,
            &FILLER_NUMBER,
            &VISIT_NUMBER,
        ];
        fields.concat()
    }

    pub(super) fn new<'a>(text: impl Fn(Tag) -> &'a str) -> Self {
        let first = |tags: &[Tag]| {
            let stated =
                tags.iter().map(|&tag| text(tag)).find(|it| it.contains(char::is_alphanumeric))?;
            let words = stated.split(|letter: char| letter.is_whitespace() || letter.is_control());
            Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
        };
        let stat = PRIORITY.iter().any(|&tag| text(tag).eq_ignore_ascii_case("STAT"));
        Self {
            reason: first(&REASON),
            history: first(&HISTORY),
            priority: if stat { Some("STAT".to_owned()) } else { first(&PRIORITY) },
            stat,
            referrer: first(&REFERRER),
            location: first(&LOCATION),
            placer_number: first(&PLACER_NUMBER),
            filler_number: first(&FILLER_NUMBER),
            visit_number: first(&VISIT_NUMBER),
        }
    }
}
