//! The calls that list, show and change studies. A change answers with the study as it then is.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use plainfilm_models::Model;
use plainfilm_models::reading::study_scores;
use rusqlite::Connection;
use serde::Deserialize;

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::panics::locked;

use crate::review::edit::{self, Change};
use crate::review::sign::{self, NewAddendum, Signature};
use crate::review::view::{self, StudyView};
use crate::store::integrity::Depth;
use crate::store::worklist::Filter;
use crate::store::{ImageId, StudyId, images, studies};

const USUAL_ROWS: u32 = 50;
const MAX_ROWS: u32 = 500;
const KEPT_TIMER_TEXTS: usize = 32;

/// By the model and the images that they were written from.
pub type TimerTexts = VecDeque<((String, Vec<ImageId>), Vec<Vec<String>>)>;

#[derive(Deserialize)]
pub struct Paging {
    offset: Option<u32>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
pub struct Edit {
    revision: u32,
    change: Change,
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
            let rows = ids.into_iter().map(|id| view::summary(db, &studies::get(db, id)?));
            let counts = serde_json::to_string(&filter.counts(db)?)?;
            Ok(([("x-counts", counts)], Json(rows.collect::<Result<Vec<_>>>()?)))
        })
    })
}

impl Review {
    fn model(&self, study: StudyId) -> Result<Arc<Model>> {
        self.node.models.of_study(&self.node.store, study)
    }

    fn view(&self, db: &Connection, study: StudyId, model: &Model) -> Result<Json<StudyView>> {
        let has_destination = !self.node.config.destinations.is_empty();
        view::whole(db, &studies::get(db, study)?, model.scheme(), has_destination).map(Json)
    }

    /// The answer is read in the same transaction, so it never shows somebody else's change as ours.
    fn change(
        &self,
        visitor: &Visitor,
        study: StudyId,
        write: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<Json<StudyView>> {
        let model = self.model(study)?;
        let view =
            self.node.store.write(|db| write(db).and_then(|()| self.view(db, study, &model)))?;
        self.node.wake();
        self.record_view(visitor, Seen::Study(study)).map(|()| view)
    }
}

pub async fn show(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let model = review.model(study)?;
        review.node.store.check_images(study, Depth::Changed)?;
        let view = review.node.store.read(|db| review.view(db, study, &model))?;
        review.record_view(&visitor, Seen::Study(study)).map(|()| view)
    })
}

pub async fn edit(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Edit { revision, change }): Json<Edit>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let (node, model) = (&review.node, review.model(study)?);
        let edited = edit::prepare(&node.store, &model, (study, Some(revision)), &change)?;
        review.change(&visitor, study, |db| edited.store(db, visitor.user.person()))
    })
}

pub async fn sign(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(signature): Json<Signature>,
) -> Answer<Json<StudyView>> {
    let sign = |db: &Connection| sign::sign(db, study, &signature, visitor.user.person());
    blocking(|| {
        review.node.store.check_images(study, Depth::Every)?;
        review.change(&visitor, study, sign)
    })
}

pub async fn add_addendum(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(addendum): Json<NewAddendum>,
) -> Answer<Json<StudyView>> {
    let add = |db: &Connection| sign::add_addendum(db, study, &addendum, visitor.user.person());
    blocking(|| review.change(&visitor, study, add))
}

pub async fn retry(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<Json<StudyView>> {
    let retry = |db: &Connection| images::retry(db, study, Some(&visitor.user.name));
    blocking(|| review.change(&visitor, study, retry))
}

pub async fn suggestions(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<StudyId>,
) -> Answer<Json<Vec<String>>> {
    blocking(|| {
        let (store, model) = (&review.node.store, review.model(id)?);
        let (study, images) =
            store.read(|db| Ok((studies::get(db, id)?, images::of_study(db, id)?)))?;
        review.record_view(&visitor, Seen::Study(id))?;
        let open = study.open_revision(None).ok().filter(|it| it.record.model == model.version());
        let draft = open.and_then(|open| open.draft()).filter(|draft| model.can_word(draft));
        let scores = study_scores(images.iter().filter_map(|image| image.analysis.as_ref())).ok();
        let Some((draft, scores)) = draft.zip(scores) else { return Ok(Json(Vec::new())) };
        let key = (model.version().to_owned(), images.iter().map(|image| image.id).collect());
        // Held while TIMER writes, so that it never takes more than one core from drafting.
        let mut texts = locked(&review.timer_texts);
        if texts.iter().all(|(known, _)| *known != key) {
            texts.truncate(KEPT_TIMER_TEXTS);
            texts.push_front((key.clone(), model.timer_text(&scores)?));
        }
        let (_, text) = texts.iter().find(|(known, _)| *known == key).expect("it was just added");
        Ok(Json(model.suggestions(draft, text)?))
    })
}
