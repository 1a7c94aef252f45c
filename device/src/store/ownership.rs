//! Whose each image is. A study is the images of one patient, and [`assign`] is the one way in which
//! an image comes to be another's, whether a corrected header says so or a person.

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::reading::Refusal;
use rusqlite::{Connection, params};
use serde_json::json;

use super::doubts::{self, DoubtKind};
use super::identity::Identity;
use super::studies::{self, Study};
use super::work::Act;
use super::{
    ImageId, Json, StudyId, audit, handover, images, queue, trusted_time, twins, withdrawals,
    worklist,
};
use crate::clock;

/// The bit of an image's `vouched` that a join sets, and that undoing it clears. Giving a patient sets 1.
pub(super) const BY_JOIN: u8 = 2;

/// Who says so. A person's word outranks any header that comes later.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Header,
    Person,
}

pub enum Owner<'a> {
    /// Under this identity's Study Instance UID.
    Patient(&'a Identity),
    Study(StudyId),
}

/// Why images have left a study.
pub(super) enum Loss<'a> {
    Moved(StudyId),
    /// For this reason.
    Rejected(&'a str),
}

/// The studies into which a person has moved an image with this UID, and then those that have it.
pub(super) fn under_uid(db: &Connection, study_uid: &str) -> Result<Vec<Study>> {
    let mut query = db.prepare_cached(
        "SELECT id FROM (SELECT study AS id, 0 AS rank FROM images WHERE study_uid = ?1 AND NOT replaced
                         UNION ALL SELECT id, 1 + (dismissed IS NOT NULL) FROM studies WHERE study_uid = ?1)
         GROUP BY id ORDER BY min(rank), id",
    )?;
    let ids = query.query_map([study_uid], |row| row.get(0))?;
    ids.map(|id| studies::get(db, id?)).collect()
}

/// The study that an image with this identity belongs in, if there is one.
pub(super) fn fitting(db: &Connection, identity: &Identity) -> Result<Option<Study>> {
    Ok(under_uid(db, identity.study_uid())?.into_iter().find(|it| it.identity.fits(identity)))
}

pub(super) fn new_study(db: &Connection, identity: &Identity) -> Result<Study> {
    let id = db
        .prepare_cached(
            "INSERT INTO studies (study_uid, identity, first_received, last_received, silent)
             VALUES (?1, ?2, ?3, ?3, (SELECT silent FROM node))",
        )?
        .insert(params![identity.study_uid(), Json(identity), clock::now()])?;
    studies::get(db, StudyId(id))
}

/// These images of `from` are this owner's. Gives the study that they are then in.
pub(super) fn assign(
    db: &Connection,
    from: &Study,
    moved: &[ImageId],
    owner: Owner,
    word: Word,
) -> Result<StudyId> {
    let is_whole = !from.is_signed() && images::ids(db, from.id)? == moved;
    let joins = word == Word::Person && matches!(owner, Owner::Study(_));
    for image in moved {
        db.execute(
            "UPDATE images SET vouched = iif(?1, vouched | ?2, ?3) WHERE id = ?4",
            (joins, BY_JOIN, word == Word::Person, image),
        )?;
    }
    let to = match owner {
        Owner::Study(id) => studies::get(db, id)?,
        Owner::Patient(identity) => {
            let mut others = under_uid(db, identity.study_uid())?.into_iter();
            let is_home = |it: &Study| {
                it.id != from.id
                    && it.identity.fits(identity)
                    && !(is_whole
                        && it.dismissed.as_deref().is_some_and(|why| why != studies::SILENT))
            };
            match others.find(is_home) {
                Some(other) => other,
                None if is_whole && from.identity.study_uid() == identity.study_uid() => {
                    if !from.identity.fits(identity) {
                        // Undoing a join must not hand them back to the patient whom they had.
                        db.execute("UPDATE images SET origin = NULL WHERE study = ?", [from.id])?;
                        handover::add(db, from.id, Act::OtherPatient)?;
                    }
                    doubts::clear(db, from.id, &[DoubtKind::Disputed, DoubtKind::Withdrawn])?;
                    return set_identity(db, from, identity).map(|()| from.id);
                }
                None => new_study(db, identity)?,
            }
        }
    };
    let is_join = is_whole && word == Word::Person;
    gain(db, &to, moved.len())?;
    if is_whole && !to.is_signed() {
        handover::carry(db, from, &to)?;
    }
    move_images(db, moved, from, to.id, is_join)?;
    if queue::is_untracked(db, from.id)? {
        db.execute("UPDATE studies SET untracked = 1 WHERE id = ?", [to.id])?;
    }
    if !to.is_signed() {
        let brought = if let Owner::Patient(identity) = owner { identity } else { &from.identity };
        let joined = to.identity.joined_with(brought);
        set_identity(db, &to, &joined)?;
        if is_join {
            let lent = Json([&to.identity, &joined]);
            db.execute("UPDATE studies SET lent = ? WHERE id = ?", (lent, from.id))?;
        }
    }
    if is_join {
        db.execute("UPDATE studies SET joined_into = ? WHERE id = ?", (to.id, from.id))?;
    }
    lose(db, from, Loss::Moved(to.id))?;
    settle(db, to.id).map(|()| to.id)
}

