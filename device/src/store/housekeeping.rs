//! Putting an unsigned study right: dismissing it, giving it its patient, or joining it with another.

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Deserialize;
use serde_json::json;

use super::identity::Identity;
use super::studies::{self, Author, Person, Refused, Study};
use super::{ImageId, Json, StudyId, audit, history, images, worklist};
use crate::clock;

/// As the audit trail has it.
#[derive(Deserialize)]
struct Join {
    into: StudyId,
    images: Vec<ImageId>,
}

/// The study, if it is still listed and as the person saw it.
fn as_seen(db: &Connection, study: StudyId, revision: Option<u32>) -> Result<Study> {
    let study = studies::get(db, study)?;
    study.open_revision(revision)?;
    ensure!(study.dismissed.is_none(), Refused::Invalid("it is dismissed".into()));
    Ok(study)
}

fn set_dismissal(db: &Connection, study: StudyId, reason: Option<&str>) -> Result<()> {
    db.execute("UPDATE studies SET dismissed = ? WHERE id = ?", params![reason, study])?;
    db.execute("DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL", [study])?;
    worklist::refresh(db, study).map(drop)
}

/// The reason is typed, and so stays out of the audit trail.
pub fn dismiss(
    db: &Connection,
    (study, revision): (StudyId, u32),
    reason: &str,
    person: Person,
) -> Result<()> {
    as_seen(db, study, Some(revision))?;
    set_dismissal(db, study, Some(reason))?;
    audit::log(db, Some(study), "dismissed", json!({"revision": revision, "user": person.user}))
}

/// A study that was joined with another gets its images back.
pub fn restore(db: &Connection, study: StudyId, person: Person) -> Result<()> {
    let is_dismissed = studies::get(db, study)?.dismissed.is_some();
    ensure!(is_dismissed, Refused::Invalid("it is not dismissed".into()));
    if let Some(Join { into, images }) = last_join(db, study)? {
        let is_there = images::ids(db, into).map(|all| images.iter().all(|it| all.contains(it)))?;
        ensure!(
            is_there && !studies::get(db, into)?.is_signed(),
            Refused::Invalid(format!("its images were reported or moved on with study {into}"))
        );
        move_images(db, &images, into, study)?;
        draft_again(db, into)?;
        draft_again(db, study)?;
    }
    let is_empty = images::ids(db, study)?.is_empty();
    ensure!(!is_empty, Refused::Invalid("it has no images any more".into()));
    set_dismissal(db, study, None)?;
    audit::log(db, Some(study), "restored", json!({"user": person.user}))
}

/// It makes a new revision, so that nobody signs for a patient whom they have not seen named.
pub fn identify(
    db: &Connection,
    (study, revision): (StudyId, u32),
    identity: impl FnOnce(&Identity) -> Identity,
    person: Person,
) -> Result<()> {
    let old = as_seen(db, study, Some(revision))?;
    let identity = Json(identity(&old.identity));
    db.execute("UPDATE studies SET identity = ? WHERE id = ?", params![identity, study])?;
    let content = old.open_revision(None)?.clone();
    history::add_revision(db, &old, content, Author::Editor(person))?;
    audit::log(db, Some(study), "patient set", json!({"user": person.user}))
}

/// Its images move into the other study, and it stays behind, dismissed.
pub fn join(
    db: &Connection,
    (study, revision): (StudyId, u32),
    into: StudyId,
    person: Person,
) -> Result<()> {
    ensure!(study != into, Refused::Invalid("a study cannot be joined with itself".into()));
    as_seen(db, study, Some(revision))?;
    as_seen(db, into, None).map_err(|cause| match cause.downcast::<Refused>() {
        Ok(refused) => Refused::Invalid(format!("study {into}: {refused}")).into(),
        Err(fault) => fault,
    })?;
    let images = images::ids(db, study)?;
    move_images(db, &images, study, into)?;
    draft_again(db, into)?;
    set_dismissal(db, study, Some(&format!("Joined with study #{into}")))?;
    let user = person.user;
    audit::log(db, Some(study), "joined", json!({"into": into, "images": images, "user": user}))?;
    audit::log(db, Some(into), "gained images", json!({"from": study, "user": user}))
}

/// If that is why it has no images.
fn last_join(db: &Connection, study: StudyId) -> Result<Option<Join>> {
    if !images::ids(db, study)?.is_empty() {
        return Ok(None);
    }
    let query = "SELECT detail FROM audit WHERE study = ? AND event = 'joined' ORDER BY id DESC";
    Ok(db.query_row(query, [study], |row| row.get::<_, Json<_>>(0)).optional()?.map(|it| it.0))
}

fn move_images(db: &Connection, images: &[ImageId], from: StudyId, to: StudyId) -> Result<()> {
    for image in images {
        db.execute(
            "UPDATE images SET study = ?1, unseen = 1, study_uid = nullif(
                 coalesce(study_uid, (SELECT study_uid FROM studies WHERE id = ?2)),
                 (SELECT study_uid FROM studies WHERE id = ?1))
             WHERE id = ?3",
            params![to, from, image],
        )?;
    }
    Ok(())
}

fn draft_again(db: &Connection, study: StudyId) -> Result<()> {
    db.execute("UPDATE studies SET due = ? WHERE id = ?", params![clock::now(), study])?;
    worklist::refresh(db, study).map(drop)
}
