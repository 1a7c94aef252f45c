//! Choosing the studies to compare two models on, and having both read them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use plainfilm_models::comparison::Calls;
use plainfilm_models::findings::FindingId;

use super::Contender;
use super::reader::Reader;
use crate::agreement::{Ledger, Pairing, Reference};
use crate::config::Config;
use crate::store::cases::Truth;
use crate::store::deployment::ModelKey;
use crate::store::{Store, StudyId, images, studies};

/// The latest so many with a reference, and the latest so many in any case.
const REFERENCED: usize = 300;
const RECENT: usize = 100;
/// Older studies are added until each finding has this many positives, since most are rare.
const POSITIVES: usize = 30;
/// The longest that one study waits for the drafter, so that a box that is never idle still updates.
const MAX_WAIT: Duration = Duration::from_secs(5);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub struct Scored<'a> {
    pub study: &'a Pairing,
    pub old: Calls,
    /// `None` if the new model refuses it, or fails on it.
    pub new: Option<Calls>,
}

/// The hospital's report, or else the one that was signed here.
pub fn any_truth(study: &Pairing) -> Option<&Truth> {
    Some(study.compared(Reference::Hospital).or(study.compared(Reference::Signed))?.1)
}

pub fn count_references(ledger: &Ledger) -> usize {
    ledger.studies.iter().filter_map(any_truth).count()
}

fn choose<'a>(ledger: &'a Ledger) -> Vec<&'a Pairing> {
    let (mut chosen, mut referenced) = (Vec::new(), 0);
    let mut positives: BTreeMap<FindingId, usize> = BTreeMap::new();
    for study in ledger.studies.iter().rev() {
        let (Some(calls), truth) = (&study.case.calls, any_truth(study)) else { continue };
        let is_present = |&id: &FindingId| truth.is_some_and(|truth| truth.of(id) == Some(true));
        let present: BTreeSet<_> = calls.iter().map(|(id, _)| id).filter(is_present).collect();
        let is_scarce = |id| positives.get(id).is_none_or(|&count| count < POSITIVES);
        if chosen.len() < RECENT
            || truth.is_some() && referenced < REFERENCED
            || present.iter().any(is_scarce)
        {
            chosen.push(study);
            referenced += usize::from(truth.is_some());
            present.into_iter().for_each(|id| *positives.entry(id).or_default() += 1);
        }
    }
    chosen
}

/// Waits while a study waits for its draft. `stalled` is one that did not move in the last wait,
/// as when no node is running.
fn give_way(store: &Store, stalled: &mut Option<StudyId>) -> Result<()> {
    let next_due = || store.read(|db| studies::next_due(db, i64::from(u32::MAX)));
    let (start, first) = (Instant::now(), next_due()?);
    let mut due = first;
    while due.is_some() && due != *stalled && start.elapsed() < MAX_WAIT {
        thread::sleep(LOOK_INTERVAL);
        due = next_due()?;
    }
    *stalled = due.filter(|_| due == first);
    Ok(())
}

/// What the model in use has drafted itself, it need not read again.
pub fn score<'a>(
    store: &Store,
    config: &Config,
    ledger: &'a Ledger,
    (current, key): (&Contender, &ModelKey),
    new: &Contender,
) -> Result<Vec<Scored<'a>>> {
    let (mut old_reader, mut new_reader) = (Reader::new(current, config), Reader::new(new, config));
    let (mut scored, mut stalled) = (Vec::new(), None);
    for study in choose(ledger) {
        give_way(store, &mut stalled)?;
        let (case, images) =
            (&study.case, store.read(|db| images::of_study(db, study.case.study))?);
        let analysed = images.iter().filter(|image| image.instance.excluded.is_none());
        let files: Vec<PathBuf> = analysed.map(|image| store.image_file(image.id)).collect();
        let new = new_reader.calls(&files)?;
        let is_own =
            case.model == current.model.version() && case.bundle.as_deref() == key.sha256();
        // A file that has been damaged since is not the new model's fault.
        let old =
            if is_own && new.is_some() { case.calls.clone() } else { old_reader.calls(&files)? };
        scored.extend(old.map(|old| Scored { study, old, new }));
    }
    Ok(scored)
}
