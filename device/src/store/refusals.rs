//! What was sent to the node and not taken, so that somebody can see it.

use anyhow::Result;
use rusqlite::Connection;

use crate::clock;

/// Of the different pairs of a source and a cause, only the latest are kept.
const KEPT: u32 = 100;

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
