//! A study as a row of the worklist.

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::anatomy::Flaw;
use plainfilm_models::findings::State;
use rusqlite::Connection;
use serde::Serialize;
use ts_rs::TS;

use super::patient::TypedPatient;
use crate::clock;
use crate::store::revision::Revision;
use crate::store::studies::Study;
use crate::store::withdrawals::{self, WithdrawalView};
use crate::store::{StudyId, StudyStatus, listeners, queue, worklist};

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
    has_patient: bool,
    born: Option<String>,
    sex: Option<&'static str>,
    accession: String,
    study_date: Option<String>,
    stat: bool,
    urgent: bool,
    likely_normal: bool,
    raised: Vec<Raised>,
    /// The names of the urgent findings that are undecided.
    suspected: Vec<String>,
    undecided: Option<usize>,
    reason: Option<String>,
    flags: Vec<String>,
    quality: Vec<Limit>,
    /// The views that its analysed images include.
    views: Vec<View>,
    delivery: Option<DeliveryState>,
    /// It was signed as critical, and nobody has been told.
    uncommunicated: bool,
    /// Those who were told of it, and have not heard that it was corrected or withdrawn.
    to_hear: Vec<String>,
    dismissed: Option<String>,
    joined_into: Option<StudyId>,
    /// It has a flag that only a person's word clears.
    needs_check: bool,
    /// Whose a header said that an image was, which was not followed.
    claim: Option<TypedPatient>,
    /// For how many more milliseconds its signer can take its report back.
    take_back: Option<i64>,
    withdrawals: Vec<WithdrawalView>,
    /// Who else has it open.
    readers: Vec<String>,
}

#[derive(Serialize, TS)]
struct Raised {
    name: String,
    urgent: bool,
    state: State,
}

/// Something that is wrong with the images.
#[derive(Serialize, TS)]
struct Limit {
    flaw: Flaw,
    words: String,
    /// A finding could lie off the image.
    hides_anatomy: bool,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum View {
    Frontal,
    Lateral,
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

pub fn summary(db: &Connection, study: &Study, readers: Vec<String>) -> Result<Summary> {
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
    let questions = || draft.into_iter().flat_map(|draft| draft.in_state(State::Undecided));
    let row = worklist::row(db, study.id)?;
    let unreadable = (row.unreadable > 0 && draft.is_some() && !study.is_signed()).then(|| {
        "An image could not be read, and the draft leaves it out. Have it sent again.".to_owned()
    });
    let limit =
        |&flaw: &Flaw| Limit { flaw, words: flaw.to_string(), hides_anatomy: flaw.is_cut_off() };
    let mut claims = study.doubts.iter().filter_map(|doubt| doubt.claim.as_ref());
    let views = [(row.frontals, View::Frontal), (row.laterals, View::Lateral)];
    Ok(Summary {
        study: study.id,
        study_uid: text(tags::STUDY_INSTANCE_UID),
        status: study.status(),
        revision: study.revision_number(),
        revising: study.is_due,
        received: clock::rfc3339(study.first_received),
        patient_name: text(tags::PATIENT_NAME),
        patient_id: text(tags::PATIENT_ID),
        has_patient: identity.has_patient(),
        born: date(tags::PATIENT_BIRTH_DATE),
        sex: identity.sex(),
        accession: text(tags::ACCESSION_NUMBER),
        study_date: date(tags::STUDY_DATE),
        stat: identity.order().stat,
        urgent: study.is_urgent(),
        likely_normal: row.likely_normal,
        raised,
        suspected: questions().filter(|it| it.urgent).map(|it| it.name.clone()).collect(),
        undecided: draft.map(|_| questions().count()),
        reason: latest.and_then(|latest| latest.record.outcome.draft().err()).map(Into::into),
        flags: study.flags().chain(unreadable).collect(),
        quality: draft.iter().flat_map(|draft| &draft.quality).map(limit).collect(),
        views: views.into_iter().filter(|(count, _)| *count > 0).map(|(_, view)| view).collect(),
        delivery: study.is_signed().then(|| delivery(db, study)).transpose()?,
        uncommunicated: latest.is_some_and(Revision::is_uncommunicated),
        to_hear: listeners::owed(db, study.id)?,
        dismissed: study.dismissed.clone(),
        joined_into: study.joined_into,
        needs_check: study.needs_check(),
        claim: claims.find(|claim| !claim.fits(identity)).map(TypedPatient::of),
        take_back: study.leaves_at.map(|at| at - clock::now()).filter(|&left| left > 0),
        withdrawals: withdrawals::views(db, study.id)?,
        readers,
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
