//! A study's report for a person to copy or print: the signed one, or else the unreviewed draft.

use anyhow::Result;
use axum::Extension;
use axum::extract::{Path, State};
use axum::response::IntoResponse;

use super::access::Visitor;
use super::failure::{Answer, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::report::{self, Fonts, OutgoingReport};
use crate::store::StudyId;
use crate::store::studies::{self, Refused};

impl Review {
    fn outgoing(&self, visitor: &Visitor, study: StudyId) -> Result<OutgoingReport> {
        let store = &self.node.store;
        let latest = store.read(|db| studies::get(db, study))?.latest.ok_or(Refused::Revising)?;
        self.record_view(visitor, Seen::Study(study))?;
        OutgoingReport::of(store, &self.node.config, (study, latest.number), None)
    }
}

pub async fn text(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<String> {
    blocking(|| Ok(review.outgoing(&visitor, study)?.report.text()))
}

pub async fn pdf(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(study): Path<StudyId>,
) -> Answer<impl IntoResponse> {
    let _turn = review.decoding.acquire().await;
    let fonts = || Fonts::load(&review.node.config.fonts);
    let bytes = blocking(|| report::pdf(&review.outgoing(&visitor, study)?, &fonts()?))?;
    let name = format!("inline; filename=\"report-{study}.pdf\"");
    Ok(([("content-type", "application/pdf".to_owned()), ("content-disposition", name)], bytes))
}
