//! Studies as the page shows them.

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::findings::{Scheme, State};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::clock;
use crate::record::Entry;
use crate::store::images::{self, Image};
use crate::store::queue::{self, Delivery};
use crate::store::revision::Revision;
use crate::store::studies::{self, Study};

/// A row of the worklist.
pub fn summary(db: &Connection, study: &Study) -> Result<Value> {
    let (identity, latest) = (&study.identity, study.latest.as_ref());
    let mut raised: Vec<&Entry> = study.raised().collect();
    raised.sort_by_key(|entry| !entry.urgent);
    let raised = raised.iter().map(
        |entry| json!({"name": entry.name, "urgent": entry.urgent, "state": entry.finding.state}),
    );
    let date = |tag| identity.date(tag).map(|date| date.to_string());
    let draft = latest.and_then(Revision::draft);
    Ok(json!({
        "study": study.id,
        "study_uid": identity.text(tags::STUDY_INSTANCE_UID),
        "status": study.status(),
        "revision": study.revision_number(),
        "revising": study.is_due,
        "received": clock::rfc3339(study.first_received),
        "patient_name": identity.text(tags::PATIENT_NAME),
        "patient_id": identity.text(tags::PATIENT_ID),
        "born": date(tags::PATIENT_BIRTH_DATE),
        "sex": identity.sex(),
        "accession": identity.text(tags::ACCESSION_NUMBER),
        "study_date": date(tags::STUDY_DATE),
        "urgent": study.is_urgent(),
        "raised": raised.collect::<Vec<_>>(),
        "undecided": draft.map(|draft| draft.in_state(State::Undecided).count()),
        "reason": latest.and_then(|latest| latest.record.outcome.draft().err()),
        "flags": study.flags().collect::<Vec<_>>(),
        "delivery": study.is_signed().then(|| delivery(db, study)).transpose()?,
    }))
}

/// Of the report and all its addenda, in one word.
fn delivery(db: &Connection, study: &Study) -> Result<&'static str> {
    let all = queue::of_study(db, study.id)?;
    let waiting = || all.iter().filter(|delivery| delivery.next_attempt.is_some());
    Ok(if study.given_up {
        "given_up"
    } else if waiting().any(|delivery| delivery.last_error.is_some()) {
        "failing"
    } else if waiting().next().is_none()
        && all.iter().any(|it| it.revision == study.revision_number())
    {
        "delivered"
    } else {
        "waiting"
    })
}

pub fn whole(db: &Connection, study: &Study, scheme: &Scheme) -> Result<Value> {
    let latest = study.latest.as_ref();
    let draft = latest.and_then(Revision::draft);
    let images = images::of_study(db, study.id)?;
    let contradictions = latest.into_iter().flat_map(Revision::contradictions_in_words);
    let deliveries = queue::of_study(db, study.id)?;
    let signature = |signed: &Revision| {
        let own = deliveries.iter().filter(|delivery| delivery.revision == signed.number);
        json!({
            "revision": signed.number, "by": signed.signer, "at": clock::rfc3339(signed.created),
            "addendum": signed.addendum, "deliveries": own.map(Delivery::to_json).collect::<Vec<_>>(),
        })
    };
    let signed = studies::signed_revisions(db, study.id, study.revision_number())?;
    let mut view = summary(db, study)?;
    for (key, value) in [
        ("model", json!(latest.map(|latest| &latest.record.model))),
        ("edited_by", json!(latest.and_then(|latest| latest.editor.as_ref()))),
        ("conflict", json!(study.conflict)),
        ("notes", latest.iter().flat_map(|latest| latest.record.notes.clone()).collect()),
        (
            "findings",
            draft.iter().flat_map(|it| &it.findings).map(|it| finding(it, scheme)).collect(),
        ),
        ("report", json!(draft.map_or("", |draft| &draft.report))),
        ("impression", json!(latest.map_or("", Revision::drafted_impression))),
        ("typed", json!(latest.map(|latest| latest.typed.clone()).unwrap_or_default())),
        (
            "contradictions",
            contradictions.map(|(text, fix)| json!({"text": text, "fix": fix})).collect(),
        ),
        ("images", images.iter().map(|one| image(one, latest)).collect()),
        ("signatures", signed.iter().map(signature).collect()),
    ] {
        view[key] = value;
    }
    Ok(view)
}

fn finding(entry: &Entry, scheme: &Scheme) -> Value {
    let kind = scheme.place_of(&entry.id).map(|place| &scheme.kinds()[place]);
    json!({
        "id": entry.id, "name": entry.name, "urgent": entry.urgent,
        "sided": kind.is_some_and(|kind| kind.sided), "graded": kind.is_some_and(|kind| kind.graded),
        // A score that has shown no skill would only mislead.
        "probability": entry.probability.filter(|_| entry.proposed.state != State::NotAssessed),
        "proposed": entry.proposed.state, "edited": entry.edited,
        "state": entry.finding.state, "side": entry.finding.side, "severity": entry.finding.severity,
    })
}

fn image(image: &Image, latest: Option<&Revision>) -> Value {
    let chest = image.chest();
    json!({
        "id": image.id,
        "view": chest.map(|chest| if chest.lateral { "lateral" } else { "frontal" }),
        "turns": chest.map_or(0, |chest| chest.turns),
        "in_report": latest.is_some_and(|latest| latest.images.contains(&image.id)),
        "failed": image.verdict.as_ref().is_some_and(|(_, verdict)| verdict.failure.is_some()),
    })
}

/// Each assessed finding's share of evidence in each cell of a grid over `frame`.
pub fn heat_maps(study: &Study, image: &Image) -> Option<Value> {
    let latest = study.latest.as_ref()?;
    let is_own = image.verdict.as_ref()?.0 == latest.record.model;
    let chest = image.chest().filter(|chest| is_own && !chest.lateral)?;
    let pairs = latest.draft()?.findings.iter().zip(&chest.scores.heat);
    let assessed = pairs.filter(|(entry, _)| entry.proposed.state != State::NotAssessed);
    let maps: Value = assessed.map(|(entry, heat)| (entry.id.clone(), json!(heat))).collect();
    Some(json!({"frame": chest.frame, "maps": maps}))
}
