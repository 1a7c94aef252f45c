//! From a study's stored images to its next revision.

use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use plainfilm_models::examination::study_scores;
use plainfilm_models::findings::Edits;
use plainfilm_models::refusal::Refusal;

use super::examiner::{self, Attempt, Isolated};
use super::trial::{self, Step};
use super::{AFTER_FAULT, Node, contained, log};
use crate::record::{Outcome, Record};
use crate::reporter::Reporter;
use crate::store::deployment::{self, BASE, Deployment};
use crate::store::images::{self, Image, Verdict};
use crate::store::revision::Revision;
use crate::store::studies::{self, Author, Study};
use crate::update::shelf;
use crate::{answer, clock};

/// An image fails when the examining process is killed this often in a row over it, as for lack
/// of memory. The count is not stored, so a restart of the node is no strike.
const MAX_KILLS: u32 = 3;

/// Models go by their keys in the store.
#[derive(Default)]
pub struct Drafter {
    /// The model in use, once it has started.
    current: Option<String>,
    /// One at a time, with its model.
    examiner: Option<(String, Isolated)>,
    /// An image, and the kills over it.
    kills: (i64, u32),
}

impl Drafter {
    /// With the newest model that starts.
    pub fn new(node: &Node) -> Result<Self> {
        let mut drafter = Self::default();
        while drafter.follow_deployment(node)? {}
        Ok(drafter)
    }

    /// Takes up a new model, examines one image, or revises one study.
    pub fn step(&mut self, node: &Node) -> Result<bool> {
        if self.follow_deployment(node)? {
            return Ok(true);
        }
        let quiet = clock::millis(node.config.quiet_seconds.0);
        let Some(id) = node.store.read(|db| studies::next_due(db, quiet))? else {
            return Ok(false);
        };
        let own = node.store.read(|db| deployment::model_of(db, id))?;
        let Some((reporter, key)) =
            own.and_then(|key| Some((node.models.get(&node.store, &key).ok()?, key)))
        else {
            // A model whose file went while it was in use is found out here.
            let key = node.store.write(|db| deployment::begin(db, id))?;
            self.current.take_if(|_| node.models.get(&node.store, &key).is_err());
            return Ok(true);
        };
        let (study, images) =
            node.store.read(|db| Ok((studies::get(db, id)?, images::of_study(db, id)?)))?;
        let is_examined = |image: &&Image| {
            image.instance.excluded.is_some()
                || image.verdict.as_ref().is_some_and(|(model, _)| model == reporter.version())
        };
        trial::witnessed(node, &key, Step::Study, || {
            match images.iter().find(|image| !is_examined(image)) {
                Some(image) => self.examine(node, (&key, &reporter), (id, image.id)),
                None => revise(node, (&key, &reporter), &study, &images),
            }
        })?;
        Ok(true)
    }

    /// Whether there was a change to act on.
    fn follow_deployment(&mut self, node: &Node) -> Result<bool> {
        let key = node.store.read(Deployment::read)?.active_key().to_owned();
        if self.current.as_ref() == Some(&key) {
            return Ok(false);
        }
        let is_first = self.current.take().is_none();
        trial::witnessed(node, &key, Step::Start, || {
            if key != BASE && shelf::is_damaged(&node.store, &key) {
                log("the bundle in use is damaged, so the model before it takes over");
                return shelf::forget(&node.store, &key);
            }
            let mut started = self.start(node, &key);
            if started.is_err() && key != BASE {
                // It may be the box's fault, unless the base model starts and this one then fails again.
                thread::sleep(AFTER_FAULT);
                self.start(node, BASE)?;
                started = self.start(node, &key);
            }
            match started {
                Ok(reporter) if !is_first => {
                    log(format!("model {} is now in use", reporter.version()))
                }
                Ok(_) => {}
                Err(error) if key == BASE => return Err(error),
                Err(error) if node.store.read(Deployment::read)?.on_trial(&key).is_some() => {
                    return trial::fail(node, &key, &format!("it does not start: {error:#}"));
                }
                Err(error) => {
                    log(format!(
                        "the model in use does not start, so the one before it takes over: {error:#}"
                    ));
                    return shelf::forget(&node.store, &key);
                }
            }
            self.current = Some(key.clone());
            Ok(())
        })?;
        Ok(true)
    }

    /// Leaves a live examiner of this model.
    fn start(&mut self, node: &Node, key: &str) -> Result<Arc<Reporter>> {
        let reporter = node.models.get(&node.store, key)?;
        self.examiner.take_if(|(own, examiner)| own != key || !examiner.is_alive());
        if self.examiner.is_none() {
            let examiner = Isolated::start(&reporter, node.config.runtime)
                .with_context(|| reporter.choice.name())?;
            self.examiner = Some((key.to_owned(), examiner));
        }
        Ok(reporter)
    }

    fn attempt(&mut self, node: &Node, image: i64) -> Result<Attempt> {
        let (_, examiner) = self.examiner.as_mut().expect("it was started");
        examiner.examine(&node.store.image_file(image), node.config.limits.examine_seconds.0)
    }

