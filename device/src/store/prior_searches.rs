//! Which studies an archive is still to be asked for a prior of.

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::StudyId;
use crate::clock;

/// Whoever was going to read a study with its prior has done so by then.
const HORIZON: Duration = Duration::from_secs(24 * 3600);
/// Each fetches at most one study.
const MAX_ATTEMPTS: u32 = 12;

/// The newest that is due.
pub fn next(db: &Connection, destination: &str) -> Result<Option<StudyId>> {
    let mut query = db.prepare_cached(
        "SELECT id FROM studies LEFT JOIN prior_searches ON study = id AND destination = ?1
         WHERE status = 'drafted' AND last_received > ?2 - ?3 AND dismissed IS NULL AND NOT silent AND NOT conflict
           AND (study IS NULL OR next_attempt <= ?2 AND attempts < ?4)
         ORDER BY last_received DESC LIMIT 1",
    )?;
    let given = params![destination, clock::now(), clock::millis(HORIZON), MAX_ATTEMPTS];
    Ok(query.query_row(given, |row| row.get(0)).optional()?)
}

/// Without a `wait`, the search is over.
pub fn attempted(
    db: &Connection,
    study: StudyId,
    destination: &str,
    wait: Option<Duration>,
) -> Result<()> {
    db.execute(
        "INSERT INTO prior_searches SELECT id, ?2, 1, ?3 FROM studies WHERE id = ?1
         ON CONFLICT DO UPDATE SET attempts = attempts + 1, next_attempt = ?3",
        params![study, destination, wait.map(|wait| clock::now() + clock::millis(wait))],
    )?;
    Ok(())
}

/// Of a study in the store: whether it has a frontal view, and whether more is still to be analysed.
pub fn stored(db: &Connection, study_uid: &str) -> Result<Option<(bool, bool)>> {
    let mut query = db.prepare_cached(
        "SELECT max(analysis ->> '$.outcome.Ok.lateral' IS 0 AND NOT replaced), max(due IS NOT NULL)
         FROM studies s JOIN images i ON study = s.id LEFT JOIN analyses ON image = i.id
         WHERE s.study_uid = ? HAVING count(*)",
    )?;
    Ok(query.query_row([study_uid], |row| row.try_into()).optional()?)
}
