//! How one DICOM object names a concept, an order or another object.

use std::collections::BTreeMap;

use dicom_dictionary_std::{tags, uids};

use super::addressee::Addressee;
use super::codes::Code;
use super::outgoing::OutgoingReport;
use crate::config::Format;
use crate::dicom::dataset::Dataset;
use crate::store::identity::Identity;
use crate::store::images::Instance;

const MAX_CODE_VALUE_BYTES: usize = 16;
const MAX_LONG_STRING_BYTES: usize = 64;

pub fn sop_class(format: Format) -> &'static str {
    match format {
        Format::Findings => uids::COMPREHENSIVE3_DSR_STORAGE,
        Format::Text => uids::BASIC_TEXT_SR_STORAGE,
        Format::Pdf => uids::ENCAPSULATED_PDF_STORAGE,
        Format::Capture | Format::Overlay => uids::SECONDARY_CAPTURE_IMAGE_STORAGE,
    }
}

pub fn code(code @ Code(value, scheme, _): Code) -> Dataset {
    let value_tag =
        if value.len() > MAX_CODE_VALUE_BYTES { tags::LONG_CODE_VALUE } else { tags::CODE_VALUE };
    Dataset::new()
        .with(value_tag, value)
        .with(tags::CODING_SCHEME_DESIGNATOR, scheme)
        .with(tags::CODE_MEANING, code.meaning())
}

pub fn reference(instance: &Instance) -> Dataset {
    Dataset::new()
        .with(tags::REFERENCED_SOP_CLASS_UID, &instance.sop_class)
        .with(tags::REFERENCED_SOP_INSTANCE_UID, &instance.sop_uid)
}

/// By study, then by series.
pub fn hierarchy(addressee: Addressee, instances: &[(String, Instance)]) -> Vec<Dataset> {
    let mut studies: BTreeMap<&str, BTreeMap<&str, Vec<Dataset>>> = BTreeMap::new();
    for (study, instance) in instances {
        studies
            .entry(study)
            .or_default()
            .entry(&instance.series_uid)
            .or_default()
            .push(reference(instance));
    }
    let series = |(uid, references): (&str, Vec<Dataset>)| {
        // The attribute may not be empty, even if the image's was.
        let unknown = || addressee.seed.uuid(&format!("{} unknown series", addressee.study));
        let uid = if uid.is_empty() { format!("2.25.{}", unknown()) } else { uid.to_owned() };
        Dataset::new()
            .with(tags::SERIES_INSTANCE_UID, uid)
            .with_items(tags::REFERENCED_SOP_SEQUENCE, references)
    };
    let study = |(uid, all): (&str, BTreeMap<_, _>)| {
        Dataset::new()
            .with(tags::STUDY_INSTANCE_UID, uid)
            .with_items(tags::REFERENCED_SERIES_SEQUENCE, all.into_iter().map(series))
    };
    studies.into_iter().map(study).collect()
}

/// Only what this destination has: its last object of this format, and for an SR any later prose.
pub fn predecessors(outgoing: &OutgoingReport, format: Format) -> Dataset {
    let last = |format| outgoing.delivered.iter().rfind(|delivered| delivered.1 == format);
    let same = last(format);
    let prose = last(Format::Text).filter(|prose| {
        format == Format::Findings && same.is_none_or(|same| same.0.number < prose.0.number)
    });
    let earlier = same.into_iter().chain(prose).map(|(revision, format)| {
        let [series_uid, sop_uid] = outgoing.uids(*format, revision);
        let instance =
            Instance { sop_uid, sop_class: sop_class(*format).into(), series_uid, excluded: None };
        (outgoing.identity.text(tags::STUDY_INSTANCE_UID).to_owned(), instance)
    });
    let earlier = hierarchy(outgoing.addressee(), &earlier.collect::<Vec<_>>());
    Dataset::new().with_any_items(tags::PREDECESSOR_DOCUMENTS_SEQUENCE, earlier)
}

/// The order, if the images said anything of it.
pub fn request(identity: &Identity) -> Dataset {
    let order = identity.order();
    let is_known =
        order.placer_number.is_some() || order.filler_number.is_some() || order.reason.is_some();
    let fitting = |text: Option<String>| {
        text.filter(|it| it.len() <= MAX_LONG_STRING_BYTES && !it.contains('\\'))
    };
    let request = Dataset::new()
        .with(tags::STUDY_INSTANCE_UID, identity.text(tags::STUDY_INSTANCE_UID))
        .with_items(tags::REFERENCED_STUDY_SEQUENCE, [])
        .with(tags::ACCESSION_NUMBER, identity.text(tags::ACCESSION_NUMBER))
        .with(
            tags::PLACER_ORDER_NUMBER_IMAGING_SERVICE_REQUEST,
            fitting(order.placer_number).unwrap_or_default(),
        )
        .with(
            tags::FILLER_ORDER_NUMBER_IMAGING_SERVICE_REQUEST,
            fitting(order.filler_number).unwrap_or_default(),
        )
        .with(tags::REQUESTED_PROCEDURE_ID, "")
        .with(tags::REQUESTED_PROCEDURE_DESCRIPTION, "")
        .with_items(tags::REQUESTED_PROCEDURE_CODE_SEQUENCE, [])
        .with_any(tags::REASON_FOR_THE_REQUESTED_PROCEDURE, fitting(order.reason));
    Dataset::new().with_any_items(tags::REFERENCED_REQUEST_SEQUENCE, is_known.then_some(request))
}

pub fn verification_flag(is_signed: bool) -> &'static str {
    if is_signed { "VERIFIED" } else { "UNVERIFIED" }
}
