//! The audit trail. It holds no patient data.

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::Json;
use crate::clock;

pub fn log(db: &Connection, study: Option<i64>, event: &str, detail: Value) -> Result<()> {
    db.prepare_cached("INSERT INTO audit (at, study, event, detail) VALUES (?, ?, ?, ?)")?
        .execute(params![clock::now(), study, event, Json(detail)])?;
    Ok(())
}

/// Oldest first, each with its number.
pub fn after(db: &Connection, last: i64, count: u32) -> Result<Vec<(i64, Value)>> {
    let mut query = db.prepare(
        "SELECT id, at, study, event, detail FROM audit WHERE id > ? ORDER BY id LIMIT ?",
    )?;
    let entries = query.query_map(params![last, count], |row| {
        let (study, event, Json(detail)): (Option<i64>, String, Json<Value>) = (row.get(2)?, row.get(3)?, row.get(4)?);
        Ok((row.get(0)?, json!({"at": clock::rfc3339(row.get(1)?), "study": study, "event": event, "detail": detail})))
    })?;
    Ok(entries.collect::<Result<_, _>>()?)
}
