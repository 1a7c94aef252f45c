//! A whole study as the page shows it.

use std::collections::BTreeMap;

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::anatomy::RatioLines;
use plainfilm_models::draft::{Draft, Entry};
use plainfilm_models::findings::{
    FindingId, Occurrence, Orientation, Rest, Scheme, Severity, Side, State,
};
use plainfilm_models::graphs::HeatMap;
use plainfilm_models::image::Region;
use plainfilm_models::text::Contradiction;
use rusqlite::Connection;
use serde::Serialize;
use ts_rs::TS;

use super::summary::{Summary, View, summary};
use crate::clock;
use crate::config::Config;
use crate::store::images::{self, StoredImage};
use crate::store::order::Order;
use crate::store::queue::{self, Delivery, DeliveryView};
use crate::store::revision::{Addendum, Comparison, Revision, Typed};
use crate::store::studies::{self, Study};
use crate::store::{ImageId, StudyId};
use crate::wording;

#[derive(Serialize, TS)]
#[ts(rename = "Study")]
pub struct StudyView {
    #[serde(flatten)]
    summary: Summary,
    order: Order,
    model: Option<String>,
    edited_by: Option<String>,
    conflict: bool,
    notes: Vec<String>,
    findings: Vec<FindingView>,
    rest_normal: bool,
    /// The signer's answer to an image that looks mirrored.
    orientation: Option<Orientation>,
    ratio: Option<RatioView>,
    #[serde(flatten)]
    text: ReportText,
    comparison: Option<Comparison>,
    images: Vec<StudyImage>,
    signatures: Vec<SignatureView>,
    has_destination: bool,
}

/// The cardiothoracic ratio's lines.
#[derive(Serialize, TS)]
#[ts(rename = "Ratio")]
struct RatioView {
    image: ImageId,
    /// The model's own, if the signer has dropped them.
    lines: RatioLines,
    dropped: bool,
}

/// What a signer reads.
#[derive(Serialize, TS)]
pub struct ReportText {
    report: String,
    impression: String,
    typed: Typed,
    addendum: Option<Addendum>,
    contradictions: Vec<TextCheck>,
    /// Findings that the typed text speaks of, and nobody has decided.
    codings: Vec<TextCheck>,
    /// As it was signed, or else as it will be unless the signer says otherwise.
    critical: bool,
    /// Who was told of a critical result, as the report says it.
    communication: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(rename = "Finding")]
struct FindingView {
    id: FindingId,
    name: String,
    urgent: bool,
    sided: bool,
    graded: bool,
    probability: Option<f32>,
    proposed: State,
    edited: bool,
    /// A new image spoke against an edit of it.
    reopened: bool,
    /// The frontal view that shows it most strongly.
    shown_by: Option<ImageId>,
    state: State,
    side: Option<Side>,
    severity: Option<Severity>,
    occurrences: Vec<Occurrence>,
}

#[derive(Serialize, TS)]
struct TextCheck {
    text: String,
    /// The edit that makes the finding agree with the text.
    fix: String,
    /// That edit, in words.
    action: String,
    sentence: String,
    finding: FindingId,
    occurrences: Vec<Occurrence>,
}

#[derive(Serialize, TS)]
struct StudyImage {
    id: ImageId,
    view: Option<View>,
    turns: usize,
    in_report: bool,
    failed: bool,
    damaged: bool,
    looks_mirrored: bool,
    /// The signer has said that it is.
    mirrored: bool,
}

#[derive(Serialize, TS)]
#[ts(rename = "Signature")]
struct SignatureView {
    revision: u32,
    by: String,
    at: String,
    addendum: Option<Addendum>,
    deliveries: Vec<DeliveryView>,
}

/// The patient's latest earlier study.
#[derive(Serialize, TS)]
pub struct Prior {
    study: StudyId,
    date: Option<String>,
    image: StudyImage,
    /// Empty unless it is signed, like the next two.
    report: String,
    addenda: Vec<String>,
    /// Those that were raised.
    findings: Vec<PriorFinding>,
}