/// An unsigned study's earlier copies go along, so that their headers stay known as corrected.
pub(super) fn move_images(
    db: &Connection,
    moved: &[ImageId],
    from: &Study,
    to: StudyId,
    is_join: bool,
) -> Result<()> {
    let mut update = db.prepare_cached(
        "UPDATE images SET study = ?1, unseen = max(unseen, 1), corrects = NULL,
             origin = CASE WHEN ?5 THEN coalesce(origin, ?2) END,
             study_uid = nullif(coalesce(study_uid, (SELECT study_uid FROM studies WHERE id = ?2)),
                                (SELECT study_uid FROM studies WHERE id = ?1))
         WHERE id = ?3 OR ?4 AND study = ?2 AND replaced AND sop_uid = (SELECT sop_uid FROM images WHERE id = ?3)",
    )?;
    for image in moved {
        update.execute(params![to, from.id, image, !from.is_signed(), is_join])?;
    }
    Ok(())
}

/// When `count` images come into the study, which is as it was before.
pub(super) fn gain(db: &Connection, study: &Study, count: usize) -> Result<()> {
    db.prepare_cached(
        "UPDATE studies SET last_received = ?1, dismissed = NULL, joined_into = NULL,
             late_images = late_images + ?3 * (status = 'signed'),
             due = CASE WHEN status != 'signed' THEN iif(due >= 0, min(due, ?1), ?1) END WHERE id = ?2",
    )?
    .execute((clock::now(), study.id, count as i64))?;
    if study.joined_into.is_some() {
        handover::ask_again(db, study.id)?;
    }
    trusted_time::note_change(db, study.id)
}

/// After images have left the study, which is as it was before. A signed report stays as it is,
/// until a person withdraws it.
pub(super) fn lose(db: &Connection, study: &Study, loss: Loss) -> Result<()> {
    let what = match loss {
        Loss::Moved(to) => format!("was corrected, and is now in study {to}"),
        Loss::Rejected(reason) => format!("was rejected by the X-ray unit, {reason}"),
    };
    if study.is_signed() {
        let words = format!(
            "An image {what}. The report was signed before that: withdraw it, or say that it stands."
        );
        doubts::raise(db, study.id, DoubtKind::LostImage, &words, None)?;
        return settle(db, study.id);
    }
    let reason = match loss {
        Loss::Moved(_) => "An image has been moved to another study or patient.",
        Loss::Rejected(_) => "The X-ray unit has rejected an image.",
    };
    withdrawals::withdraw(db, study, reason, None)?;
    let joined_into = studies::get(db, study.id)?.joined_into;
    if joined_into.is_none() {
        handover::ask_again(db, study.id)?;
    }
    if images::ids(db, study.id)?.is_empty() {
        let why = joined_into
            .map_or(format!("Its image {what}"), |to| format!("Joined with study #{to}"));
        // A join can be undone, so the draft stays as it was.
        let due = (joined_into.is_none() && study.latest.is_some()).then_some(0);
        db.execute("UPDATE studies SET dismissed = ?, due = ? WHERE id = ?", (why, due, study.id))?;
        db.execute("DELETE FROM doubts WHERE study = ?", [study.id])?;
    } else {
        draft_again(db, study.id)?;
    }
    if let Loss::Rejected(_) = loss {
        let words = format!("An image {what}, and is no longer in this study.");
        doubts::raise(db, study.id, DoubtKind::Rejected, &words, None)?;
    }
    settle(db, study.id)
}

