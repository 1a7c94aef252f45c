//! Structured reports: the findings after TID 1500, and the prose as Basic Text.

use dicom_dictionary_std::tags;
use plainfilm_models::findings::State;

use super::addressee::Addressee;
use super::body::communication;
use super::codes::{
    CARDIOTHORACIC_RATIO, CERTAINTY, CHEST_X_RAY, CRITICAL_RESULT, Code, FINDING, FINDING_SITE,
    IMAGING_REPORT, OWN_SCHEME,
};
use super::notice::Notice;
use super::outgoing::OutgoingReport;
use super::references::{code, hierarchy, predecessors, reference, request, verification_flag};
use super::regions::Region;
use super::sections::Section;
use super::statements::Statement;
use crate::clock::{self, Moment};
use crate::config::Format;
use crate::dicom::dataset::Dataset;
use crate::store::images::Instance;

const CONTAINS: &str = "CONTAINS";
const MODIFIES: &str = "HAS CONCEPT MOD";
const CONTEXT: &str = "HAS OBS CONTEXT";

const COMMUNICATED: Code = Code("121291", "DCM", "Results communicated");
const COMMENT: Code = Code("121106", "DCM", "Comment");
const CHEST: Code = Code("816094009", "SCT", "Chest");
const LATERALITY: &str = "272741003";
const OBSERVER_TYPE: Code = Code("121005", "DCM", "Observer Type");

pub fn document(outgoing: &OutgoingReport, format: Format) -> Dataset {
    let root = if format == Format::Findings {
        measurement_report(outgoing)
    } else {
        text_report(outgoing)
    };
    let (addressee, revision) = (outgoing.addressee(), &outgoing.revision);
    let evidence = hierarchy(addressee, &outgoing.instances);
    root.and(general(addressee, revision.signer.as_deref(), revision.signed_at()))
        .and(predecessors(outgoing, format))
        .with_items(tags::CURRENT_REQUESTED_PROCEDURE_EVIDENCE_SEQUENCE, evidence)
}

pub fn notice(notice: &Notice) -> Dataset {
    let (addressee, signer) = (notice.addressee(), notice.withdrawal.person.as_deref());
    let content =
        preamble(addressee, signer).into_iter().chain([text(CONTAINS, COMMENT, &notice.text())]);
    root(IMAGING_REPORT, content).and(general(addressee, signer, notice.withdrawal.at))
}

/// What surrounds the content of every structured report.
fn general(addressee: Addressee, signer: Option<&str>, made: Moment) -> Dataset {
    let own_scheme = Dataset::new()
        .with(tags::CODING_SCHEME_DESIGNATOR, OWN_SCHEME)
        .with(tags::CODING_SCHEME_NAME, "Plainfilm findings");
    let mut document = request(addressee.identity)
        .with(tags::MODALITY, "SR")
        .with_items(tags::CODING_SCHEME_IDENTIFICATION_SEQUENCE, [own_scheme])
        .with_items(tags::REFERENCED_PERFORMED_PROCEDURE_STEP_SEQUENCE, [])
        .with_items(tags::PERFORMED_PROCEDURE_CODE_SEQUENCE, [])
        .with(tags::PRELIMINARY_FLAG, if signer.is_some() { "FINAL" } else { "PRELIMINARY" })
        .with(tags::COMPLETION_FLAG, if signer.is_some() { "COMPLETE" } else { "PARTIAL" })
        .with(tags::VERIFICATION_FLAG, verification_flag(signer.is_some()));
    if let Some(signer) = signer {
        let observer = Dataset::new()
            .with(tags::VERIFYING_OBSERVER_NAME, signer)
            .with(tags::VERIFYING_ORGANIZATION, addressee.institution)
            .with(
                tags::VERIFICATION_DATE_TIME,
                clock::local(made).format("%Y%m%d%H%M%S%z").to_string(),
            )
            .with_items(tags::VERIFYING_OBSERVER_IDENTIFICATION_CODE_SEQUENCE, []);
        document = document.with_items(tags::VERIFYING_OBSERVER_SEQUENCE, [observer]);
    }
    document
}

