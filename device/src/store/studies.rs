//! Reading studies and their revisions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use plainfilm_models::draft::Entry;
use rusqlite::{Connection, OptionalExtension, params};

use super::doubts::{self, Doubt};
use super::identity::Identity;
use super::revision::Revision;
use super::work::Act;
use super::{Json, StudyId, StudyStatus};
use crate::clock::{self, Moment};

/// Why a study that came from an archive, only to be compared with, is off the worklist.
pub const FETCHED: &str = "fetched as a prior";
/// And why one is that came to a silent node.
pub const SILENT: &str = "drafted in silent mode";

pub struct Study {
    pub id: StudyId,
    pub identity: Identity,
    pub first_received: Moment,
    pub last_received: Moment,
    pub conflict: bool,
    pub late_images: u32,
    /// Those of them that correct an earlier image.
    pub late_corrections: u32,
    pub damaged_images: u32,
    /// It has images that its revision does not cover yet.
    pub is_due: bool,
    /// A person has dropped a delivery of it.
    pub given_up: bool,
    /// Why a person took it off the worklist without a report.
    pub dismissed: Option<String>,
    /// It came to a silent node, and so counts as dismissed until a person restores it.
    pub is_silent: bool,
    pub joined_into: Option<StudyId>,
    pub doubts: Vec<Doubt>,
    /// What the drafter is to add to the reader's work, after its images or its patient have changed.
    pub pending: Vec<Act>,
    /// Until then, its signer can take its report back.
    pub leaves_at: Option<Moment>,
    pub latest: Option<Revision>,
    /// The signed report, reopened for an addendum that is not signed yet.
    pub amendment: Option<Revision>,
}

/// Why a request about a study is turned down, through no fault of the node's.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("there is no such study")]
    Unknown,
    #[error("the node has yet to draft it, or to draft it again")]
    Revising,
    #[error("it is signed, and a signed report never changes")]
    Signed,
    #[error("it is now at revision {0}")]
    Stale(u32),
    #[error("{0}")]
    Invalid(String),
}

#[derive(Clone, Copy)]
pub struct Person<'a> {
    pub name: &'a str,
    /// `None` on the command line, where nobody logs in.
    pub user: Option<&'a str>,
}

/// Who made a revision.
#[derive(Clone, Copy)]
pub enum Author<'a> {
    Model,
    Editor(Person<'a>),
    Signer(Person<'a>),
}

impl Study {
    pub fn revision_number(&self) -> u32 {
        self.latest.as_ref().map_or(0, |revision| revision.number)
    }

    pub fn status(&self) -> StudyStatus {
        self.latest.as_ref().map_or(StudyStatus::Received, Revision::status)
    }

    pub fn is_signed(&self) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.signer.is_some())
    }

    /// The findings that are present or uncertain.
    pub fn raised(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.latest.iter().filter_map(Revision::draft).flat_map(|it| &it.findings);
        entries.filter(|entry| entry.state().is_raised())
    }

    /// Whether an urgent finding waits for a signature.
    pub fn is_urgent(&self) -> bool {
        !self.is_signed() && self.dismissed.is_none() && self.raised().any(|entry| entry.urgent)
    }

    /// Whether its images stand as its patient's, which those of a dismissed study do not.
    pub fn counts(&self) -> bool {
        self.dismissed.as_deref().is_none_or(|reason| [FETCHED, SILENT].contains(&reason))
    }

    /// Whether it has a flag that only a person's word clears.
    pub fn needs_check(&self) -> bool {
        self.conflict || !self.doubts.is_empty()
    }

    /// Whether its images may be somebody else's.
    pub fn is_in_doubt(&self) -> bool {
        self.doubts.iter().any(|doubt| doubt.kind.is_of_patient())
    }

    /// Warnings for whoever reads it. They hold no patient data.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.conflict.then_some(
                "Another patient's images have this study's UID. Its drafts are held back.",
            ),
            (self.late_images > self.late_corrections)
                .then_some("An image came after the report was signed, and is not in it."),