/// Of an unsigned study, which is as it was before.
pub(super) fn set_identity(db: &Connection, study: &Study, identity: &Identity) -> Result<()> {
    if study.identity == *identity {
        return Ok(());
    }
    db.prepare_cached("UPDATE studies SET identity = ? WHERE id = ?")?
        .execute((Json(identity), study.id))?;
    if study.identity.address() == identity.address() && study.identity.fits(identity) {
        return Ok(());
    }
    withdrawals::withdraw(db, study, "The patient or the order has been corrected.", None)?;
    db.execute("DELETE FROM prior_searches WHERE study = ?", [study.id])?;
    settle(db, study.id)
}

/// Each image's own header decides whether it is a child's, but a person can say so of them all.
pub(super) fn heed_age(db: &Connection, study: StudyId) -> Result<()> {
    let Study { identity, first_received, .. } = studies::get(db, study)?;
    let taken =
        identity.date(tags::STUDY_DATE).unwrap_or(clock::local(first_received).date_naive());
    let is_child = identity.is_child_on(taken);
    let changed = db
        .prepare_cached(
            "UPDATE images SET excluded = CASE WHEN ?3 THEN ?2 END
             WHERE study = ?1 AND NOT replaced AND excluded IS CASE WHEN ?3 THEN NULL ELSE ?2 END
               AND (NOT ?3 OR EXISTS (SELECT 1 FROM images WHERE study = ?1 AND vouched))",
        )?
        .execute((study, Refusal::Child.to_string(), is_child))?;
    if changed > 0 {
        let stale = "DELETE FROM analyses WHERE image IN (SELECT id FROM images WHERE study = ? AND NOT replaced)";
        db.execute(stale, [study])?;
        draft_again(db, study)?;
    }
    Ok(())
}

pub(super) fn draft_again(db: &Connection, study: StudyId) -> Result<()> {
    let again = "UPDATE studies SET due = ?1 WHERE id = ?2 AND status != 'signed'";
    db.execute(again, (clock::now(), study))?;
    worklist::refresh(db, study).map(drop)
}

/// Raises or clears the flags that depend on who else has the study's UID or its pictures.
pub(super) fn settle(db: &Connection, study: StudyId) -> Result<()> {
    let all = under_uid(db, studies::get(db, study)?.identity.study_uid())?;
    for one in &all {
        let is_rival = |other: &Study| other.counts() && !other.identity.fits(&one.identity);
        let conflict = one.counts() && all.iter().any(is_rival);
        if conflict == one.conflict {
            continue;
        }
        db.execute("UPDATE studies SET conflict = ? WHERE id = ?", (conflict, one.id))?;
        if conflict {
            audit::log(db, Some(one.id), "patient conflict", json!({}))?;
        }
        match (one.is_signed(), conflict) {
            (true, _) => {}
            (false, true) => queue::cancel(db, one.id)?,
            (false, false) => queue::offer_draft(db, one.id)?,
        }
        worklist::refresh(db, one.id)?;
    }
    twins::settle(db, study)?;
    worklist::refresh(db, study).map(drop)
}