fn text_report(outgoing: &OutgoingReport) -> Dataset {
    let section = |(section, words): &(Section, String)| {
        let dcm = |value, meaning| Code(value, "DCM", meaning);
        let (heading, name) = match section {
            Section::Addendum => (dcm("121078", "Addendum"), FINDING),
            Section::Examination => (
                dcm("121064", "Current Procedure Descriptions"),
                dcm("121065", "Procedure Description"),
            ),
            Section::Indication => (
                dcm("121109", "Indications for Procedure"),
                dcm("121109", "Indications for Procedure"),
            ),
            Section::History => (dcm("121060", "History"), dcm("121060", "History")),
            Section::Comparison => (
                dcm("121066", "Prior Procedure Descriptions"),
                dcm("121065", "Procedure Description"),
            ),
            Section::Findings | Section::Measurements => (dcm("121070", "Findings"), FINDING),
            Section::Impression => (dcm("121072", "Impressions"), dcm("121073", "Impression")),
            Section::Comment => return text(CONTAINS, COMMENT, words),
        };
        container(heading, [text(CONTAINS, name, words)])
    };
    let critical = critical(outgoing)
        .map(|items| container(Code("73568-8", "LN", "Communication of Critical Results"), items));
    let content = outgoing.sections.iter().map(section).chain(critical);
    root(
        IMAGING_REPORT,
        preamble(outgoing.addressee(), outgoing.revision.signer.as_deref())
            .into_iter()
            .chain(content),
    )
}

fn critical(outgoing: &OutgoingReport) -> Option<[Dataset; 2]> {
    let communication = communication(&outgoing.revision)?;
    Some([coded(CONTAINS, FINDING, CRITICAL_RESULT), text(CONTAINS, COMMUNICATED, &communication)])
}

fn measurement_report(outgoing: &OutgoingReport) -> Dataset {
    let (revision, statements) = (&outgoing.revision, outgoing.statements());
    let ratio = outgoing.ratio_lines().map(|lines| {
        let ratio = number(CARDIOTHORACIC_RATIO, lines.ratio(), Code("{ratio}", "UCUM", "ratio"));
        measurement_group(
            outgoing,
            (CARDIOTHORACIC_RATIO.0, "1501"),
            source(outgoing, true).into_iter().chain([ratio]),
        )
    });
    let places =
        statements.iter().filter(|it| it.occurrence.state.is_raised()).flat_map(|statement| {
            let own = outgoing
                .regions
                .iter()
                .filter(|it| it.finding == statement.entry.id && !it.pixels.is_empty());
            (1..).zip(own).map(move |place| finding_group(outgoing, statement, Some(place)))
        });
    let findings = statements.iter().map(|statement| finding_group(outgoing, statement, None));
    let groups = places.chain(findings).chain(ratio);
    // The codes cannot say what a person typed, so then the prose comes along.
    let has_typed = revision.signer.is_some() && !revision.typed.is_blank();
    let comments = outgoing.sections.iter().filter_map(|(section, words)| match section {
        Section::Comment => Some(words.clone()),
        Section::Measurements if revision.at_detector.is_empty() => None,
        Section::Findings | Section::Impression if !has_typed => None,
        _ => Some(format!("{}: {words}", section.heading())),
    });
    let comments = comments.map(|comment| text(CONTAINS, COMMENT, &comment));
    let library = outgoing.instances.iter().map(|(_, instance)| image(instance, None));
    let content = [
        coded(MODIFIES, Code("121058", "DCM", "Procedure reported"), CHEST_X_RAY),
        container(
            Code("111028", "DCM", "Image Library"),
            [container(Code("126200", "DCM", "Image Library Group"), library)],
        ),
        container(Code("126010", "DCM", "Imaging Measurements"), groups),
        container(
            Code("C0034375", "UMLS", "Qualitative Evaluations"),
            critical(outgoing).into_iter().flatten().chain(comments),
        ),
    ];
    root(
        Code("126000", "DCM", "Imaging Measurement Report"),
        preamble(outgoing.addressee(), revision.signer.as_deref()).into_iter().chain(content),
    )
    .and(template("1500"))
}

