//! The audit trail. It holds no patient data.

use anyhow::Result;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde_json::Value;

use super::{Json, StudyId};
use crate::clock;

#[derive(Serialize)]
pub struct AuditEntry {
    #[serde(skip)]
    pub id: i64,
    pub at: String,
    pub study: Option<StudyId>,
    pub event: String,
    pub detail: Value,
}

pub fn log(db: &Connection, study: Option<StudyId>, event: &str, detail: Value) -> Result<()> {
    db.prepare_cached("INSERT INTO audit (at, study, event, detail) VALUES (?, ?, ?, ?)")?
        .execute(params![clock::now(), study, event, Json(detail)])?;
    Ok(())
}

/// The number of the last entry.
pub fn latest(db: &Connection) -> Result<i64> {
    Ok(db.query_row("SELECT coalesce(max(id), 0) FROM audit", [], |row| row.get(0))?)
}

/// Oldest first.
pub fn after(db: &Connection, last: i64, count: u32) -> Result<Vec<AuditEntry>> {
    let mut query = db.prepare(
        "SELECT id, at, study, event, detail FROM audit WHERE id > ? ORDER BY id LIMIT ?",
    )?;
    let entries = query.query_map(params![last, count], |row| {
        let (id, at, study, event, Json(detail)) = row.try_into()?;
        Ok(AuditEntry { id, at: clock::rfc3339(at), study, event, detail })
    })?;
    Ok(entries.collect::<Result<_, _>>()?)
}