#[derive(Serialize, TS)]
struct PriorFinding {
    id: FindingId,
    occurrences: Vec<Occurrence>,
}

/// Each assessed finding's share of evidence in each cell of a grid over `frame`.
#[derive(Serialize, TS)]
pub struct HeatMaps {
    frame: Region,
    #[ts(as = "BTreeMap<String, HeatMap>")]
    maps: BTreeMap<FindingId, HeatMap>,
}

pub fn whole(
    db: &Connection,
    study: &Study,
    scheme: &Scheme,
    config: &Config,
    readers: Vec<String>,
) -> Result<StudyView> {
    let latest = study.latest.as_ref();
    let draft = latest.and_then(Revision::draft);
    let images = images::of_study(db, study.id)?;
    let deliveries = queue::of_study(db, study.id)?;
    let signature = |signed: Revision| {
        let own = deliveries.iter().filter(|delivery| delivery.revision == signed.number);
        SignatureView {
            deliveries: own.map(Delivery::view).collect(),
            revision: signed.number,
            by: signed.signer.unwrap_or_default(),
            at: clock::rfc3339(signed.created),
            addendum: signed.addendum,
        }
    };
    let signed = studies::signed_revisions(db, study.id, study.revision_number())?;
    // A draft counts only the images that the model was given.
    let is_analysed = |image: &&StoredImage| {
        image.analysis.is_some() && latest.is_some_and(|latest| latest.images.contains(&image.id))
    };
    let analysed: Vec<_> = images.iter().filter(is_analysed).map(|image| image.id).collect();
    let entries = latest.zip(draft).into_iter().flat_map(|(latest, draft)| {
        draft.findings.iter().map(|entry| finding(entry, latest, scheme, &analysed))
    });
    Ok(StudyView {
        summary: summary(db, study, readers)?,
        order: study.identity.order(),
        model: latest.map(|latest| latest.record.model.clone()),
        edited_by: latest.and_then(|latest| latest.editor.clone()),
        conflict: study.conflict,
        notes: latest.map(|latest| latest.record.notes.clone()).unwrap_or_default(),
        findings: entries.collect(),
        rest_normal: draft.is_some_and(|draft| draft.rest == Rest::Normal),
        orientation: latest.and_then(|latest| latest.edits.image.orientation),
        ratio: draft.and_then(|draft| ratio(draft, &analysed)),
        text: report_text(latest, scheme, config),
        comparison: latest.and_then(|latest| latest.comparison.clone()),
        images: images.iter().map(|one| image(one, latest)).collect(),
        signatures: signed.into_iter().map(signature).collect(),
        has_destination: !config.destinations.is_empty(),
    })
}

pub fn report_text(revision: Option<&Revision>, scheme: &Scheme, config: &Config) -> ReportText {
    let draft = revision.and_then(Revision::draft);
    let contradictions = revision.into_iter().flat_map(|revision| {
        revision.contradictions.iter().filter_map(|one| {
            Some(text_check(one, scheme, revision.contradiction_in_words(one)?, "Set"))
        })
    });
    let codings = revision.into_iter().flat_map(|revision| &revision.codings).filter_map(|one| {
        let verb = format!("Code {}:", draft?.entry(&one.finding)?.name);
        Some(text_check(one, scheme, format!("“{}”", one.sentence), &verb))
    });
    ReportText {
        report: draft.map_or("", |draft| &draft.report).to_owned(),
        impression: revision.map_or("", Revision::drafted_impression).to_owned(),
        typed: revision.map(|revision| revision.typed.clone()).unwrap_or_default(),
        addendum: revision.and_then(|revision| revision.addendum.clone()),
        contradictions: contradictions.collect(),
        codings: codings.collect(),
        critical: revision.is_some_and(|revision| match revision.signer {
            Some(_) => revision.critical.is_some(),
            None => revision.raises_any(&config.critical_findings),
        }),
        communication: revision.and_then(Revision::communication),
    }
}

