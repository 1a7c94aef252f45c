//! What our DICOM objects share: the patient, the study, a series of their own and their evidence.

use anyhow::Result;
use dicom_dictionary_std::tags;
use image::RgbImage;

use super::codes::IMAGING_REPORT;
use super::fonts::Fonts;
use super::outgoing::{OutgoingReport, Standing};
pub use super::references::sop_class;
use super::references::{code, predecessors, reference, verification_flag};
use super::{capture, pdf, sr};
use crate::clock;
use crate::config::Format;
use crate::dicom::MANUFACTURER;
use crate::dicom::dataset::Dataset;
use crate::store::identity::{UTF_8, WORDED};

/// Above those that units give their images.
const FIRST_SERIES_NUMBER: usize = 9001;

pub fn object(outgoing: &OutgoingReport, format: Format, fonts: &Fonts) -> Result<Dataset> {
    let content = match format {
        Format::Findings | Format::Text => sr::document(outgoing, format),
        Format::Pdf => encapsulated(outgoing, pdf::render(outgoing, fonts)?),
        Format::Capture => secondary_capture(outgoing, &capture::render(outgoing, fonts)?),
    };
    let [series_uid, sop_uid] = outgoing.uids(format, &outgoing.revision);
    let made = clock::local(outgoing.revision.created);
    let standing = match outgoing.standing() {
        Standing::Addendum => "addendum",
        Standing::Signed => "signed",
        Standing::Draft => "unreviewed draft",
        Standing::NotAnalysed => "not analysed",
    };
    let own = content
        .with(tags::SOP_CLASS_UID, sop_class(format))
        .with(tags::SOP_INSTANCE_UID, sop_uid)
        .with(tags::SERIES_INSTANCE_UID, series_uid)
        .with(tags::SERIES_NUMBER, (FIRST_SERIES_NUMBER + format as usize).to_string())
        .with(tags::SERIES_DESCRIPTION, format!("Plainfilm {}, {standing}", format.name()))
        .with(tags::INSTANCE_NUMBER, outgoing.revision.number.to_string())
        .with(tags::CONTENT_DATE, made.format("%Y%m%d").to_string())
        .with(tags::CONTENT_TIME, made.format("%H%M%S").to_string())
        .with(tags::MANUFACTURER, MANUFACTURER)
        .with(
            tags::SOFTWARE_VERSIONS,
            format!("{}\\{}", env!("CARGO_PKG_VERSION"), outgoing.revision.record.model),
        );
    Ok(patient_and_study(outgoing, own.has_only_ascii_text()).and(own))
}

/// Byte for byte as the image had them, unless our own text needs more than ASCII: then all is UTF-8.
fn patient_and_study(
    OutgoingReport { identity, .. }: &OutgoingReport,
    as_they_came: bool,
) -> Dataset {
    let mut dataset = Dataset::new();
    for tag in WORDED {
        dataset = dataset.with(
            tag,
            if as_they_came { identity.bytes(tag) } else { identity.text(tag).as_bytes() },
        );
    }
    let character_set =
        if as_they_came { identity.bytes(tags::SPECIFIC_CHARACTER_SET) } else { UTF_8.as_bytes() };
    if !character_set.is_empty() {
        dataset = dataset.with(tags::SPECIFIC_CHARACTER_SET, character_set);
    }
    let date =
        |tag| identity.date(tag).map(|date| date.format("%Y%m%d").to_string()).unwrap_or_default();
    dataset
        .with(tags::STUDY_INSTANCE_UID, identity.bytes(tags::STUDY_INSTANCE_UID))
        .with(tags::STUDY_DATE, date(tags::STUDY_DATE))
        .with(tags::STUDY_TIME, identity.study_time().unwrap_or_default())
        .with(tags::PATIENT_BIRTH_DATE, date(tags::PATIENT_BIRTH_DATE))
        .with(tags::PATIENT_SEX, identity.sex().unwrap_or_default())
}

fn encapsulated(outgoing: &OutgoingReport, document: Vec<u8>) -> Dataset {
    predecessors(outgoing, Format::Pdf)
        .with(tags::MODALITY, "DOC")
        .with(tags::CONVERSION_TYPE, "WSD")
        .with(tags::ACQUISITION_DATE_TIME, "")
        .with(tags::BURNED_IN_ANNOTATION, "YES")
        .with_items(
            tags::SOURCE_INSTANCE_SEQUENCE,
            outgoing.instances.iter().map(|(_, it)| reference(it)),
        )
        .with(tags::DOCUMENT_TITLE, outgoing.report.title)
        .with_items(tags::CONCEPT_NAME_CODE_SEQUENCE, [code(IMAGING_REPORT)])
        .with(tags::VERIFICATION_FLAG, verification_flag(outgoing))
        .with(tags::MIME_TYPE_OF_ENCAPSULATED_DOCUMENT, "application/pdf")
        .with(tags::ENCAPSULATED_DOCUMENT_LENGTH, (document.len() as u32).to_le_bytes())
        .with(tags::ENCAPSULATED_DOCUMENT, document)
}

fn secondary_capture(outgoing: &OutgoingReport, picture: &RgbImage) -> Dataset {
    let word = |number: u32| (number as u16).to_le_bytes();
    let source = outgoing.frontal.iter().map(|frontal| reference(&frontal.instance));
    Dataset::new()
        .with(tags::MODALITY, "OT")
        .with(tags::CONVERSION_TYPE, "WSD")
        .with(tags::IMAGE_TYPE, "DERIVED\\SECONDARY")
        .with(tags::BODY_PART_EXAMINED, "CHEST")
        .with(tags::PATIENT_ORIENTATION, "")
        .with(tags::BURNED_IN_ANNOTATION, "YES")
        .with(tags::LOSSY_IMAGE_COMPRESSION, "01")
        .with_items(tags::SOURCE_IMAGE_SEQUENCE, source)
        .with(tags::SAMPLES_PER_PIXEL, word(3))
        .with(tags::PHOTOMETRIC_INTERPRETATION, "RGB")
        .with(tags::PLANAR_CONFIGURATION, word(0))
        .with(tags::ROWS, word(picture.height()))
        .with(tags::COLUMNS, word(picture.width()))
        .with(tags::BITS_ALLOCATED, word(8))
        .with(tags::BITS_STORED, word(8))
        .with(tags::HIGH_BIT, word(7))
        .with(tags::PIXEL_REPRESENTATION, word(0))
        .with(tags::PIXEL_DATA, picture.as_raw())
}
