//! The calls that list and show studies.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use plainfilm_models::Model;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::panics::locked;
use crate::review::scheme_view::{self, Kind};
use crate::review::study_view::{self, Prior, StudyView};
use crate::review::summary::summary;
use crate::store::integrity::Depth;
use crate::store::worklist::{Filter, Show};
use crate::store::{StudyId, images, priors, studies};

const USUAL_ROWS: u32 = 50;
const MAX_ROWS: u32 = 500;

#[derive(Deserialize)]
pub struct Paging {
    offset: Option<u32>,
    limit: Option<u32>,
}

/// The page adds `?reading`, to say that a person has the study on screen.
#[derive(Deserialize)]
pub struct Purpose {
    reading: Option<String>,
}

#[derive(Serialize, ts_rs::TS)]
pub struct NextStudy {
    study: Option<StudyId>,
}

pub async fn list(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Query(filter): Query<Filter>,
    Query(Paging { offset, limit }): Query<Paging>,
) -> Answer<impl IntoResponse> {
    blocking(|| {
        review.record_view(&visitor, Seen::Worklist)?;
        review.node.store.read(|db| {
            let ids =
                filter.page(db, offset.unwrap_or(0), limit.unwrap_or(USUAL_ROWS).min(MAX_ROWS))?;
            let rows = ids.into_iter().map(|id| {
                let readers = locked(&review.readers).others(id, &visitor);
                summary(db, &studies::get(db, id)?, readers)
            });
            let counts = serde_json::to_string(&filter.counts(db)?)?;
            Ok(([("x-counts", counts)], Json(rows.collect::<Result<Vec<_>>>()?)))
        })
    })
}

impl Review {
    pub(super) fn model(&self, study: StudyId) -> Result<Arc<Model>> {
        self.node.models.of_study(&self.node.store, study)
    }

    pub(super) fn view(
        &self,
        db: &Connection,
        visitor: &Visitor,
        study: StudyId,
        model: &Model,
    ) -> Result<Json<StudyView>> {
        let readers = locked(&self.readers).others(study, visitor);
        let study = studies::get(db, study)?;
        study_view::whole(db, &study, model.scheme(), &self.node.config, readers).map(Json)
    }

    /// The answer is read in the same transaction, so it never shows somebody else's change as ours.
    pub(super) fn change(
        &self,
        visitor: &Visitor,
        study: StudyId,
        write: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<Json<StudyView>> {
        let model = self.model(study)?;
        let view = self
            .node
            .store
            .write(|db| write(db).and_then(|()| self.view(db, visitor, study, &model)))?;
        self.node.wake();
        self.record_view(visitor, Seen::Study(study)).map(|()| view)
    }
}

pub async fn show(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Query(Purpose { reading }): Query<Purpose>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let model = review.model(study)?;
        review.node.store.check_images(study, Depth::Changed)?;
        let view = review.node.store.read(|db| review.view(db, &visitor, study, &model))?;
        if reading.is_some() {
            locked(&review.readers).enter(study, &visitor);
        }
        review.record_view(&visitor, Seen::Study(study)).map(|()| view)
    })
}

pub async fn leave(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Json<Value> {
    locked(&review.readers).leave(study, &visitor);
    Json(json!({}))
}

/// The first study of the list that nobody else has open, going on from this one if it is still listed.
/// It counts as the caller's at once.
pub async fn next(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(current): Path<StudyId>,
    Query(mut filter): Query<Filter>,
) -> Answer<Json<NextStudy>> {
    if matches!(filter.show, Show::All | Show::Signed) {
        filter = Filter { show: Show::Open, ..Filter::default() };
    }
    blocking(|| {
        let mut ids = review.node.store.read(|db| filter.page(db, 0, MAX_ROWS))?;
        let passed = ids.iter().position(|&id| id == current).unwrap_or(0);
        ids.rotate_left(passed);
        let mut readers = locked(&review.readers);
        let is_free = |&id: &StudyId| id != current && readers.others(id, &visitor).is_empty();
        let study = ids.into_iter().find(is_free);
        study.inspect(|&study| readers.enter(study, &visitor));
        Ok(Json(NextStudy { study }))
    })
}

pub async fn scheme(State(review): Shared, Path(study): Path<StudyId>) -> Answer<Json<Vec<Kind>>> {
    blocking(|| Ok(Json(scheme_view::kinds(review.model(study)?.scheme()))))
}

pub async fn prior(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<Json<Option<Prior>>> {
    blocking(|| {
        let store = &review.node.store;
        let priors = store.read(|db| priors::of(db, &studies::get(db, study)?))?;
        let Some(prior) = priors.first() else { return Ok(Json(None)) };
        review.record_view(&visitor, Seen::Study(prior.id))?;
        let model = review.model(study)?;
        store.read(|db| study_view::prior(db, prior, model.scheme())).map(Json)
    })
}

pub async fn retry(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<Json<StudyView>> {
    let retry = |db: &Connection| images::retry(db, study, Some(&visitor.user.name));
    blocking(|| review.change(&visitor, study, retry))
}