fn text_check(check: &Contradiction, scheme: &Scheme, text: String, verb: &str) -> TextCheck {
    TextCheck {
        text,
        fix: check.edit().to_string(),
        action: format!("{verb} {}", wording::finding(scheme, check.finding, &check.said)),
        sentence: check.sentence.clone(),
        finding: check.finding,
        occurrences: check.said.occurrences().to_vec(),
    }
}

fn finding(
    entry: &Entry,
    revision: &Revision,
    scheme: &Scheme,
    analysed: &[ImageId],
) -> FindingView {
    FindingView {
        id: entry.id,
        name: entry.name.clone(),
        urgent: entry.urgent,
        sided: scheme.is_sided(entry.id),
        graded: scheme.is_graded(entry.id),
        // A score that has shown no skill would only mislead.
        probability: entry.probability.filter(|_| entry.proposed.state() != State::NotAssessed),
        proposed: entry.proposed.state(),
        edited: entry.edited,
        reopened: revision.unanswered().any(|edit| edit.id == entry.id),
        shown_by: entry.shown_by.and_then(|at| analysed.get(at)).copied(),
        state: entry.state(),
        side: entry.finding.side(),
        severity: entry.finding.severity(),
        occurrences: entry.finding.occurrences().to_vec(),
    }
}

fn ratio(draft: &Draft, analysed: &[ImageId]) -> Option<RatioView> {
    let ratio = draft.ratio.as_ref().or(draft.proposed_ratio.as_ref())?;
    let image = *analysed.get(ratio.image)?;
    Some(RatioView { image, lines: ratio.lines, dropped: draft.ratio.is_none() })
}

fn image(image: &StoredImage, latest: Option<&Revision>) -> StudyImage {
    let chest = image.chest();
    let looks_mirrored = chest.is_some_and(|chest| chest.looks_mirrored());
    let orientation = latest.and_then(|latest| latest.edits.image.orientation);
    StudyImage {
        id: image.id,
        view: chest.map(|chest| if chest.lateral { View::Lateral } else { View::Frontal }),
        turns: chest.map_or(0, |chest| chest.turns),
        in_report: latest.is_some_and(|latest| latest.images.contains(&image.id)),
        failed: image.has_failed(),
        damaged: image.damaged,
        looks_mirrored,
        mirrored: looks_mirrored && orientation == Some(Orientation::Mirrored),
    }
}

/// With its last frontal view, since an earlier one was perhaps repeated for a reason.
pub fn prior(db: &Connection, study: &Study) -> Result<Option<Prior>> {
    let images = images::of_study(db, study.id)?;
    let frontal = images.iter().rfind(|image| image.chest().is_some_and(|chest| !chest.lateral));
    let signed = studies::signed_revisions(db, study.id, study.revision_number())?;
    let report = signed.last().map(|it| format!("{}\n\n{}", it.findings_text(), it.impression()));
    let raised = study.raised().filter(|_| study.is_signed()).map(|entry| PriorFinding {
        id: entry.id,
        occurrences: entry.finding.occurrences().to_vec(),
    });
    Ok(frontal.map(|frontal| Prior {
        study: study.id,
        date: study.identity.date(tags::STUDY_DATE).map(|date| date.to_string()),
        image: image(frontal, study.latest.as_ref()),
        report: report.unwrap_or_default(),
        addenda: signed.into_iter().filter_map(|it| Some(it.addendum?.text)).collect(),
        findings: raised.collect(),
    }))
}

pub fn heat_maps(study: &Study, image: &StoredImage) -> Option<HeatMaps> {
    let latest = study.latest.as_ref()?;
    let is_own = *image.model.as_ref()? == latest.record.model;
    let chest = image.chest().filter(|chest| is_own && !chest.lateral)?;
    let assessed = latest
        .draft()?
        .findings
        .iter()
        .filter(|entry| entry.proposed.state() != State::NotAssessed);
    let map =
        |entry: &Entry| Some((entry.id, chest.scores.heat.get(entry.observation?.row())?.clone()));
    Some(HeatMaps { frame: chest.frame, maps: assessed.filter_map(map).collect() })
}