(self.late_corrections > 0).then_some("An image was sent again after the report was signed, with another header or with its picture changed. Check the report against it."),
(self.damaged_images > 0).then_some("A stored image is missing or damaged. Send it again from the unit or the archive."),
        ];
        let doubts = self.doubts.iter().map(|doubt| doubt.words.clone());
        flags.into_iter().flatten().map(Into::into).chain(doubts)
    }

    /// What the next action applies to.
    pub fn working(&self) -> Result<&Revision> {
        let signed = self.latest.as_ref().filter(|_| self.is_signed());
        signed.map_or_else(
            || self.open_revision(None),
            |it| Ok(self.amendment.as_ref().unwrap_or(it)),
        )
    }

    /// Whether it is signed, and has changes that wait for an addendum.
    pub fn is_being_amended(&self) -> bool {
        let pair = self.amendment.as_ref().zip(self.latest.as_ref().filter(|_| self.is_signed()));
        pair.is_some_and(|(new, signed)| new.actions.work() != signed.actions.work())
    }

    /// The draft that a person has looked at, if it is still the study's latest.
    pub fn open_revision(&self, seen: Option<u32>) -> Result<&Revision> {
        let latest = self.latest.as_ref().filter(|_| !self.is_due).ok_or(Refused::Revising)?;
        ensure!(latest.signer.is_none(), Refused::Signed);
        ensure!(seen.is_none_or(|seen| seen == latest.number), Refused::Stale(latest.number));
        Ok(latest)
    }
}

pub fn get(db: &Connection, id: StudyId) -> Result<Study> {
    let mut query = db.prepare_cached(
        "SELECT identity, first_received, last_received, conflict, late_images, due IS NOT NULL, content, given_up,
                coalesce(dismissed, CASE WHEN silent THEN ?2 END),
                late_corrections, (SELECT count(*) FROM images WHERE images.study = ?1 AND damaged AND NOT replaced),
                amendment, joined_into, leaves_at, pending, silent
         FROM studies LEFT JOIN revisions ON study = id AND number = revision WHERE id = ?1",
)?;
    let doubts = doubts::of(db, id)?;
    let study = query.query_row((id, SILENT), |row| {
        Ok(Study {
            id,
            identity: row.get::<_, Json<_>>(0)?.0,
            first_received: row.get(1)?,
            last_received: row.get(2)?,
            conflict: row.get(3)?,
            late_images: row.get(4)?,
            is_due: row.get(5)?,
            given_up: row.get(7)?,
            dismissed: row.get(8)?,
            late_corrections: row.get(9)?,
            damaged_images: row.get(10)?,
            is_silent: row.get("silent")?,
            joined_into: row.get("joined_into")?,
            leaves_at: row.get("leaves_at")?,
            doubts,
            pending: row.get::<_, Option<Json<_>>>("pending")?.map_or(Vec::new(), |acts| acts.0),
            latest: row.get::<_, Option<Json<_>>>(6)?.map(|revision| revision.0),
            amendment: row.get::<_, Option<Json<_>>>("amendment")?.map(|revision| revision.0),
        })
    });
    Ok(study.optional()?.ok_or(Refused::Unknown)?)
}

