//! From a study's analysed images to its next revision.

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::draft::{Outcome, Record};
use plainfilm_models::findings::Edits;
use plainfilm_models::reading::study_scores;
use tracing::info;

use super::{Assignment, reopening};
use crate::clock;
use crate::deployment::trial;
use crate::node::Node;
use crate::panics::contained;
use crate::review::derive::{derive, edits_of};
use crate::store::actions::Change;
use crate::store::deployment::{self, Deployment};
use crate::store::history;
use crate::store::images::{self, StoredImage};
use crate::store::revision::Revision;
use crate::store::studies::{self, Author, Study};
use crate::store::work::Act;

pub fn revise(node: &Node, Assignment { study, key, model }: &Assignment) -> Result<()> {
    let (study, images) =
        &node.store.read(|db| Ok((studies::get(db, *study)?, images::of_study(db, *study)?)))?;
    if images
        .iter()
        .any(|it| it.instance.excluded.is_none() && it.model.as_deref() != Some(model.version()))
    {
        // One has just come, and is analysed first.
        return Ok(());
    }
    let revision = revision(model, study, images)?;
    let (status, quiet) = (revision.status(), clock::millis(node.config.quiet_seconds.0));
    if let Outcome::Failed(cause) = &revision.record.outcome
        && study_scores(images.iter().filter_map(|image| image.analysis.as_ref())).is_ok()
        && node.store.read(Deployment::read)?.on_trial(key).is_some()
    {
        return trial::fail(&node.store, key, &format!("it could not write a report: {cause}"));
    }
    // A lateral may come before its frontal, so a refusal waits for the quiet time.
    let must_wait = matches!(revision.record.outcome, Outcome::NotAnalysed(_))
        && !images.is_empty()
        && (0..quiet).contains(&(clock::now() - study.last_received));
    let is_revised = node.store.write(|db| {
        let now = studies::get(db, study.id)?;
        // Its model may have been revoked meanwhile.
        if deployment::model_of(db, study.id)?.as_ref() != Some(key)
            || images::ids(db, study.id)? != revision.images
            || now.pending.len() != study.pending.len()
        {
            return Ok(false);
        }
        if must_wait {
            return studies::put_off(db, study.id, study.last_received + quiet).map(|()| false);
        }
        if revision.draft().is_some() && study.latest.as_ref().and_then(Revision::draft).is_none() {
            trial::count_draft(db, key)?;
        }
        if revision.draft().is_some() {
            images::mark_seen(db, study.id)?;
        }
        history::clear_pending(db, &now)?;
        history::add_revision(db, &now, revision, Author::Model).map(|()| true)
    })?;
    if is_revised {
        info!("study {}: {status}, revision {}", study.id, study.revision_number() + 1);
        node.wake();
    }
    Ok(())
}

/// It keeps all that people have done.
fn revision(model: &Model, study: &Study, images: &[StoredImage]) -> Result<Revision> {
    let latest = study.latest.as_ref();
    let mut actions = latest.map(|latest| latest.actions.clone()).unwrap_or_default();
    // Work that is adopted was about the new images, so they do not reopen it.
    let new = latest.and_then(|_| reopening::new_images(model, images)).map(Act::NewImages);
    let adopted = study.pending.iter().position(|act| matches!(act, Act::Adopt(..)));
    let (before, after) = study.pending.split_at(adopted.unwrap_or(study.pending.len()));
    before.iter().chain(&new).chain(after).for_each(|act| actions.meet(act.clone()));
    let record = record(model, images, &edits_of(model.language()?, &actions.work()));
    let images = images.iter().map(|image| image.id).collect();
    let worded = Revision { actions, ..Revision::new(record, images) };
    let mut revision = worded.clone();
    derive(model, &mut revision, &[&worded])?;
    if let Some(old) = latest {
        let lines = reopening::news(model, old, &revision);
        revision.actions.note(Change { lines, ..Change::default() });
    }
    Ok(revision)
}

fn record(model: &Model, images: &[StoredImage], edits: &Edits) -> Record {
    let named = || (1..).map(|number| format!("image {number}")).zip(images);
    let analysed: Vec<_> =
        named().filter_map(|(name, image)| Some((name, image.analysis.as_ref()?))).collect();
    let excluded: Vec<_> = named()
        .filter_map(|(name, image)| Some((name, image.instance.excluded.as_ref()?)))
        .collect();
    let bare = |outcome| Record::bare(model.version(), outcome);
    if images.is_empty() {
        return bare(Outcome::NotAnalysed("it has no image left".to_owned()));
    }
    if let ([], [(_, reason), ..]) = (&analysed[..], &excluded[..]) {
        return bare(Outcome::NotAnalysed(reason.to_string()));
    }
    let mut record = contained(|| Ok(model.draft_study(&analysed, edits)))
        .unwrap_or_else(|error| bare(Outcome::Failed(error.to_string())));
    if record.outcome.draft().is_ok() {
        record
            .notes
            .extend(excluded.iter().map(|(name, cause)| format!("Left out {name}: {cause}.")));
    }
    record
}
