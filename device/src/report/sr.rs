//! Structured reports: the findings after TID 1500, and the prose as Basic Text.

use std::collections::BTreeMap;

use dicom_dictionary_std::tags;
use plainfilm_models::draft::Entry;
use plainfilm_models::findings::State;

use super::codes::{self, CERTAINTY, CHEST_X_RAY, Code, IMAGING_REPORT, OWN_SCHEME};
use super::objects::{code, reference, series_uid, sop_class, verification_flag};
use super::{OutgoingReport, Section};
use crate::clock;
use crate::config::Format;
use crate::dicom::dataset::Dataset;
use crate::store::images::Instance;

const CONTAINS: &str = "CONTAINS";
const MODIFIES: &str = "HAS CONCEPT MOD";
const CONTEXT: &str = "HAS OBS CONTEXT";

const FINDING: Code = Code("121071", "DCM", "Finding");
const COMMENT: Code = Code("121106", "DCM", "Comment");
const OBSERVER_TYPE: Code = Code("121005", "DCM", "Observer Type");

pub fn document(outgoing: &OutgoingReport, format: Format) -> Dataset {
    let signer = outgoing.revision.signer.as_ref();
    let root = if format == Format::Findings {
        measurement_report(outgoing)
    } else {
        text_report(outgoing)
    };
    let own_scheme = Dataset::new()
        .with(tags::CODING_SCHEME_DESIGNATOR, OWN_SCHEME)
        .with(tags::CODING_SCHEME_NAME, "Plainfilm findings");
    let mut document = root
        .with(tags::MODALITY, "SR")
        .with_items(tags::CODING_SCHEME_IDENTIFICATION_SEQUENCE, [own_scheme])
        .with_items(tags::REFERENCED_PERFORMED_PROCEDURE_STEP_SEQUENCE, [])
        .with_items(tags::PERFORMED_PROCEDURE_CODE_SEQUENCE, [])
        .with_items(
            tags::CURRENT_REQUESTED_PROCEDURE_EVIDENCE_SEQUENCE,
            [by_series(outgoing, &outgoing.instances)],
        )
        .with(tags::PRELIMINARY_FLAG, if signer.is_some() { "FINAL" } else { "PRELIMINARY" })
        .with(tags::COMPLETION_FLAG, if signer.is_some() { "COMPLETE" } else { "PARTIAL" })
        .with(tags::VERIFICATION_FLAG, verification_flag(outgoing));
    if let Some(signer) = signer {
        let observer = Dataset::new()
            .with(tags::VERIFYING_OBSERVER_NAME, signer)
            .with(tags::VERIFYING_ORGANIZATION, &outgoing.institution)
            .with(
                tags::VERIFICATION_DATE_TIME,
                clock::local(outgoing.revision.created).format("%Y%m%d%H%M%S%z").to_string(),
            )
            .with_items(tags::VERIFYING_OBSERVER_IDENTIFICATION_CODE_SEQUENCE, []);
        document = document.with_items(tags::VERIFYING_OBSERVER_SEQUENCE, [observer]);
    }
    if let Some((revision, was_coded)) = outgoing.replaced {
        let format = if was_coded { format } else { Format::Text };
        let earlier = Instance {
            sop_uid: outgoing.sop_uid(format, revision),
            sop_class: sop_class(format).to_owned(),
            series_uid: series_uid(outgoing, format, revision),
            excluded: None,
        };
        document = document
            .with_items(tags::PREDECESSOR_DOCUMENTS_SEQUENCE, [by_series(outgoing, &[earlier])]);
    }
    document
}

