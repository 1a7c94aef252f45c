//! Whether the box's clock can be believed. A board without a battery starts in 1970.

use anyhow::{Result, ensure};
use rusqlite::Connection;
use serde_json::json;

use super::{StudyId, audit, worklist};
use crate::clock::{self, Moment};

/// The start of 2026, before which this program did not exist.
const EARLIEST: Moment = 1_767_225_600_000;
const DAY: i64 = 86_400_000;
/// A box that was on local time and is set right goes back by up to 14 hours.
const MAX_STEP_BACK: i64 = DAY;
const MAX_STEP_FORWARD: i64 = 730 * DAY;
/// The store's latest time is moved on no more often than this.
const RESOLUTION: i64 = 60_000;

fn latest(db: &Connection) -> Result<Option<Moment>> {
    Ok(db.prepare_cached("SELECT latest FROM clock")?.query_row([], |row| row.get(0))?)
}

fn is_plausible(now: Moment, latest: Option<Moment>) -> bool {
    now >= EARLIEST
        && latest.is_none_or(|it| (-MAX_STEP_BACK..=MAX_STEP_FORWARD).contains(&(now - it)))
}

/// What is wrong with the clock, and what to do about it.
pub fn fault(db: &Connection) -> Result<Option<String>> {
    let (now, latest) = (clock::now(), latest(db)?);
    let day = |moment| clock::local(moment).format("%F");
    Ok((!is_plausible(now, latest)).then(|| match latest.filter(|_| now >= EARLIEST) {
        Some(latest) => format!(
            "the clock says {}, but the store was last used on {}; set the clock, or if it is right, run `plainfilm confirm-clock`",
            day(now),
            day(latest)
        ),
        None => format!("the clock says {}, which cannot be right; set the clock", day(now)),
    }))
}

/// With every write.
pub(super) fn advance(db: &Connection) -> Result<()> {
    let (now, latest) = (clock::now(), latest(db)?);
    if is_plausible(now, latest) && latest.is_none_or(|latest| now > latest + RESOLUTION) {
        db.execute("UPDATE clock SET latest = ?", [now])?;
    }
    Ok(())
}

/// A person vouches for the clock.
pub fn confirm(db: &Connection) -> Result<()> {
    let now = clock::now();
    ensure!(now >= EARLIEST, "{}", fault(db)?.unwrap_or_default());
    db.execute("UPDATE clock SET latest = ?", [now])?;
    audit::log(db, None, "clock confirmed", json!({}))
}

/// Whenever a study gets a time from the clock.
pub(super) fn note_change(db: &Connection, study: StudyId) -> Result<()> {
    if !is_plausible(clock::now(), latest(db)?) {
        db.execute("UPDATE studies SET misdated = 1 WHERE id = ?", [study])?;
    }
    Ok(())
}

/// For when the clock has jumped forward, which shows that it was behind.
pub fn doubt_since(db: &Connection, moment: Moment) -> Result<()> {
    db.execute(
        "UPDATE studies SET misdated = 1 WHERE max(last_received, last_edited) >= ?",
        [moment],
    )?;
    Ok(())
}

/// The studies that [`redate`] would change now.
pub fn misdated(db: &Connection) -> Result<Vec<StudyId>> {
    let mut query = db.prepare_cached("SELECT id FROM studies WHERE misdated AND ?")?;
    let ids = query.query_map([fault(db)?.is_none()], |row| row.get(0))?;
    Ok(ids.collect::<Result<_, _>>()?)
}

/// Once the clock is right, what changed under the wrong one counts as having changed now.
pub fn redate(db: &Connection) -> Result<()> {
    for study in misdated(db)? {
        db.execute(
            "UPDATE studies SET misdated = 0, last_received = ?1,
             first_received = CASE WHEN first_received BETWEEN ?2 AND ?1 THEN first_received ELSE ?1 END WHERE id = ?3",
            (clock::now(), EARLIEST, study),
        )?;
        worklist::refresh(db, study)?;
    }
    Ok(())
}
