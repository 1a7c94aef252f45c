//! What our DICOM objects share: the patient, the study, a series of their own and their evidence.

use anyhow::Result;
use dicom_dictionary_std::{tags, uids};

use super::codes::{Code, IMAGING_REPORT};
use super::{Fonts, OutgoingReport, Standing, pdf, sr};
use crate::clock;
use crate::config::Format;
use crate::dicom::dataset::Dataset;
use crate::store::identity::WORDED;
use crate::store::images::Instance;

const UTF_8: &str = "ISO_IR 192";
const MAX_CODE_VALUE_BYTES: usize = 16;
/// Above those that units give their images.
const FIRST_SERIES_NUMBER: usize = 9001;

pub fn sop_class(format: Format) -> &'static str {
    match format {
        Format::Findings => uids::COMPREHENSIVE3_DSR_STORAGE,
        Format::Text => uids::BASIC_TEXT_SR_STORAGE,
        Format::Pdf => uids::ENCAPSULATED_PDF_STORAGE,
    }
}

pub fn object(outgoing: &OutgoingReport, format: Format, fonts: &Fonts) -> Result<Dataset> {
    let content = match format {
        Format::Findings | Format::Text => sr::document(outgoing, format),
        Format::Pdf => encapsulated(outgoing, pdf::render(outgoing, fonts)?),
    };
    let made = clock::local(outgoing.revision.created);
    let standing = match outgoing.standing() {
        Standing::Addendum => "addendum",
        Standing::Signed => "signed",
        Standing::Draft => "unreviewed draft",
        Standing::NotAnalysed => "not analysed",
    };
    let own = content
        .with(tags::SOP_CLASS_UID, sop_class(format))
        .with(tags::SOP_INSTANCE_UID, outgoing.sop_uid(format, outgoing.revision.number))
        .with(tags::SERIES_INSTANCE_UID, series_uid(outgoing, format, outgoing.revision.number))
        .with(tags::SERIES_NUMBER, (FIRST_SERIES_NUMBER + format as usize).to_string())
        .with(tags::SERIES_DESCRIPTION, format!("Plainfilm {}, {standing}", format.name()))
        .with(tags::INSTANCE_NUMBER, outgoing.revision.number.to_string())
        .with(tags::CONTENT_DATE, made.format("%Y%m%d").to_string())
        .with(tags::CONTENT_TIME, made.format("%H%M%S").to_string())
        .with(tags::MANUFACTURER, "Plainfilm")
        .with(
            tags::SOFTWARE_VERSIONS,
            format!("{}\\{}", env!("CARGO_PKG_VERSION"), outgoing.revision.record.model),
        );
    Ok(patient_and_study(outgoing, own.has_only_ascii_text()).and(own))
}

/// A revision has its own, since a series' description tells a draft from a signed report.
pub(super) fn series_uid(outgoing: &OutgoingReport, format: Format, revision: u32) -> String {
    outgoing.uid(&format!("series {} {revision}", format.name()))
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
    Dataset::new()
        .with(tags::MODALITY, "DOC")
        .with(tags::CONVERSION_TYPE, "WSD")
        .with(tags::ACQUISITION_DATE_TIME, "")
        .with(tags::BURNED_IN_ANNOTATION, "YES")
        .with_items(tags::SOURCE_INSTANCE_SEQUENCE, outgoing.instances.iter().map(reference))
        .with(tags::DOCUMENT_TITLE, pdf::title(outgoing))
        .with_items(tags::CONCEPT_NAME_CODE_SEQUENCE, [code(IMAGING_REPORT)])
        .with(tags::VERIFICATION_FLAG, verification_flag(outgoing))
        .with(tags::MIME_TYPE_OF_ENCAPSULATED_DOCUMENT, "application/pdf")
        .with(tags::ENCAPSULATED_DOCUMENT_LENGTH, (document.len() as u32).to_le_bytes())
        .with(tags::ENCAPSULATED_DOCUMENT, document)
}

pub(super) fn verification_flag(outgoing: &OutgoingReport) -> &'static str {
    if outgoing.revision.signer.is_some() { "VERIFIED" } else { "UNVERIFIED" }
}

pub(super) fn reference(instance: &Instance) -> Dataset {
    Dataset::new()
        .with(tags::REFERENCED_SOP_CLASS_UID, &instance.sop_class)
        .with(tags::REFERENCED_SOP_INSTANCE_UID, &instance.sop_uid)
}

pub(super) fn code(Code(value, scheme, meaning): Code) -> Dataset {
    let value_tag =
        if value.len() > MAX_CODE_VALUE_BYTES { tags::LONG_CODE_VALUE } else { tags::CODE_VALUE };
    Dataset::new()
        .with(value_tag, value)
        .with(tags::CODING_SCHEME_DESIGNATOR, scheme)
        .with(tags::CODE_MEANING, meaning)
}
