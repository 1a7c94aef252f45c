//! Taking back all that has left for a study. Each destination that may have any of it gets a notice.

use anyhow::Result;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde_json::json;
use ts_rs::TS;

use super::identity::Identity;
use super::studies::{Person, Study};
use super::{Json, StudyId, audit, queue};
use crate::clock::{self, Moment};

pub struct Withdrawal {
    pub id: i64,
    /// The last one that it covers.
    pub revision: u32,
    /// What the study was sent under.
    pub identity: Identity,
    pub at: Moment,
    pub reason: String,
    /// `None` where the node itself took a draft back.
    pub person: Option<String>,
}

/// The withdrawal of a signed report, as the commands and the page show it.
#[derive(Serialize, TS)]
#[ts(rename = "Withdrawal")]
pub struct WithdrawalView {
    revision: u32,
    pub at: String,
    pub by: String,
    pub reason: String,
}

/// Oldest first.
pub fn of(db: &Connection, study: StudyId) -> Result<Vec<Withdrawal>> {
    let mut query = db.prepare_cached(
        "SELECT id, revision, identity, at, reason, person FROM withdrawals WHERE study = ? ORDER BY id",
    )?;
    let read = |row: &Row| {
        let (id, revision, Json(identity), at, reason, person) = row.try_into()?;
        Ok(Withdrawal { id, revision, identity, at, reason, person })
    };
    Ok(query.query_map([study], read)?.collect::<Result<_, _>>()?)
}

pub fn views(db: &Connection, study: StudyId) -> Result<Vec<WithdrawalView>> {
    let view = |Withdrawal { revision, at, reason, person, .. }| {
        Some(WithdrawalView { revision, at: clock::rfc3339(at), by: person?, reason })
    };
    Ok(of(db, study)?.into_iter().filter_map(view).collect())
}

/// `study` is as it was before the change that calls for this. Without a person, nothing is recorded
/// unless something may have left.
pub(super) fn withdraw(
    db: &Connection,
    study: &Study,
    reason: &str,
    person: Option<Person>,
) -> Result<()> {
    queue::cancel(db, study.id)?;
    let is_untracked = queue::is_untracked(db, study.id)?;
    db.execute("UPDATE studies SET unsent = 0 WHERE id = ?", [study.id])?;
    let since = of(db, study.id)?.last().map_or(0, |last| last.revision);
    let mut holders = queue::of_study(db, study.id)?;
    holders.retain(|it| it.withdrawal.is_none() && it.revision > since && it.offer.is_some());
    if holders.is_empty() && !is_untracked && person.is_none() {
        return Ok(());
    }
    let (revision, name) = (study.revision_number(), person.map(|person| person.name));
    let id = db
        .prepare_cached("INSERT INTO withdrawals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![
            study.id,
            revision,
            Json(&study.identity),
            clock::now(),
            reason,
            name,
            is_untracked
        ])?;
    holders.iter().try_for_each(|holder| queue::add_notice(db, id, &holder.destination))?;
    // The reason may be typed, and so stays out of the audit trail.
    let detail = json!({"revision": revision, "by": name, "user": person.and_then(|it| it.user)});
    audit::log(db, Some(study.id), "withdrawn", detail)
}