pub fn ids_after(db: &Connection, last: StudyId, count: u32) -> Result<Vec<StudyId>> {
    let mut query = db.prepare_cached("SELECT id FROM studies WHERE id > ? ORDER BY id LIMIT ?")?;
    Ok(query.query_map(params![last, count], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn signed_ids(db: &Connection) -> Result<Vec<StudyId>> {
    let mut query = db.prepare("SELECT id FROM studies WHERE status = 'signed'")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn revision(db: &Connection, study: StudyId, number: u32) -> Result<Revision> {
    let mut query =
        db.prepare_cached("SELECT content FROM revisions WHERE study = ? AND number = ?")?;
    Ok(query.query_row(params![study, number], |row| row.get::<_, Json<_>>(0))?.0)
}

/// The signed report and its addenda, in order, up to this revision. Empty if it is not signed.
pub fn signed_revisions(db: &Connection, study: StudyId, number: u32) -> Result<Vec<Revision>> {
    let (mut signed, mut next) = (Vec::new(), Some(number).filter(|&number| number > 0));
    while let Some(number) = next {
        let one = revision(db, study, number)?;
        next = one.addendum.as_ref().map(|addendum| addendum.amends);
        signed.extend(Some(one).filter(|one| one.signer.is_some()));
    }
    signed.reverse();
    Ok(signed)
}

pub fn flagged(db: &Connection) -> Result<i64> {
    Ok(db.query_row("SELECT count(*) FROM (SELECT id FROM studies WHERE (conflict OR late_images) AND dismissed IS NULL AND NOT silent
         UNION SELECT id FROM doubts JOIN studies ON id = study WHERE dismissed IS NULL AND NOT silent
         UNION SELECT study FROM images WHERE damaged AND NOT replaced)", [], |row| {
        row.get(0)
    })?)
}

/// Those of the last few unsigned studies to get an image whose draft names a flaw in it.
pub fn flawed_since(db: &Connection, since: Moment) -> Result<BTreeSet<StudyId>> {
    let mut query = db.prepare_cached(
"SELECT id FROM studies WHERE status = 'drafted' AND last_received >= ? AND dismissed IS NULL AND NOT silent
         ORDER BY last_received DESC LIMIT 3")?;
    let mut flawed = BTreeSet::new();
    for id in query.query_map([since], |row| row.get(0))? {
        let study = get(db, id?)?;
        let draft = study.latest.as_ref().and_then(Revision::draft);
        flawed.extend(draft.filter(|draft| !draft.quality.is_empty()).map(|_| study.id));
    }
    Ok(flawed)
}

pub fn counts(db: &Connection) -> Result<BTreeMap<StudyStatus, i64>> {
    let mut query = db.prepare_cached("SELECT status, count(*) FROM studies GROUP BY status")?;
    Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// The study that has waited longest for the drafter. Nothing is put off by more than `horizon`
/// milliseconds, so a later time only means that the clock has been set back. A time below
/// zero waits for all others.
pub fn next_due(db: &Connection, horizon: i64) -> Result<Option<StudyId>> {
    let mut query = db.prepare_cached(
        "SELECT coalesce((SELECT id FROM studies WHERE due > ?1 + ?2),
                         (SELECT id FROM studies WHERE due BETWEEN 0 AND ?1 ORDER BY due),
                         (SELECT id FROM studies WHERE due < 0 ORDER BY due))",
    )?;
    Ok(query.query_row([clock::now(), horizon], |row| row.get(0))?)
}

/// For the studies that come from now on.
pub fn set_silent(db: &Connection, is_silent: bool) -> Result<()> {
    db.execute("UPDATE node SET silent = ?", [is_silent])?;
    Ok(())
}

pub fn put_off(db: &Connection, study: StudyId, until: Moment) -> Result<()> {
    db.execute("UPDATE studies SET due = ? WHERE id = ? AND due IS NOT NULL", (until, study))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use plainfilm_models::anatomy::Flaw;
    use plainfilm_models::draft::{Draft, Outcome, Record};
    use plainfilm_models::findings::Edits;
    use plainfilm_models::graphs::Runtime;

    use super::*;
    use crate::model::{self, NO_PARTS};
    use crate::store::{Store, history};

    #[test]
    fn a_study_is_flawed_while_it_is_recent_and_its_latest_draft_says_so() {
        let folder = tempfile::tempdir().unwrap();
        let (store, study) = (Store::open(folder.path()).unwrap(), StudyId(1));
        let model = model::open(None, Runtime::F32, NO_PARTS).unwrap();
        let draft = model.describe(&Edits::default()).unwrap();
        let flawed_after = |quality: &[Flaw], since| {
            let outcome = Outcome::Drafted(Draft { quality: quality.to_vec(), ..draft.clone() });
            let record = Record::bare("", outcome);
            let revise = |db: &Connection| {
                db.execute(
                    "INSERT OR IGNORE INTO studies (id, study_uid, identity, first_received, last_received)
                     VALUES (1, '', '{}', 5, 5)",
                    [],
                )?;
                history::add_revision(
                    db,
                    &get(db, study)?,
                    Revision::new(record, Vec::new()),
                    Author::Model,
                )?;
                flawed_since(db, since)
            };
            store.write(revise).unwrap().contains(&study)
        };
        assert!(flawed_after(&[Flaw::ApexCutOff], 5));
        assert!(!flawed_after(&[Flaw::ApexCutOff], 6) && !flawed_after(&[], 5));
    }
}
