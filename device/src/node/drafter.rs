//! From a study's stored images to its next revision.

use anyhow::{Context, Result};
use plainfilm_models::examination::study_scores;

use super::examiner::{self, Attempt, Isolated};
use super::{Node, contained, log};
use crate::record::{Outcome, Record};
use crate::reporter::Reporter;
use crate::store::images::{self, Image, Verdict};
use crate::store::revision::Revision;
use crate::store::studies::{self, Author, Study};
use crate::{answer, clock};

/// An image fails when the examining process is killed this often in a row over it, as for lack
/// of memory. The count is not stored, so a restart of the node is no strike.
const MAX_KILLS: u32 = 3;

pub struct Drafter {
    examiner: Option<Isolated>,
    /// An image, and the kills over it.
    kills: (i64, u32),
}

impl Drafter {
    pub fn new(reporter: &Reporter) -> Result<Self> {
        let examiner = Isolated::start(reporter).with_context(|| reporter.choice.name())?;
        Ok(Self { examiner: Some(examiner), kills: (0, 0) })
    }

    /// Examines one image, or revises one study.
    pub fn step(&mut self, node: &Node) -> Result<bool> {
        let quiet = clock::millis(node.config.quiet_seconds.0);
        let next = node.store.read(|db| {
            studies::next_due(db, quiet)?
                .map(|id| Ok((studies::get(db, id)?, images::of_study(db, id)?)))
                .transpose()
        })?;
        let Some((study, images)) = next else { return Ok(false) };
        let is_examined = |image: &&Image| {
            image.instance.excluded.is_some()
                || image.verdict.as_ref().is_some_and(|(model, _)| model == node.reporter.version())
        };
        if let Some(image) = images.iter().find(|image| !is_examined(image)) {
            return self.examine(node, image.id).map(|()| true);
        }

        let revision = revision(&node.reporter, &study, &images);
        let status = revision.status();
        // A lateral may come before its frontal, so a refusal waits for the quiet time.
        let must_wait = matches!(revision.record.outcome, Outcome::NotAnalysed(_))
            && (0..quiet).contains(&(clock::now() - study.last_received));
        let is_revised = node.store.write(|db| {
            if images::ids(db, study.id)? != revision.images {
                return Ok(false);
            }
            match must_wait {
                true => studies::put_off(db, study.id, study.last_received + quiet)?,
                false => studies::add_revision(
                    db,
                    &studies::get(db, study.id)?,
                    revision,
                    Author::Model,
                )?,
            }
            Ok(!must_wait)
        })?;
        if is_revised {
            log(format!("study {}: {status}, revision {}", study.id, study.revision_number() + 1));
            node.wake();
        }
        Ok(true)
    }

    fn examine(&mut self, node: &Node, image: i64) -> Result<()> {
        self.examiner.take_if(|examiner| !examiner.is_alive());
        let examiner = match &mut self.examiner {
            Some(examiner) => examiner,
            none => none.insert(Isolated::start(&node.reporter)?),
        };
        let path = node.store.image_file(image);
        let (verdict, preview) =
            match examiner.examine(&path, node.config.limits.examine_seconds.0)? {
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
                    (examiner::failed(&path, cause), Vec::new())
                }
            };
        node.store
            .write(|db| images::set_verdict(db, image, node.reporter.version(), &verdict, &preview))
    }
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
    let notes = (1..).zip(images).filter(|_| outcome.draft().is_ok()).filter_map(note).collect();
    Record { model: reporter.version().to_owned(), notes, outcome }
}
