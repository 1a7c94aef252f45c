//! A new release is on trial until it has drafted some studies. If it fails, the box goes back.

use anyhow::Result;
use rusqlite::Connection;
use serde_json::json;
use tracing::error;

use crate::store::deployment::{self, Deployment, ModelKey, TRIAL_STUDIES, Trial};
use crate::store::{Store, StudyId, audit};

/// For what may also happen by chance: a refused chest, or a death of the node.
pub const STRIKES: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// It follows every death, so its success wipes none out.
    Start,
    Study,
}

/// Does nothing unless this model is on trial.
fn record<T>(
    db: &Connection,
    key: &ModelKey,
    change: impl FnOnce(&mut Trial) -> T,
) -> Result<Option<T>> {
    if Deployment::read(db)?.on_trial(key).is_none() {
        return Ok(None);
    }
    Deployment::change(db, |deployment| {
        Ok(deployment.installed.last_mut().and_then(|active| active.trial.as_mut()).map(change))
    })
}

/// Every release of this model goes, and the next model drafts its unsigned studies again.
pub fn fail(store: &Store, key: &ModelKey, cause: &str) -> Result<()> {
    let releases = store.write(|db| {
        let installed = Deployment::read(db)?.installed;
        let releases: Vec<u64> =
            installed.iter().filter(|it| it.key() == *key).map(|it| it.release).collect();
        releases.iter().try_for_each(|&release| deployment::reject(db, release, Some(cause)))?;
        deployment::take_studies_from(db, key).map(|()| releases)
    })?;
    releases
        .iter()
        .for_each(|release| error!("release {release} failed, and is out of use: {cause}"));
    Ok(())
}

/// Runs work of a model on trial so that a death of the node in the middle of it is counted.
pub fn witnessed(
    store: &Store,
    key: &ModelKey,
    step: Step,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if store.read(Deployment::read)?.on_trial(key).is_none() {
        return work();
    }
    let begin = |trial: &mut Trial| {
        trial.unfinished += 1;
        trial.unfinished
    };
    if store.write(|db| record(db, key, begin))? > Some(STRIKES) {
        return fail(
            store,
            key,
            &format!("the node died {STRIKES} times in a row while it worked"),
        );
    }
    let outcome = work();
    let end = |trial: &mut Trial| {
        trial.unfinished = if step == Step::Study { 0 } else { trial.unfinished.saturating_sub(1) };
    };
    store.write(|db| record(db, key, end))?;
    outcome
}

/// Whether that was once too often.
pub fn count_refusal(store: &Store, key: &ModelKey, study: StudyId) -> Result<bool> {
    let count = |trial: &mut Trial| {
        trial.refused.insert(study);
        trial.refused.len() as u32
    };
    Ok(store.write(|db| record(db, key, count))? >= Some(STRIKES))
}

pub fn count_draft(db: &Connection, key: &ModelKey) -> Result<()> {
    let count = |trial: &mut Trial| {
        trial.drafted += 1;
        trial.drafted
    };
    if record(db, key, count)? < Some(TRIAL_STUDIES) {
        return Ok(());
    }
    let release = Deployment::change(db, |deployment| Ok(deployment.confirm()))?;
    audit::log(db, None, "release confirmed", json!({"release": release}))
}
