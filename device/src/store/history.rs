//! Adding to a study's history. A revision is only ever added, and only addenda follow a signed one.

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};
use serde_json::json;

use super::revision::Revision;
use super::studies::{Author, Person, Refused, Study};
use super::{Json, audit, trusted_time, worklist};
use crate::clock;

/// `study` must have been read in this transaction.
pub fn add_revision(
    db: &Connection,
    study: &Study,
    content: Revision,
    author: Author,
) -> Result<()> {
    let is_addendum = content.addendum.is_some();
    ensure!(study.is_signed() == is_addendum, Refused::Signed);
    trusted_time::note_change(db, study.id)?;
    let (event, editor, signer) = match author {
        Author::Model => (content.status().word(), None, None),
        Author::Editor(person) => ("edited", Some(person), None),
        Author::Signer(person) => {
            (if is_addendum { "addendum" } else { "signed" }, None, Some(person))
        }
    };
    let revision = Revision {
        number: study.revision_number() + 1,
        created: clock::now(),
        editor: editor.map(|person| person.name.to_owned()),
        signer: signer.map(|person| person.name.to_owned()),
        ..content
    };
    db.prepare_cached("INSERT INTO revisions (study, number, content) VALUES (?, ?, ?)")?
        .execute(params![study.id, revision.number, Json(&revision)])?;
    if is_addendum {
        db.execute(
            "UPDATE studies SET revision = ?, unsent = unsent + 1, amendment = NULL, late_images = 0, late_corrections = 0 WHERE id = ?",
            params![revision.number, study.id],
        )?;
    } else {
        db.prepare_cached(
            "UPDATE studies SET revision = ?, status = ?, due = NULL, unsent = 1, given_up = 0,
             last_edited = coalesce(?, last_edited) WHERE id = ?",
        )?
        .execute(params![
            revision.number,
            revision.status(),
            editor.map(|_| revision.created),
            study.id
        ])?;
        // An older draft must not arrive after this.
        db.prepare_cached("DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL")?
            .execute([study.id])?;
    }
    worklist::refresh(db, study.id)?;
    let person = editor.or(signer);
    let detail = json!({
        "revision": revision.number, "model": revision.record.model,
        "by": person.map(|person| person.name), "user": person.and_then(|person| person.user),
    });
    audit::log(db, Some(study.id), event, detail)
}

/// Keeps a signed report's reopened form, until that is signed as an addendum.
pub fn amend(db: &Connection, study: &Study, amendment: &Revision, editor: Person) -> Result<()> {
    db.execute("UPDATE studies SET amendment = ? WHERE id = ?", (Json(amendment), study.id))?;
    let detail = json!({
        "revision": amendment.number, "change": amendment.actions.count, "by": editor.name, "user": editor.user,
    });
    audit::log(db, Some(study.id), "amended", detail)
}
