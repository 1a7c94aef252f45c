//! What was sent to the node and not taken, so that somebody can see it.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde_json::json;

use super::audit;
use super::studies::Person;
use crate::clock;

/// Of the different pairs of a source and a cause, only the latest are kept.
const KEPT: u32 = 100;

#[derive(Serialize, ts_rs::TS)]
pub struct RefusalView {
    id: i64,
    at: String,
    source: String,
    cause: String,
    count: i64,
}

/// Neither text may hold patient data.
pub fn record(db: &Connection, source: &str, cause: &str) -> Result<()> {
    db.execute(
        "INSERT INTO refusals (at, source, cause) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET at = ?1, count = count + 1",
        (clock::now(), source, cause),
    )?;
    db.execute(
        "DELETE FROM refusals WHERE id NOT IN (SELECT id FROM refusals ORDER BY at DESC LIMIT ?)",
        [KEPT],
    )?;
    Ok(())
}

/// Latest first.
pub fn all(db: &Connection) -> Result<Vec<RefusalView>> {
    let mut query =
        db.prepare("SELECT id, at, source, cause, count FROM refusals ORDER BY at DESC")?;
    let refusals = query.query_map([], |row| {
        let (id, at, source, cause, count) = row.try_into()?;
        Ok(RefusalView { id, at: clock::rfc3339(at), source, cause, count })
    })?;
    Ok(refusals.collect::<Result<_, _>>()?)
}

/// It stays if there has been another since the person saw `count` of them.
pub fn clear(db: &Connection, id: i64, count: i64, person: Person) -> Result<()> {
    let clear = "DELETE FROM refusals WHERE id = ? AND count = ? RETURNING source, cause";
    let cleared = db.query_row(clear, [id, count], |row| <(String, String)>::try_from(row));
    let Some((source, cause)) = cleared.optional()? else { return Ok(()) };
    let detail = json!({"from": source, "cause": cause, "count": count, "user": person.user});
    audit::log(db, None, "refusal cleared", detail)
}