fn by_series(outgoing: &OutgoingReport, instances: &[Instance]) -> Dataset {
    let mut series: BTreeMap<&str, Vec<Dataset>> = BTreeMap::new();
    instances.iter().for_each(|instance| {
        series.entry(&instance.series_uid).or_default().push(reference(instance))
    });
    let series = series.into_iter().map(|(uid, references)| {
        // The attribute may not be empty, even if the image's was.
        let uid = if uid.is_empty() { outgoing.uid("unknown series") } else { uid.to_owned() };
        Dataset::new()
            .with(tags::SERIES_INSTANCE_UID, uid)
            .with_items(tags::REFERENCED_SOP_SEQUENCE, references)
    });
    Dataset::new()
        .with(tags::STUDY_INSTANCE_UID, outgoing.identity.bytes(tags::STUDY_INSTANCE_UID))
        .with_items(tags::REFERENCED_SERIES_SEQUENCE, series)
}

fn text_report(outgoing: &OutgoingReport) -> Dataset {
    let section = |(section, words): (Section, String)| match section {
        Section::Addendum => {
            container(Code("121078", "DCM", "Addendum"), [text(CONTAINS, FINDING, &words)])
        }
        Section::Findings => {
            container(Code("121070", "DCM", "Findings"), [text(CONTAINS, FINDING, &words)])
        }
        Section::Impression => container(
            Code("121072", "DCM", "Impressions"),
            [text(CONTAINS, Code("121073", "DCM", "Impression"), &words)],
        ),
        Section::Comment => text(CONTAINS, COMMENT, &words),
    };
    root(
        IMAGING_REPORT,
        preamble(outgoing).into_iter().chain(outgoing.sections().into_iter().map(section)),
    )
}

fn measurement_report(outgoing: &OutgoingReport) -> Dataset {
    let groups = outgoing.coded_findings().filter_map(|entry| measurement_group(outgoing, entry));
    // The codes cannot say what a person typed, so then the prose comes along.
    let has_typed = outgoing.revision.signer.is_some() && !outgoing.revision.typed.is_blank();
    let comments = outgoing.sections().into_iter().filter_map(|(section, words)| match section {
        Section::Comment => Some(words),
        _ => has_typed.then(|| format!("{}: {words}", section.heading())),
    });
    let library = outgoing.instances.iter().map(|instance| image(instance, None));
    let content = [
        coded(MODIFIES, Code("121058", "DCM", "Procedure reported"), CHEST_X_RAY),
        container(
            Code("111028", "DCM", "Image Library"),
            [container(Code("126200", "DCM", "Image Library Group"), library)],
        ),
        container(Code("126010", "DCM", "Imaging Measurements"), groups),
        container(
            Code("C0034375", "UMLS", "Qualitative Evaluations"),
            comments.map(|comment| text(CONTAINS, COMMENT, &comment)),
        ),
    ];
    root(
        Code("126000", "DCM", "Imaging Measurement Report"),
        preamble(outgoing).into_iter().chain(content),
    )
    .and(template("1500"))
}

/// Only a finding that is present is a "Finding", so that no reader takes a denial for one.
fn measurement_group(outgoing: &OutgoingReport, entry: &Entry) -> Option<Dataset> {
    let (finding, state) = (codes::finding(entry), codes::state(entry.state())?);
    let tracking = item(CONTEXT, "UIDREF", Code("112040", "DCM", "Tracking Unique Identifier"));
    let mut items = vec![
        text(CONTEXT, Code("112039", "DCM", "Tracking Identifier"), &entry.id),
        tracking.with(tags::UID, outgoing.uid(&format!("finding {}", entry.id))),
    ];
    items.extend((entry.state() == State::Present).then(|| coded(CONTAINS, FINDING, finding)));
    items.extend(outgoing.frontal.iter().map(|frontal| {
        image(&frontal.instance, Some(Code("121112", "DCM", "Source of Measurement")))
    }));
    items.extend(codes::certainty(entry).map(|percent| certainty(outgoing, percent)));
    items.push(coded(CONTAINS, finding, state));
    items.extend(codes::modifiers(entry).map(|(name, value)| coded(CONTAINS, name, value)));
    Some(container(Code("125007", "DCM", "Measurement Group"), items).and(template("1501")))
}

