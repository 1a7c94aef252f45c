//! The two ways back from a signature. Both leave the study unsigned, with its reader's work.

use anyhow::{Result, ensure};
use rusqlite::Connection;
use serde_json::json;

use super::copies::Likeness;
use super::doubts::{self, DoubtKind};
use super::ownership;
use super::revision::Revision;
use super::studies::{self, Person, Refused, Study};
use super::work::Work;
use super::{ImageId, Store, StudyId, audit, handover, history, images, withdrawals};
use crate::clock::{self, Moment};

/// The report that has just been signed does not leave before then.
pub fn hold_until(db: &Connection, study: StudyId, moment: Moment) -> Result<()> {
    db.execute("UPDATE studies SET leaves_at = ? WHERE id = ?", (moment, study))?;
    Ok(())
}

fn signed_as_seen(db: &Connection, study: StudyId, revision: Option<u32>) -> Result<Study> {
    let study = studies::get(db, study)?;
    ensure!(study.is_signed(), Refused::Invalid("it has no signed report".into()));
    let latest = study.revision_number();
    ensure!(revision.is_none_or(|seen| seen == latest), Refused::Stale(latest));
    Ok(study)
}

impl Store {
    /// Before the report has left, so that nobody has to be told.
    pub fn take_back(
        &self,
        db: &Connection,
        (study, revision): (StudyId, u32),
        person: Person,
    ) -> Result<()> {
        let study = signed_as_seen(db, study, Some(revision))?;
        let signed = studies::signed_revisions(db, study.id, revision)?;
        let is_own = matches!(&signed[..], [only] if only.signer.as_deref() == Some(person.name));
        let cause = "only its signer can take a report back, and only without an addendum";
        ensure!(is_own, Refused::Invalid(cause.into()));
        let cause = "it is too late to take the report back; withdraw it instead";
        ensure!(
            study.leaves_at.is_some_and(|at| clock::now() < at),
            Refused::Invalid(cause.into())
        );
        audit::log(
            db,
            Some(study.id),
            "taken back",
            json!({"revision": revision, "user": person.user}),
        )?;
        self.unsign(db, &study, true, person)
    }

    /// Every destination that may have the report is told.
    pub fn withdraw(
        &self,
        db: &Connection,
        (study, revision): (StudyId, Option<u32>),
        reason: &str,
        person: Person,
    ) -> Result<()> {
        let study = signed_as_seen(db, study, revision)?;
        withdrawals::withdraw(db, &study, reason, Some(person))?;
        self.unsign(db, &study, false, person)?;
        if !images::ids(db, study.id)?.is_empty() {
            let words = "Its signed report was withdrawn. Give it the right patient, dismiss it, or sign it again.";
            doubts::raise(db, study.id, DoubtKind::Withdrawn, words, None)?;
        }
        ownership::settle(db, study.id)
    }

    /// All that the signature kept from taking effect now does.
    fn unsign(
        &self,
        db: &Connection,
        study: &Study,
        keeps_critical: bool,
        person: Person,
    ) -> Result<()> {
        let Some(signed) = &study.latest else { return Ok(()) };
        let mut open = Revision { signer: None, addendum: None, critical: None, ..signed.clone() };
        if keeps_critical {
            // What its signer said of a critical result is part of their work.
            let (critical, told) = (signed.critical.as_ref().map(|_| true), signed.told().cloned());
            open.actions.begin_from(Work { critical, told, ..signed.actions.work() });
        }
        history::reopen(db, study, open, person)?;
        doubts::clear(db, study.id, &[DoubtKind::LostImage, DoubtKind::Restored])?;

        let mut corrections = db.prepare(
            "SELECT corrects, id FROM images WHERE study = ? AND NOT replaced AND corrects IS NOT NULL ORDER BY id",
        )?;
        let corrections =
            corrections.query_map([study.id], |row| <(ImageId, ImageId)>::try_from(row))?;
        for (old, new) in corrections.collect::<Result<Vec<_>, _>>()? {
            let now = studies::get(db, study.id)?;
            self.replace(db, &now, [old, new], Likeness::Reoriented)?;
            if let Some(header) = self.header(new) {
                self.follow_header(db, &now, [old, new], (&header, &self.image_file(new)))?;
            }
        }
        let left = images::ids(db, study.id)?;
        if study.doubts.iter().any(|doubt| doubt.kind == DoubtKind::LostImage) {
            handover::ask_again(db, study.id)?;
        }
        if left.is_empty() {
            let reason = "Its report was withdrawn, and it has no image left";
            db.execute("UPDATE studies SET dismissed = ? WHERE id = ?", (reason, study.id))?;
        }
        if left != signed.images || study.late_images > 0 {
            ownership::draft_again(db, study.id)?;
        }
        ownership::settle(db, study.id)
    }
}
