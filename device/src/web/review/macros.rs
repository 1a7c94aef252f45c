//! The calls that list, save and delete a reader's macros.

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::config::Macro;
use crate::review;
use crate::store::studies::{self, Refused};
use crate::store::{StudyId, macros};

#[derive(Serialize, TS)]
pub struct Macros {
    pub own: Vec<Macro>,
    pub site: Vec<Macro>,
}

#[derive(Deserialize)]
pub struct Named {
    name: String,
}

impl Review {
    pub(super) fn macros(&self, visitor: &Visitor) -> Result<Macros> {
        let own = self.node.store.read(|db| macros::of(db, &visitor.user.name))?;
        Ok(Macros { own, site: self.node.config.macros.clone() })
    }
}

pub async fn list(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
) -> Answer<Json<Macros>> {
    blocking(|| review.macros(&visitor).map(Json))
}

pub async fn save(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Json(one): Json<Macro>,
) -> Answer<Json<Macros>> {
    blocking(|| {
        let store = &review.node.store;
        let model = review.node.models.current(store)?;
        one.edits(model.scheme()).map_err(|error| Refused::Invalid(format!("{error:#}")))?;
        store.write(|db| macros::save(db, &visitor.user.name, &one))?;
        review.macros(&visitor).map(Json)
    })
}

pub async fn remove(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Query(Named { name }): Query<Named>,
) -> Answer<Json<Macros>> {
    blocking(|| {
        review.node.store.write(|db| macros::remove(db, &visitor.user.name, &name))?;
        review.macros(&visitor).map(Json)
    })
}

/// It saves nothing.
pub async fn from_study(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<StudyId>,
) -> Answer<Json<Macro>> {
    blocking(|| {
        let study = review.node.store.read(|db| studies::get(db, id))?;
        review.record_view(&visitor, Seen::Study(id))?;
        Ok(Json(study.working().map(review::macros::from_study).unwrap_or_default()))
    })
}