    fn examine(
        &mut self,
        node: &Node,
        (key, reporter): (&str, &Reporter),
        (study, image): (i64, i64),
    ) -> Result<()> {
        if let Err(error) = self.start(node, key) {
            // If the model in use starts, it takes the study over.
            if let Some(current) = self.current.take().filter(|current| current != key) {
                self.start(node, &current)?;
                self.start(node, key)
                    .map(drop)
                    .or_else(|_| node.store.write(|db| deployment::begin_again(db, study)))?;
                self.current = Some(current);
                return Ok(());
            }
            return Err(error);
        }
        let (verdict, preview) = match self.attempt(node, image)? {
            Attempt::Examined(verdict, preview) => (verdict, preview),
            Attempt::Killed => {
                self.examiner = None;
                self.kills = (image, if self.kills.0 == image { self.kills.1 + 1 } else { 1 });
                if self.kills.1 < MAX_KILLS {
                    return Ok(());
                }
                let cause = format!(
                    "the decoder was killed {MAX_KILLS} times, probably for lack of memory"
                );
                (examiner::failed(&node.store.image_file(image), cause), Vec::new())
            }
        };
        match self.fault_on_trial(node, key, (study, image), &verdict)? {
            Some(fault) => trial::fail(node, key, &fault),
            None => node
                .store
                .write(|db| images::set_verdict(db, image, reporter.version(), &verdict, &preview)),
        }
    }

    /// A bad image is not the model's fault, so the last good model has to do better with it.
    fn fault_on_trial(
        &mut self,
        node: &Node,
        key: &str,
        (study, image): (i64, i64),
        verdict: &Verdict,
    ) -> Result<Option<String>> {
        let is_refused =
            matches!(verdict.examination.outcome, Err(Refusal::NotChest | Refusal::Negative));
        let deployment = node.store.read(Deployment::read)?;
        let good = deployment.last_good_key();
        if !is_refused && verdict.failure.is_none()
            || deployment.on_trial(key).is_none()
            || good == key
        {
            return Ok(None);
        }
        let second = self.start(node, good).and_then(|_| self.attempt(node, image));
        if !matches!(second, Ok(Attempt::Examined(second, _)) if second.examination.outcome.is_ok())
        {
            return Ok(None);
        }
        Ok(match &verdict.failure {
            Some(cause) => {
                Some(format!("it failed on an image that the last good model reads: {cause}"))
            }
            None => trial::count_refusal(node, key, study)?.then(|| {
                format!("it refused {} studies that the last good model takes", trial::STRIKES)
            }),
        })
    }
}

fn revise(
    node: &Node,
    (key, reporter): (&str, &Reporter),
    study: &Study,
    images: &[Image],
) -> Result<()> {
    let revision = revision(reporter, study, images);
    let (status, quiet) = (revision.status(), clock::millis(node.config.quiet_seconds.0));
    if let Outcome::Failed(cause) = &revision.record.outcome
        && study_scores(images.iter().filter_map(Image::examination)).is_ok()
        && node.store.read(Deployment::read)?.on_trial(key).is_some()
    {
        return trial::fail(node, key, &format!("it could not write a report: {cause}"));
    }
    // A lateral may come before its frontal, so a refusal waits for the quiet time.
    let must_wait = matches!(revision.record.outcome, Outcome::NotAnalysed(_))
        && (0..quiet).contains(&(clock::now() - study.last_received));
    let is_revised = node.store.write(|db| {
        if images::ids(db, study.id)? != revision.images {
            return Ok(false);
        }
        if must_wait {
            return studies::put_off(db, study.id, study.last_received + quiet).map(|()| false);
        }
        if revision.draft().is_some() && study.latest.as_ref().and_then(Revision::draft).is_none() {
            trial::count_draft(db, key)?;
        }
        studies::add_revision(db, &studies::get(db, study.id)?, revision, Author::Model)
            .map(|()| true)
    })?;
    if is_revised {
        log(format!("study {}: {status}, revision {}", study.id, study.revision_number() + 1));
        node.wake();
    }
    Ok(())
}

/// It keeps all that people have set and typed.
fn revision(reporter: &Reporter, study: &Study, images: &[Image]) -> Revision {
    let latest = study.latest.as_ref();
    let (edits, typed) = latest.map(|it| (it.edits.clone(), it.typed.clone())).unwrap_or_default();
    let record = record(reporter, images, &edits);
    let contradictions = reporter.contradictions(record.outcome.draft().ok(), &typed);
    let images = images.iter().map(|image| image.id).collect();
    Revision { edits, typed, contradictions, ..Revision::new(record, images) }
}

fn record(reporter: &Reporter, images: &[Image], edits: &[String]) -> Record {
    let verdicts = || images.iter().filter_map(|image| Some(&image.verdict.as_ref()?.1));
    let failure = verdicts().find_map(|verdict| verdict.failure.as_ref());
    let excluded = images.iter().find_map(|image| image.instance.excluded.as_ref());
    let outcome =
        match (study_scores(verdicts().map(|verdict| &verdict.examination)), failure, excluded) {
            (Ok(scores), ..) => {
                let draft = contained(|| reporter.draft(&scores, edits));
                draft.map_or_else(|error| Outcome::Failed(format!("{error:#}")), Outcome::Drafted)
            }
            (Err(_), Some(cause), _) => Outcome::Failed(cause.clone()),
            (Err(_), None, Some(reason)) if verdicts().next().is_none() => {
                Outcome::NotAnalysed(reason.clone())
            }
            (Err(refusal), ..) => Outcome::NotAnalysed(refusal.to_string()),
        };
    let note = |(number, image): (usize, &Image)| match (&image.instance.excluded, &image.verdict) {
        (Some(cause), _) | (_, Some((_, Verdict { failure: Some(cause), .. }))) => {
            Some(format!("Left out image {number}: {cause}."))
        }
        (None, verdict) => {
            answer::note(&format!("image {number}"), &verdict.as_ref()?.1.examination)
        }
    };
    let unworded =
        edits.iter().filter(|edit| Edits::parse(reporter.scheme(), [edit.as_str()]).is_err());
    let unworded = unworded
        .map(|edit| format!("Set by a person, but not among this model's findings: {edit}."));
    let notes = (1..)
        .zip(images)
        .filter_map(note)
        .chain(unworded)
        .filter(|_| outcome.draft().is_ok())
        .collect();
    Record { model: reporter.version().to_owned(), notes, outcome }
}