fn certainty(outgoing: &OutgoingReport, percent: f64) -> Dataset {
    let value = Dataset::new()
        .with(tags::NUMERIC_VALUE, percent.to_string())
        .with_items(tags::MEASUREMENT_UNITS_CODE_SEQUENCE, [code(Code("%", "UCUM", "Percent"))]);
    let algorithm = [
        text(MODIFIES, Code("111001", "DCM", "Algorithm Name"), "Plainfilm"),
        text(MODIFIES, Code("111003", "DCM", "Algorithm Version"), &outgoing.revision.record.model),
    ];
    item(CONTAINS, "NUM", CERTAINTY)
        .with_items(tags::MEASURED_VALUE_SEQUENCE, [value])
        .with_items(tags::CONTENT_SEQUENCE, algorithm)
}

/// The language and the observers.
fn preamble(outgoing: &OutgoingReport) -> Vec<Dataset> {
    let language = Code("121049", "DCM", "Language of Content Item and Descendants");
    let mut items = vec![coded(MODIFIES, language, Code("en", "RFC5646", "English"))];
    if let Some(signer) = &outgoing.revision.signer {
        items.push(coded(CONTEXT, OBSERVER_TYPE, Code("121006", "DCM", "Person")));
        items.push(
            item(CONTEXT, "PNAME", Code("121008", "DCM", "Person Observer Name"))
                .with(tags::PERSON_NAME, signer),
        );
    }
    items.extend([
        coded(CONTEXT, OBSERVER_TYPE, Code("121007", "DCM", "Device")),
        item(CONTEXT, "UIDREF", Code("121012", "DCM", "Device Observer UID"))
            .with(tags::UID, format!("2.25.{}", outgoing.seed.uuid("device"))),
        text(CONTEXT, Code("121013", "DCM", "Device Observer Name"), "Plainfilm"),
    ]);
    items
}

fn template(identifier: &str) -> Dataset {
    let template = Dataset::new()
        .with(tags::MAPPING_RESOURCE, "DCMR")
        .with(tags::TEMPLATE_IDENTIFIER, identifier);
    Dataset::new().with_items(tags::CONTENT_TEMPLATE_SEQUENCE, [template])
}

fn named(kind: &str, name: Code) -> Dataset {
    Dataset::new()
        .with(tags::VALUE_TYPE, kind)
        .with_items(tags::CONCEPT_NAME_CODE_SEQUENCE, [code(name)])
}

fn item(relationship: &str, kind: &str, name: Code) -> Dataset {
    named(kind, name).with(tags::RELATIONSHIP_TYPE, relationship)
}

fn root(name: Code, items: impl IntoIterator<Item = Dataset>) -> Dataset {
    let (root, items) = (
        named("CONTAINER", name).with(tags::CONTINUITY_OF_CONTENT, "SEPARATE"),
        Vec::from_iter(items),
    );
    if items.is_empty() { root } else { root.with_items(tags::CONTENT_SEQUENCE, items) }
}

fn container(name: Code, items: impl IntoIterator<Item = Dataset>) -> Dataset {
    root(name, items).with(tags::RELATIONSHIP_TYPE, CONTAINS)
}

fn text(relationship: &str, name: Code, text: &str) -> Dataset {
    item(relationship, "TEXT", name).with(tags::TEXT_VALUE, text.replace('\n', "\r\n"))
}

fn coded(relationship: &str, name: Code, value: Code) -> Dataset {
    item(relationship, "CODE", name).with_items(tags::CONCEPT_CODE_SEQUENCE, [code(value)])
}

fn image(instance: &Instance, purpose: Option<Code>) -> Dataset {
    let image = purpose.map_or_else(
        || Dataset::new().with(tags::VALUE_TYPE, "IMAGE"),
        |name| named("IMAGE", name),
    );
    image
        .with(tags::RELATIONSHIP_TYPE, CONTAINS)
        .with_items(tags::REFERENCED_SOP_SEQUENCE, [reference(instance)])
}
