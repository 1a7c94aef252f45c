//! The calls that sign a report or an addendum. A script may make its last changes in the same call.

use anyhow::{Result, ensure};
use axum::extract::{Path, State};
use axum::{Extension, Json};
use plainfilm_models::Model;
use plainfilm_models::findings::Edits;
use serde::Deserialize;
use ts_rs::TS;

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::clock::Moment;
use crate::review::action::Action;
use crate::review::edit::{Editing, Request};
use crate::review::obstacles::ObstacleKind;
use crate::review::sign::{Signing, signable};
use crate::review::study_view::{self, ReportText, StudyView};
use crate::store::integrity::Depth;
use crate::store::revision::Revision;
use crate::store::studies::{self, Refused, Study};
use crate::store::work::TextBox;
use crate::store::{ImageId, StudyId};

#[derive(Default, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct NewSignature {
    /// The revision that the signer has read.
    revision: u32,
    /// The study's latest. With it, a signed study's unsigned addendum is signed.
    #[ts(optional)]
    change: Option<u32>,
    /// The images on screen, late ones included. An addendum needs them.
    #[ts(optional)]
    images: Option<Vec<ImageId>>,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    confirmed: Vec<ObstacleKind>,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    despite_conflict: bool,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    despite_contradictions: bool,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    critical: Criticality,
    /// The prior study that the signer had on screen.
    #[ts(optional)]
    compared_with: Option<StudyId>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct NewAddendum {
    /// The signed revision that it follows.
    revision: u32,
    /// The images that the signer saw, late ones included.
    images: Vec<ImageId>,
    text: String,
    /// Corrected findings, as a person types them.
    #[ts(optional)]
    set: Option<Vec<String>>,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    confirmed: Vec<ObstacleKind>,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    critical: Criticality,
}

#[derive(Default, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
struct Criticality {
    /// Without it, the site's list of critical findings decides.
    #[ts(optional)]
    marked: Option<bool>,
    /// Who was told, and how. Empty if nobody has been yet.
    told: String,
    /// When, in milliseconds since 1970. Without it, now.
    #[ts(optional)]
    told_at: Option<Moment>,
}

impl Criticality {
    fn actions(&self) -> impl Iterator<Item = Action> {
        let told = || Action::Told { whom: self.told.clone(), at: self.told_at };
        let told = (!self.told.trim().is_empty()).then(told);
        told.into_iter().chain(self.marked.map(|marked| Action::Critical { marked }))
    }
}

impl Review {
    /// What the study's report would be after these actions.
    fn after(
        &self,
        visitor: &Visitor,
        model: &Model,
        study: &Study,
        actions: &[Action],
    ) -> Result<Revision> {
        let editing =
            Editing { store: &self.node.store, model, editor: visitor.user.person(), key: None };
        match actions {
            [] => study.working().cloned(),
            _ => editing.changed(study, study.working()?, &Request::Act(actions)),
        }
    }

    fn with_addendum(
        &self,
        visitor: &Visitor,
        id: StudyId,
        new: &NewAddendum,
    ) -> Result<(Study, Revision)> {
        let (model, study) = (self.model(id)?, self.node.store.read(|db| studies::get(db, id))?);
        ensure!(study.is_signed(), Refused::Invalid("it is not signed yet".into()));
        ensure!(new.revision == study.revision_number(), Refused::Stale(study.revision_number()));
        let is_open = "it has an unsigned addendum; sign or discard that first";
        ensure!(!study.is_being_amended(), Refused::Invalid(is_open.into()));
        let set = new.set.as_deref().unwrap_or_default().join(" ");
        let mut actions = Action::all_of(&Edits::parse_list(model.scheme(), &set)?);
        actions.push(Action::Text {
            section: TextBox::Addendum,
            text: new.text.clone(),
            was: None,
        });
        actions.extend(new.critical.actions());
        let revision = self.after(visitor, &model, &study, &actions)?;
        Ok((study, revision))
    }

    fn sign(
        &self,
        visitor: &Visitor,
        (study, revision): (Study, Revision),
        confirmed: &[ObstacleKind],
        images: Option<&[ImageId]>,
    ) -> Result<Json<StudyView>> {
        let (config, model, signer) =
            (&self.node.config, self.model(study.id)?, visitor.user.person());
        let signing = Signing { config, scheme: model.scheme(), signer, confirmed, images };
        self.node.store.check_images(study.id, Depth::Every)?;
        self.change(visitor, study.id, |db| signing.sign(db, &study, &revision))
    }
}

pub async fn sign(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<StudyId>,
    Json(mut new): Json<NewSignature>,
) -> Answer<Json<StudyView>> {
    blocking(|| {
        let (model, study) =
            (review.model(id)?, review.node.store.read(|db| studies::get(db, id))?);
        let seen = match new.change {
            Some(_) => study.working()?,
            None => study.open_revision(None)?,
        };
        let is_latest = new.change.is_none_or(|change| change == seen.actions.count);
        ensure!(is_latest && new.revision == seen.number, Refused::Stale(seen.number));
        let comparison = new.compared_with.map(|prior| Action::Comparison { study: Some(prior) });
        let actions: Vec<_> = new.critical.actions().chain(comparison).collect();
        let revision = review.after(&visitor, &model, &study, &actions)?;
        new.confirmed
            .extend(ObstacleKind::despite(new.despite_conflict, new.despite_contradictions));
        review.sign(&visitor, (study, revision), &new.confirmed, new.images.as_deref())
    })
}

pub async fn add_addendum(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
    Json(new): Json<NewAddendum>,
) -> Answer<Json<StudyView>> {
    // Its `images` say which the signer has looked at.
    let confirmed = [&new.confirmed[..], &[ObstacleKind::LateImages]].concat();
    blocking(|| {
        let amended = review.with_addendum(&visitor, study, &new)?;
        review.sign(&visitor, amended, &confirmed, Some(&new.images))
    })
}

/// What the report would be with this addendum. Nothing is stored.
pub async fn preview_addendum(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<StudyId>,
    Json(new): Json<NewAddendum>,
) -> Answer<Json<ReportText>> {
    blocking(|| {
        let (model, (study, revision)) =
            (review.model(id)?, review.with_addendum(&visitor, id, &new)?);
        review.record_view(&visitor, Seen::Study(id))?;
        let (node, scheme) = (&review.node, model.scheme());
        let revision =
            node.store.read(|db| signable(db, (&study, &revision), scheme, &node.config))?;
        Ok(Json(study_view::report_text(&revision, scheme)))
    })
}