/// Only a finding that is present is a "Finding", so that no reader takes a denial for one. With a
/// numbered region it is a planar group, which holds no more than one.
fn finding_group(
    outgoing: &OutgoingReport,
    statement: &Statement,
    place: Option<(u32, &Region)>,
) -> Dataset {
    let is_present = statement.occurrence.state == State::Present;
    let (sites, others): (Vec<_>, Vec<_>) =
        statement.modifiers().partition(|it| it.0 == FINDING_SITE);
    let algorithm = [
        text(MODIFIES, Code("111001", "DCM", "Algorithm Name"), "Plainfilm"),
        text(MODIFIES, Code("111003", "DCM", "Algorithm Version"), &outgoing.revision.record.model),
    ];
    let mut items =
        Vec::from_iter(is_present.then(|| coded(CONTAINS, FINDING, statement.finding())));
    items.extend(place.map(|(_, region)| image_region(region)));
    // TID 1501 has the side only under a site.
    let side = others.iter().find(|(name, _)| name.0 == LATERALITY);
    let whole = side.filter(|_| sites.is_empty()).map(|_| (FINDING_SITE, CHEST));
    items.extend(sites.into_iter().chain(whole).map(|(name, site)| {
        let side = side.map(|&(name, side)| coded(MODIFIES, name, side));
        coded(MODIFIES, name, site).with_any_items(tags::CONTENT_SEQUENCE, side)
    }));
    items.extend(source(outgoing, false).filter(|_| place.is_none()));
    items.extend(
        statement
            .millimetres()
            .map(|(name, value)| number(name, value, Code("mm", "UCUM", "millimeter"))),
    );
    items.extend(statement.certainty.map(|percent| {
        number(CERTAINTY, percent, Code("%", "UCUM", "Percent"))
            .with_items(tags::CONTENT_SEQUENCE, algorithm)
    }));
    items.push(coded(CONTAINS, statement.finding(), statement.state));
    items.extend(others.into_iter().map(|(name, value)| coded(CONTAINS, name, value)));
    items.extend(statement.sentence.map(|sentence| text(CONTAINS, COMMENT, sentence)));
    match place {
        Some((number, _)) => measurement_group(
            outgoing,
            (&format!("{} region {number}", statement.key), "1410"),
            items,
        ),
        None => measurement_group(outgoing, (&statement.key, "1501"), items),
    }
}

/// A polyline that ends where it began is closed.
fn image_region(Region { pixels, instance, .. }: &Region) -> Dataset {
    let closed = pixels.iter().chain(pixels.first()).flatten();
    let source = image(instance, Some(Code("260753009", "SCT", "Source")));
    item(CONTAINS, "SCOORD", Code("111030", "DCM", "Image Region"))
        .with(tags::GRAPHIC_TYPE, "POLYLINE")
        .with(tags::GRAPHIC_DATA, Vec::from_iter(closed.flat_map(|it| it.to_le_bytes())))
        .with_items(tags::CONTENT_SEQUENCE, [source.with(tags::RELATIONSHIP_TYPE, "SELECTED FROM")])
}

fn measurement_group(
    outgoing: &OutgoingReport,
    (key, template_id): (&str, &str),
    items: impl IntoIterator<Item = Dataset>,
) -> Dataset {
    let tracking = [
        text(CONTEXT, Code("112039", "DCM", "Tracking Identifier"), key),
        item(CONTEXT, "UIDREF", Code("112040", "DCM", "Tracking Unique Identifier"))
            .with(tags::UID, outgoing.uid(&format!("finding {key}"))),
    ];
    container(Code("125007", "DCM", "Measurement Group"), tracking.into_iter().chain(items))
        .and(template(template_id))
}

/// Of several frontal views, only the one that was measured is known.
fn source(outgoing: &OutgoingReport, was_measured: bool) -> Option<Dataset> {
    let frontal = outgoing.frontal.as_ref().filter(|frontal| was_measured || frontal.is_alone)?;
    Some(image(&frontal.instance, Some(Code("121112", "DCM", "Source of Measurement"))))
}

fn number(name: Code, value: impl ToString, unit: Code) -> Dataset {
    let value = Dataset::new()
        .with(tags::NUMERIC_VALUE, value.to_string())
        .with_items(tags::MEASUREMENT_UNITS_CODE_SEQUENCE, [code(unit)]);
    item(CONTAINS, "NUM", name).with_items(tags::MEASURED_VALUE_SEQUENCE, [value])
}

/// The language and the observers.
fn preamble(addressee: Addressee, signer: Option<&str>) -> Vec<Dataset> {
    let language = Code("121049", "DCM", "Language of Content Item and Descendants");
    let mut items = vec![coded(MODIFIES, language, Code("en", "RFC5646", "English"))];
    if let Some(signer) = signer {
        items.push(coded(CONTEXT, OBSERVER_TYPE, Code("121006", "DCM", "Person")));
        items.push(
            item(CONTEXT, "PNAME", Code("121008", "DCM", "Person Observer Name"))
                .with(tags::PERSON_NAME, signer),
        );
    }
    items.extend([
        coded(CONTEXT, OBSERVER_TYPE, Code("121007", "DCM", "Device")),
        item(CONTEXT, "UIDREF", Code("121012", "DCM", "Device Observer UID"))
            .with(tags::UID, format!("2.25.{}", addressee.seed.uuid("device"))),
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
    named("CONTAINER", name)
        .with(tags::CONTINUITY_OF_CONTENT, "SEPARATE")
        .with_any_items(tags::CONTENT_SEQUENCE, items)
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
