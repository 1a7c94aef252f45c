//! Studies and their revisions. A revision is only ever added, and none follows a signed one.

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::State;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::identity::Identity;
use super::{Json, audit};
use crate::clock::{self, Moment};
use crate::record::Record;

pub struct Study {
    pub id: i64,
    pub identity: Identity,
    pub first_received: Moment,
    pub last_received: Moment,
    pub conflict: bool,
    pub late_images: u32,
    /// It has images that its revision does not cover yet.
    pub is_due: bool,
    pub latest: Option<Revision>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    /// From 1.
    pub number: u32,
    pub created: Moment,
    pub record: Record,
    /// All that people have set so far, as they type it.
    pub edits: Vec<String>,
    pub images: Vec<i64>,
    pub signer: Option<String>,
}

/// Who made a revision.
pub enum Author<'a> {
    Model,
    Editor(&'a str),
    Signer(&'a str),
}

impl Revision {
    pub fn status(&self) -> &'static str {
        if self.signer.is_some() { "signed" } else { self.record.outcome.status() }
    }
}

impl Study {
    pub fn revision_number(&self) -> u32 {
        self.latest.as_ref().map_or(0, |revision| revision.number)
    }

    /// Warnings for whoever reads it.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let flags = [
            self.conflict.then_some(
                "Another patient's images have this study's UID. Its drafts are held back.",
            ),
            (self.late_images > 0)
                .then_some("An image came after the report was signed, and is not in it."),
        ];
        flags.into_iter().flatten()
    }

    /// The draft that a person has looked at, if it is still the study's latest.
    pub fn open_revision(&self, seen: Option<u32>) -> Result<&Revision> {
        let latest = self.latest.as_ref().filter(|_| !self.is_due);
        let latest = latest.context("it has an image that is not drafted yet")?;
        ensure!(latest.signer.is_none(), "it is signed, and a signed report never changes");
        ensure!(
            seen.is_none_or(|seen| seen == latest.number),
            "it is now at revision {}",
            latest.number
        );
        Ok(latest)
    }
}

pub fn get(db: &Connection, id: i64) -> Result<Study> {
    let mut query = db.prepare_cached(
        "SELECT identity, first_received, last_received, conflict, late_images, due IS NOT NULL, content
         FROM studies LEFT JOIN revisions ON study = id AND number = revision WHERE id = ?",
    )?;
    let study = query.query_row([id], |row| {
        Ok(Study {
            id,
            identity: row.get::<_, Json<_>>(0)?.0,
            first_received: row.get(1)?,
            last_received: row.get(2)?,
            conflict: row.get(3)?,
            late_images: row.get(4)?,
            is_due: row.get(5)?,
            latest: row.get::<_, Option<Json<_>>>(6)?.map(|revision| revision.0),
        })
    });
    study.optional()?.context("there is no such study")
}

pub fn ids_after(db: &Connection, last: i64, count: u32) -> Result<Vec<i64>> {
    let mut query = db.prepare_cached("SELECT id FROM studies WHERE id > ? ORDER BY id LIMIT ?")?;
    Ok(query.query_map(params![last, count], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn revision(db: &Connection, study: i64, number: u32) -> Result<Revision> {
    let mut query =
        db.prepare_cached("SELECT content FROM revisions WHERE study = ? AND number = ?")?;
    Ok(query.query_row(params![study, number], |row| row.get::<_, Json<_>>(0))?.0)
}

/// The last revision before this one that a destination has had.
pub fn predecessor(db: &Connection, study: i64, number: u32) -> Result<Option<Revision>> {
    let mut query = db.prepare_cached(
        "SELECT max(number) FROM revisions WHERE study = ? AND number < ? AND delivered",
    )?;
    let earlier: Option<u32> = query.query_row(params![study, number], |row| row.get(0))?;
    earlier.map(|earlier| revision(db, study, earlier)).transpose()
}

pub fn flagged(db: &Connection) -> Result<i64> {
    Ok(db.query_row("SELECT count(*) FROM studies WHERE conflict OR late_images", [], |row| {
        row.get(0)
    })?)
}

pub fn counts(db: &Connection) -> Result<Vec<(String, i64)>> {
    let mut query = db.prepare_cached("SELECT status, count(*) FROM studies GROUP BY status")?;
    Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// The study that has waited longest for the drafter. Nothing is put off by more than `horizon`
/// milliseconds, so a later time only means that the clock has been set back.
pub fn next_due(db: &Connection, horizon: i64) -> Result<Option<i64>> {
    let mut query = db.prepare_cached(
        "SELECT coalesce((SELECT id FROM studies WHERE due > ?1 + ?2),
                         (SELECT id FROM studies WHERE due <= ?1 ORDER BY due))",
    )?;
    Ok(query.query_row([clock::now(), horizon], |row| row.get(0))?)
}

pub fn put_off(db: &Connection, study: i64, until: Moment) -> Result<()> {
    db.execute("UPDATE studies SET due = ? WHERE id = ? AND due IS NOT NULL", [until, study])?;
    Ok(())
}

/// `study` must have been read in this transaction.
pub fn add_revision(
    db: &Connection,
    study: &Study,
    (record, edits, images): (Record, Vec<String>, Vec<i64>),
    author: Author,
) -> Result<()> {
    let is_signed = study.latest.as_ref().is_some_and(|latest| latest.signer.is_some());
    ensure!(!is_signed, "it is signed, and a signed report never changes");
    let (event, person) = match author {
        Author::Model => (record.outcome.status(), None),
        Author::Editor(name) => ("edited", Some(name)),
        Author::Signer(name) => ("signed", Some(name)),
    };
    let revision = Revision {
        number: study.revision_number() + 1,
        created: clock::now(),
        signer: person.filter(|_| matches!(author, Author::Signer(_))).map(Into::into),

        record,
        edits,
        images,
    };
    db.prepare_cached("INSERT INTO revisions (study, number, content) VALUES (?, ?, ?)")?
        .execute(params![study.id, revision.number, Json(&revision)])?;
    db.prepare_cached(
        "UPDATE studies SET revision = ?, status = ?, due = NULL, unsent = 1, given_up = 0 WHERE id = ?",
    )?
    .execute(params![revision.number, revision.status(), study.id])?;
    // An older draft must not arrive after this.
    db.prepare_cached("DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL")?
        .execute([study.id])?;
    let detail = json!({"revision": revision.number, "model": revision.record.model, "by": person});
    audit::log(db, Some(study.id), event, detail)
}

/// Signs exactly the revision that the signer has seen.
pub fn sign(
    db: &Connection,
    study: i64,
    seen: u32,
    signer: &str,
    despite_conflict: bool,
) -> Result<()> {
    let study = get(db, study)?;
    ensure!(
        despite_conflict || !study.conflict,
        "another patient's images have its UID; check whose these are, then sign with --despite-conflict"
    );
    let Revision { record, edits, images, .. } = study.open_revision(Some(seen))?.clone();
    let draft = record
        .outcome
        .draft()
        .ok()
        .context("it was not analysed, so there is no report to sign")?;
    let undecided: Vec<&str> =
        draft.in_state(State::Undecided).map(|entry| entry.id.as_str()).collect();
    ensure!(undecided.is_empty(), "these findings are undecided: {}", undecided.join(", "));
    add_revision(db, &study, (record, edits, images), Author::Signer(signer))
}
