//! Studies as the page shows them.

use std::collections::BTreeMap;

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{FindingId, Scheme, Severity, Side, State};
use plainfilm_models::graphs::HeatMap;
use plainfilm_models::image::Region;
use rusqlite::Connection;
use serde::Serialize;
use ts_rs::TS;

use crate::clock;
use crate::store::images::{self, StoredImage};
use crate::store::queue::{self, Delivery, DeliveryView};
use crate::store::revision::{Addendum, Revision, Typed};
use crate::store::studies::{self, Study};
use crate::store::{ImageId, StudyId, StudyStatus};

/// A row of the worklist.
#[derive(Serialize, TS)]
pub struct Summary {
    study: StudyId,
    study_uid: String,
    status: StudyStatus,
    revision: u32,
    revising: bool,
    received: String,
    patient_name: String,
    patient_id: String,
    born: Option<String>,
    sex: Option<&'static str>,
    accession: String,
    study_date: Option<String>,
    urgent: bool,
    raised: Vec<Raised>,
    undecided: Option<usize>,
    reason: Option<String>,
    flags: Vec<&'static str>,
    delivery: Option<DeliveryState>,
}

#[derive(Serialize, TS)]
struct Raised {
    name: String,
    urgent: bool,
    state: State,
}

/// Of the report and all its addenda.
#[derive(Serialize, TS)]
#[serde(rename_all = "snake_case")]
enum DeliveryState {
    Delivered,
    Waiting,
    Failing,
    GivenUp,
}

#[derive(Serialize, TS)]
#[ts(rename = "Study")]
pub struct StudyView {
    #[serde(flatten)]
    summary: Summary,
    model: Option<String>,
    edited_by: Option<String>,
    conflict: bool,
    notes: Vec<String>,
    findings: Vec<FindingView>,
    report: String,
    impression: String,
    typed: Typed,
    contradictions: Vec<ContradictionView>,
    images: Vec<StudyImage>,
    signatures: Vec<SignatureView>,
    has_destination: bool,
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
    state: State,
    side: Option<Side>,
    severity: Option<Severity>,
}

#[derive(Serialize, TS)]
struct ContradictionView {
    text: String,
    fix: String,
}

#[derive(Serialize, TS)]
struct StudyImage {
    id: ImageId,
    view: Option<View>,
    turns: usize,
    in_report: bool,
    failed: bool,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "snake_case")]
enum View {
    Frontal,
    Lateral,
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

/// Each assessed finding's share of evidence in each cell of a grid over `frame`.
#[derive(Serialize, TS)]
pub struct HeatMaps {
    frame: Region,
    #[ts(as = "BTreeMap<String, HeatMap>")]
    maps: BTreeMap<FindingId, HeatMap>,
}

pub fn summary(db: &Connection, study: &Study) -> Result<Summary> {
    let (identity, latest) = (&study.identity, study.latest.as_ref());
    let raised = study.raised().map(|it| Raised {
        name: it.name.clone(),
        urgent: it.urgent,
        state: it.state(),
    });
    let mut raised: Vec<_> = raised.collect();
    raised.sort_by_key(|entry| !entry.urgent);
    let text = |tag| identity.text(tag).to_owned();
    let date = |tag| identity.date(tag).map(|date| date.to_string());
    let draft = latest.and_then(Revision::draft);
    Ok(Summary {
        study: study.id,
        study_uid: text(tags::STUDY_INSTANCE_UID),
        status: study.status(),
        revision: study.revision_number(),
        revising: study.is_due,
        received: clock::rfc3339(study.first_received),
        patient_name: text(tags::PATIENT_NAME),
        patient_id: text(tags::PATIENT_ID),
        born: date(tags::PATIENT_BIRTH_DATE),
        sex: identity.sex(),
        accession: text(tags::ACCESSION_NUMBER),
        study_date: date(tags::STUDY_DATE),
        urgent: study.is_urgent(),
        raised,
        undecided: draft.map(|draft| draft.in_state(State::Undecided).count()),
        reason: latest.and_then(|latest| latest.record.outcome.draft().err()).map(Into::into),
        flags: study.flags().collect(),
        delivery: study.is_signed().then(|| delivery(db, study)).transpose()?,
    })
}

fn delivery(db: &Connection, study: &Study) -> Result<DeliveryState> {
    let all = queue::of_study(db, study.id)?;
    let waiting = || all.iter().filter(|delivery| delivery.next_attempt.is_some());
    Ok(if study.given_up {
        DeliveryState::GivenUp
    } else if waiting().any(|delivery| delivery.last_error.is_some()) {
        DeliveryState::Failing
    } else if waiting().next().is_none()
        && all.iter().any(|it| it.revision == study.revision_number())
    {
        DeliveryState::Delivered
    } else {
        DeliveryState::Waiting
    })
}

pub fn whole(
    db: &Connection,
    study: &Study,
    scheme: &Scheme,
    has_destination: bool,
) -> Result<StudyView> {
    let latest = study.latest.as_ref();
    let draft = latest.and_then(Revision::draft);
    let images = images::of_study(db, study.id)?;
    let contradictions = latest.into_iter().flat_map(Revision::contradictions_in_words);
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
    Ok(StudyView {
        summary: summary(db, study)?,
        model: latest.map(|latest| latest.record.model.clone()),
        edited_by: latest.and_then(|latest| latest.editor.clone()),
        conflict: study.conflict,
        notes: latest.map(|latest| latest.record.notes.clone()).unwrap_or_default(),
        findings: draft.iter().flat_map(|it| &it.findings).map(|it| finding(it, scheme)).collect(),
        report: draft.map_or("", |draft| &draft.report).to_owned(),
        impression: latest.map_or("", Revision::drafted_impression).to_owned(),
        typed: latest.map(|latest| latest.typed.clone()).unwrap_or_default(),
        contradictions: contradictions.map(|(text, fix)| ContradictionView { text, fix }).collect(),
        images: images.iter().map(|one| image(one, latest)).collect(),
        signatures: signed.into_iter().map(signature).collect(),
        has_destination,
    })
}

fn finding(entry: &Entry, scheme: &Scheme) -> FindingView {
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
        state: entry.state(),
        side: entry.finding.side(),
        severity: entry.finding.severity(),
    }
}

fn image(image: &StoredImage, latest: Option<&Revision>) -> StudyImage {
    let chest = image.chest();
    StudyImage {
        id: image.id,
        view: chest.map(|chest| if chest.lateral { View::Lateral } else { View::Frontal }),
        turns: chest.map_or(0, |chest| chest.turns),
        in_report: latest.is_some_and(|latest| latest.images.contains(&image.id)),
        failed: image.has_failed(),
    }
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
