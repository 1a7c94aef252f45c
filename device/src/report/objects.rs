//! What our DICOM objects share: the patient, the study, a series of their own and their evidence.

use anyhow::Result;
use dicom_dictionary_std::tags;
use image::RgbImage;

use super::codes::IMAGING_REPORT;
use super::fonts::Fonts;
use super::notice::{Notice, TITLE};
use super::outgoing::{Frontal, OutgoingReport, Standing};
pub use super::references::sop_class;
use super::references::{code, hierarchy, predecessors, reference, verification_flag};
use super::{capture, pdf, sr};
use crate::clock::{self, Moment};
use crate::config::Format;
use crate::dicom::MANUFACTURER;
use crate::dicom::dataset::Dataset;
use crate::store::identity::{Identity, UTF_8, WORDED};

/// Above those that units give their images.
const FIRST_SERIES_NUMBER: usize = 9001;

pub fn object(outgoing: &OutgoingReport, format: Format, fonts: &Fonts) -> Result<Dataset> {
    let content = match format {
        Format::Findings | Format::Text => sr::document(outgoing, format),
        Format::Pdf => encapsulated(outgoing, pdf::render(outgoing, fonts)?),
        Format::Capture => secondary_capture(&outgoing.frontal, &capture::render(outgoing, fonts)?),
        Format::Overlay => {
            secondary_capture(&outgoing.outlined, &capture::overlay(outgoing, fonts)?)
        }
    };
    let standing = match outgoing.standing() {
        Standing::Addendum => "addendum",
        Standing::Signed => "signed",
        Standing::Draft => "unreviewed draft",
        Standing::NotAnalysed => "not analysed",
    };
    let revision = &outgoing.revision;
    let content = content.with(tags::INSTANCE_NUMBER, revision.number.to_string()).with(
        tags::SOFTWARE_VERSIONS,
        format!("{}\\{}", env!("CARGO_PKG_VERSION"), revision.record.model),
    );
    let uids = outgoing.uids(format, revision);
    Ok(in_series(content, &outgoing.identity, (format, uids), (standing, revision.created)))
}

/// As Basic Text SR, or else as PDF.
pub fn notice(notice: &Notice, format: Format, fonts: &Fonts) -> Result<Dataset> {
    let (addressee, withdrawal) = (notice.addressee(), &notice.withdrawal);
    let is_document = |format| matches!(format, Format::Findings | Format::Text);
    let withdrawn = notice
        .withdrawn
        .iter()
        .filter(|it| it.0 == format || is_document(it.0) && is_document(format));
    let withdrawn: Vec<_> =
        withdrawn.map(|it| (withdrawal.identity.study_uid().to_owned(), it.1.clone())).collect();
    let content = match format {
        Format::Pdf => {
            encapsulated_pdf(pdf::notice(notice, fonts)?, TITLE, withdrawal.person.is_some())
        }
        _ => sr::notice(notice),
    };
    let content = content
        .with_any_items(tags::PREDECESSOR_DOCUMENTS_SEQUENCE, hierarchy(addressee, &withdrawn))
        .with(tags::INSTANCE_NUMBER, withdrawal.revision.to_string())
        .with(tags::SOFTWARE_VERSIONS, env!("CARGO_PKG_VERSION"));
    let uids = [
        format!("2.25.{}", notice.uuid(&format!("series {}", format.name()))),
        notice.sop_uid(format),
    ];
    Ok(in_series(content, addressee.identity, (format, uids), ("WITHDRAWN", withdrawal.at)))
}

fn in_series(
    content: Dataset,
    identity: &Identity,
    (format, [series_uid, sop_uid]): (Format, [String; 2]),
    (standing, made): (&str, Moment),
) -> Dataset {
    // An object has one offset for all its times, and the study's have to stay as they are.
    let (made, offset) = (clock::local(made).fixed_offset(), identity.utc_offset());
    let made = offset.map_or(made, |offset| made.with_timezone(&offset));
    let own = content
        .with(tags::SOP_CLASS_UID, sop_class(format))
        .with(tags::SOP_INSTANCE_UID, sop_uid)
        .with(tags::SERIES_INSTANCE_UID, series_uid)
        .with(tags::SERIES_NUMBER, (FIRST_SERIES_NUMBER + format as usize).to_string())
        .with(tags::SERIES_DESCRIPTION, format!("Plainfilm {}, {standing}", format.name()))
        .with(tags::CONTENT_DATE, made.format("%Y%m%d").to_string())
        .with(tags::CONTENT_TIME, made.format("%H%M%S").to_string())
        .with_any(tags::TIMEZONE_OFFSET_FROM_UTC, offset.map(|_| made.format("%z").to_string()))
        .with(tags::MANUFACTURER, MANUFACTURER);
    patient_and_study(identity, own.has_only_ascii_text()).and(own)
}

/// Byte for byte as the image had them, unless our own text needs more than ASCII: then all is UTF-8.
fn patient_and_study(identity: &Identity, as_they_came: bool) -> Dataset {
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
    let sources = outgoing.instances.iter().map(|(_, it)| reference(it));
    encapsulated_pdf(document, outgoing.report.title, outgoing.revision.signer.is_some())
        .and(predecessors(outgoing, Format::Pdf))
        .with_any_items(tags::SOURCE_INSTANCE_SEQUENCE, sources)
}

fn encapsulated_pdf(document: Vec<u8>, title: &str, is_signed: bool) -> Dataset {
    Dataset::new()
        .with(tags::MODALITY, "DOC")
        .with(tags::CONVERSION_TYPE, "WSD")
        .with(tags::ACQUISITION_DATE_TIME, "")
        .with(tags::BURNED_IN_ANNOTATION, "YES")
        .with(tags::DOCUMENT_TITLE, title)
        .with_items(tags::CONCEPT_NAME_CODE_SEQUENCE, [code(IMAGING_REPORT)])
        .with(tags::VERIFICATION_FLAG, verification_flag(is_signed))
        .with(tags::MIME_TYPE_OF_ENCAPSULATED_DOCUMENT, "application/pdf")
        .with(tags::ENCAPSULATED_DOCUMENT_LENGTH, (document.len() as u32).to_le_bytes())
        .with(tags::ENCAPSULATED_DOCUMENT, document)
}

fn secondary_capture(frontal: &Option<Frontal>, picture: &RgbImage) -> Dataset {
    let word = |number: u32| (number as u16).to_le_bytes();
    let source = frontal.iter().map(|frontal| reference(&frontal.instance));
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
