//! The calls that dismiss, identify and join studies, and that list what the node has refused.

use anyhow::ensure;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Shared;
use super::access::Visitor;
use super::failure::{Answer, blocking};
use crate::review::patient::TypedPatient;
use crate::review::study_view::StudyView;
use crate::store::refusals::{self, RefusalView};
use crate::store::studies::Refused;
use crate::store::{StudyId, housekeeping};

const MAX_REASON_CHARS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dismissal {
    revision: u32,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identification {
    revision: u32,
    patient: TypedPatient,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joining {
    revision: u32,
    into: StudyId,
}

#[derive(Deserialize)]
pub struct Seen {
    count: i64,
}

pub async fn dismiss(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Dismissal { revision, reason }): Json<Dismissal>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let reason = reason.trim().replace(char::is_control, " ");
        ensure!(
            (1..=MAX_REASON_CHARS).contains(&reason.chars().count()),
            Refused::Invalid(format!("give a reason of up to {MAX_REASON_CHARS} characters"))
        );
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
    Json(Identification { revision, patient }): Json<Identification>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let (patient, person) = (patient.checked()?, visitor.user.person());
        let is_nobody = patient.name.is_empty() && patient.id.is_empty();
        ensure!(!is_nobody, Refused::Invalid("give a name or a patient ID".into()));
        review.change(&visitor, study, |db| {
            housekeeping::identify(db, (study, revision), |old| patient.in_place_of(old), person)
        })
    })
}

pub async fn join(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Joining { revision, into }): Json<Joining>,
) -> Answer<Json<StudyView>> {
    let person = visitor.user.person();
    blocking(|| {
        review.change(&visitor, study, |db| housekeeping::join(db, (study, revision), into, person))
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
