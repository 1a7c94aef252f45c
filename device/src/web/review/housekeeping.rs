//! The calls that dismiss, identify, join and confirm studies, that undo a signature, and that list what the node has refused.

use anyhow::ensure;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Shared;
use super::access::Visitor;
use super::failure::{Answer, blocking};
use crate::review::patient::{TypedPatient, checked_reason};
use crate::review::study_view::StudyView;
use crate::store::refusals::{self, RefusalView};
use crate::store::studies::Refused;
use crate::store::{ImageId, StudyId, housekeeping};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reasoned {
    revision: u32,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identification {
    revision: u32,
    patient: TypedPatient,
    /// Without it, all of them.
    images: Option<Vec<ImageId>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joining {
    revision: u32,
    into: StudyId,
    #[serde(default)]
    despite_dates: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    /// Those that the person has seen.
    flags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    whom: String,
}

#[derive(Deserialize)]
pub struct Signed {
    revision: u32,
}

#[derive(Deserialize)]
pub struct Seen {
    count: i64,
}

pub async fn dismiss(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Reasoned { revision, reason }): Json<Reasoned>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let reason = checked_reason(&reason)?;
        review.change(&visitor, study, |db| {
            housekeeping::dismiss(db, (study, revision), &reason, visitor.user.person())
        })
    })
}

pub async fn restore(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<Json<StudyView>> {
    let person = visitor.user.person();
    blocking(|| review.change(&visitor, study, |db| housekeeping::restore(db, study, person)))
}

pub async fn identify(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Identification { revision, patient, images }): Json<Identification>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let (patient, person) = (patient.checked()?, visitor.user.person());
        let is_nobody = patient.name.is_empty() && patient.id.is_empty();
        ensure!(!is_nobody, Refused::Invalid("give a name or a patient ID".into()));
        review.change(&visitor, study, |db| {
            let typed = (|old: &_| patient.in_place_of(old), images.as_deref());
            review.node.store.identify(db, (study, revision), typed, person).map(drop)
        })
    })
}

pub async fn join(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Joining { revision, into, despite_dates }): Json<Joining>,
) -> Answer<Json<StudyView>> {
    let person = visitor.user.person();
    blocking(|| {
        review.change(&visitor, study, |db| {
            housekeeping::join(db, (study, revision), (into, despite_dates), person)
        })
    })
}

pub async fn confirm(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Confirmation { flags }): Json<Confirmation>,
) -> Answer<Json<StudyView>> {
    let confirm = |db: &_| housekeeping::confirm(db, study, Some(&flags), visitor.user.person());
    blocking(|| review.change(&visitor, study, confirm))
}

pub async fn record_call(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Call { whom }): Json<Call>,
) -> Answer<Json<StudyView>> {
    let record = |db: &_| housekeeping::record_call(db, study, &whom, visitor.user.person());
    blocking(|| review.change(&visitor, study, record))
}

pub async fn take_back(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Query(Signed { revision }): Query<Signed>,
) -> Answer<Json<StudyView>> {
    let (store, person) = (&review.node.store, visitor.user.person());
    blocking(|| review.change(&visitor, study, |db| store.take_back(db, (study, revision), person)))
}

pub async fn withdraw(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Reasoned { revision, reason }): Json<Reasoned>,
) -> Answer<Json<StudyView>> {
    let (store, person) = (&review.node.store, visitor.user.person());
    blocking(|| {
        let reason = checked_reason(&reason)?;
        review.change(&visitor, study, |db| {
            store.withdraw(db, (study, Some(revision)), &reason, person)
        })
    })
}

pub async fn refusals(State(review): Shared) -> Answer<Json<Vec<RefusalView>>> {
    blocking(|| review.node.store.read(refusals::all).map(Json))
}

pub async fn clear_refusal(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<i64>,
    Query(Seen { count }): Query<Seen>,
) -> Answer<Json<Value>> {
    let clear = |db: &_| refusals::clear(db, id, count, visitor.user.person());
    blocking(|| review.node.store.write(clear).map(|()| Json(json!({}))))
}
