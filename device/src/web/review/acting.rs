//! The calls that change a study's report. Each answers with the study as it then is.

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use plainfilm_models::findings::{Edits, FindingId};
use serde::Deserialize;
use ts_rs::TS;

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::macros::Macros;
use super::views::Seen as Viewed;
use super::{Review, Shared};
use crate::review::action::Action;
use crate::review::edit::{Editing, Request, Seen};
use crate::review::offers::{self, Offer};
use crate::review::study_view::StudyView;
use crate::store::work::{TextBox, Typed};
use crate::store::{StudyId, studies};

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct Acting {
    /// The one on screen. Other people's actions may have followed it.
    revision: u32,
    /// A request that is sent again with the same one counts once.
    #[ts(optional)]
    key: Option<String>,
    actions: Vec<Action>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct Undoing {
    /// The study's latest.
    change: u32,
    #[ts(optional)]
    key: Option<String>,
}

/// Whole findings and texts, for a script.
#[derive(Deserialize, TS)]
pub struct Edit {
    revision: u32,
    change: WholeChange,
}

#[derive(Default, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
struct WholeChange {
    /// Findings, as a person types them.
    #[ts(as = "Option<_>", optional)]
    set: Vec<String>,
    /// The ids of findings that go back to the model's proposal.
    #[ts(as = "Option<_>", optional)]
    reset: Vec<FindingId>,
    /// Says that the rest is normal, or takes that back.
    #[ts(optional)]
    rest_normal: Option<bool>,
    #[ts(optional)]
    typed: Option<Typed>,
}

#[derive(Deserialize)]
pub struct Jotted {
    text: String,
    selected: Option<String>,
}

impl Review {
    fn act(
        &self,
        visitor: &Visitor,
        (study, seen): (StudyId, Seen),
        key: Option<&str>,
        request: &Request,
    ) -> Result<Json<StudyView>> {
        let (store, model) = (&self.node.store, &self.model(study)?);
        let editing = Editing { store, model, editor: visitor.user.person(), key };
        let view =
            editing.change((study, seen), request, |db| self.view(db, visitor, study, model));
        self.node.wake();
        view.and_then(|view| self.record_view(visitor, Viewed::Study(study)).map(|()| view))
    }
}

pub async fn act(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Acting { revision, key, actions }): Json<Acting>,
) -> Answer<Json<StudyView>> {
    let (seen, request) = (Seen::Revision(revision), Request::Act(&actions));
    blocking(|| review.act(&visitor, (study, seen), key.as_deref(), &request))
}

pub async fn undo(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Undoing { change, key }): Json<Undoing>,
) -> Answer<Json<StudyView>> {
    blocking(|| review.act(&visitor, (study, Seen::Change(change)), key.as_deref(), &Request::Undo))
}

pub async fn redo(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Undoing { change, key }): Json<Undoing>,
) -> Answer<Json<StudyView>> {
    blocking(|| review.act(&visitor, (study, Seen::Change(change)), key.as_deref(), &Request::Redo))
}

pub async fn discard(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Query(Undoing { change, key }): Query<Undoing>,
) -> Answer<Json<StudyView>> {
    let seen = Seen::Change(change);
    blocking(|| review.act(&visitor, (study, seen), key.as_deref(), &Request::Discard))
}

pub async fn edit(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(Edit { revision, change }): Json<Edit>,
) -> Answer<Json<StudyView>> {
    let WholeChange { set, reset, rest_normal, typed } = change;
    blocking(|| {
        let mut actions =
            Vec::from_iter(reset.into_iter().map(|finding| Action::Reset { finding }));
        actions.extend(rest_normal.map(|normal| Action::Rest { normal }));
        let edits = Edits::parse_list(review.model(study)?.scheme(), &set.join(" "))?;
        actions.extend(Action::all_of(&edits));
        if let Some(Typed { findings, impression }) = typed {
            let texts = [(TextBox::Findings, findings), (TextBox::Impression, impression)];
            actions.extend(texts.map(|(section, text)| Action::Text { section, text, was: None }));
        }
        review.act(&visitor, (study, Seen::Exactly(revision)), None, &Request::Act(&actions))
    })
}

/// It changes nothing.
pub async fn offers(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<StudyId>,
    Json(Jotted { text, selected }): Json<Jotted>,
) -> Answer<Json<Vec<Offer>>> {
    blocking(|| {
        let (model, study) =
            (review.model(id)?, review.node.store.read(|db| studies::get(db, id))?);
        review.record_view(&visitor, Viewed::Study(id))?;
        let Macros { own, site } = review.macros(&visitor)?;
        offers::offers(&model, study.working()?, &text, selected.as_deref(), &[own, site].concat())
            .map(Json)
    })
}
