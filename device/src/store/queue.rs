//! The outbound queue: one delivery for each revision and destination.

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde_json::json;
use ts_rs::TS;

use super::outcomes::{FormatOutcome, FormatState, Outcomes};
use super::{Json, StudyId, audit};
use crate::clock::{self, Moment};

const FIRST_RETRY_MILLIS: i64 = 1000;
const LAST_RETRY_MILLIS: i64 = 300_000;
const COLUMNS: &str =
    "id, study, revision, destination, queued, attempts, next_attempt, last_error, formats";

pub struct Delivery {
    pub id: i64,
    pub study: StudyId,
    pub revision: u32,
    pub destination: String,
    pub queued: Moment,
    pub attempts: u32,
    /// `None` once it is over.
    pub next_attempt: Option<Moment>,
    pub last_error: Option<String>,
    pub formats: Outcomes,
}

/// A delivery as the commands and the page show it.
#[derive(Serialize, TS)]
pub struct DeliveryView {
    pub study: StudyId,
    pub revision: u32,
    pub destination: String,
    /// Something has arrived, and nothing more waits.
    pub delivered: bool,
    pub queued: String,
    pub attempts: u32,
    pub next_attempt: Option<String>,
    pub last_error: Option<String>,
    pub formats: Vec<FormatOutcome>,
}

pub struct Backlog {
    pub destination: String,
    pub waiting: i64,
    /// Those of them that have been tried.
    pub failing: i64,
    pub since: Moment,
    pub last_error: Option<String>,
}

/// What may leave the box.
pub struct DeliveryPolicy<'a> {
    pub destinations: Vec<&'a str>,
    pub drafts: bool,
    /// A draft waits this long after its last image or edit, in case another comes.
    pub quiet: Duration,
}

impl Delivery {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            study: row.get("study")?,
            revision: row.get("revision")?,
            destination: row.get("destination")?,
            queued: row.get("queued")?,
            attempts: row.get("attempts")?,
            next_attempt: row.get("next_attempt")?,
            last_error: row.get("last_error")?,
            formats: row.get::<_, Json<_>>("formats")?.0,
        })
    }

    pub fn view(&self) -> DeliveryView {
        DeliveryView {
            study: self.study,
            revision: self.revision,
            destination: self.destination.clone(),
            delivered: self.next_attempt.is_none() && !self.formats.delivered().is_empty(),
            queued: clock::rfc3339(self.queued),
            attempts: self.attempts,
            next_attempt: self.next_attempt.map(clock::rfc3339),
            last_error: self.last_error.clone(),
            formats: self.formats.0.clone(),
        }
    }
}

impl DeliveryPolicy<'_> {
    /// The studies whose latest revision is ready to be queued or passed over. A signed report
    /// waits for as long as there is no destination.
    pub fn ready(&self, db: &Connection) -> Result<Vec<StudyId>> {
        let mut query = db.prepare_cached(
            "SELECT id FROM studies INDEXED BY studies_unsent WHERE unsent AND status = 'signed' AND ?1
             UNION ALL
             SELECT id FROM studies INDEXED BY studies_unsent
             WHERE unsent AND status IN ('drafted', 'not_analysed', 'failed') AND due IS NULL
               AND (NOT ?2 OR min(abs(?3 - last_received), abs(?3 - last_edited)) >= ?4)
             LIMIT 100",
        )?;
        let given = params![
            !self.destinations.is_empty(),
            self.drafts,
            clock::now(),
            clock::millis(self.quiet)
        ];
        Ok(query.query_map(given, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn queue(&self, db: &Connection) -> Result<()> {
        for study in self.ready(db)? {
            for destination in &self.destinations {
                db.prepare_cached(
                    "INSERT INTO deliveries (study, revision, destination, queued, next_attempt)
                     SELECT id, number, ?1, ?2, ?2 FROM studies JOIN revisions ON study = id AND number > revision - unsent
                     WHERE id = ?3 AND (status = 'signed' OR ?4 AND NOT conflict AND dismissed IS NULL) ORDER BY number",
                )?
                .execute(params![
                    destination,
                    clock::now(),
                    study,
                    self.drafts
                ])?;
            }
            db.prepare_cached("UPDATE studies SET unsent = 0 WHERE id = ?")?.execute([study])?;
        }
        Ok(())
    }

    /// What was waiting is tried at once, unless it is a draft and drafts may no longer leave.
    pub fn start(&self, db: &Connection) -> Result<()> {
        db.execute(
            "DELETE FROM deliveries WHERE next_attempt IS NOT NULL AND NOT ?
             AND (SELECT status FROM studies WHERE id = study) != 'signed'",
            [self.drafts],
        )?;
        db.execute("UPDATE deliveries SET next_attempt = 0 WHERE next_attempt IS NOT NULL", [])?;
        Ok(())
    }
}

/// The delivery that is due, after any earlier ones of its study that still wait. A time further off
/// than the longest wait means that the clock has been set back.
pub fn next(db: &Connection, destination: &str) -> Result<Vec<Delivery>> {
    let mut query = db.prepare_cached(&format!(
        "WITH due (due_study, due_revision) AS (SELECT study, revision FROM deliveries WHERE id = coalesce(
             (SELECT id FROM deliveries WHERE destination = ?1 AND next_attempt > ?2 + ?3),
             (SELECT id FROM deliveries WHERE destination = ?1 AND next_attempt <= ?2 ORDER BY next_attempt)))
         SELECT {COLUMNS} FROM due CROSS JOIN deliveries ON study = due_study AND revision <= due_revision
         WHERE +destination = ?1 AND next_attempt IS NOT NULL ORDER BY revision"
    ))?;
    let given = params![destination, clock::now(), LAST_RETRY_MILLIS];
    Ok(query.query_map(given, Delivery::read)?.collect::<Result<_, _>>()?)
}

/// The deliveries of earlier revisions to the same destination, oldest first.
pub fn earlier(db: &Connection, later: &Delivery) -> Result<Vec<Delivery>> {
    let mut all = of_study(db, later.study)?;
    all.retain(|it| it.destination == later.destination && it.revision < later.revision);
    all.sort_by_key(|delivery| delivery.revision);
    Ok(all)
}

/// The last of a study's revisions that were made before their time went into their identifiers.
pub fn last_named_by_number(db: &Connection, study: StudyId) -> Result<u32> {
    let mut query =
        db.prepare_cached("SELECT count(*) FROM revisions WHERE study = ? AND named_by_number")?;
    Ok(query.query_row([study], |row| row.get(0))?)
}

/// Records an attempt, and the formats' outcomes after it.
pub fn attempted(db: &Connection, delivery: &Delivery, error: Option<&str>) -> Result<()> {
    let Delivery { id, study, revision, destination, attempts, formats, .. } = delivery;
    let wait = (FIRST_RETRY_MILLIS << attempts.min(&20)).min(LAST_RETRY_MILLIS);
    db.prepare_cached(
        "UPDATE deliveries SET attempts = attempts + 1, next_attempt = ?, last_error = ?, formats = ? WHERE id = ?",
    )?
    .execute(params![error.map(|_| clock::now() + wait), error, Json(formats), id])?;
    if !formats.delivered().is_empty() {
        supersede_earlier(db, delivery)?;
    }
    if error.is_some() {
        return Ok(());
    }
    if *attempts > 0 {
        // The destination is back.
        db.execute(
            "UPDATE deliveries SET next_attempt = 0 WHERE destination = ? AND next_attempt > 0",
            [destination],
        )?;
    }
    let refused: Vec<_> = formats.in_state(FormatState::Refused).map(|it| &it.format).collect();
    let detail = json!({"revision": revision, "to": destination, "formats": formats.delivered(), "refused": refused});
    audit::log(db, Some(*study), "delivered", detail)
}

fn supersede_earlier(db: &Connection, later: &Delivery) -> Result<()> {
    for mut waiting in earlier(db, later)?.into_iter().filter(|it| it.next_attempt.is_some()) {
        waiting.formats.supersede(&later.formats);
        let error = waiting.formats.obstacle();
        db.execute(
            "UPDATE deliveries SET formats = ?, next_attempt = ?, last_error = ? WHERE id = ?",
            params![
                Json(&waiting.formats),
                error.as_ref().and(waiting.next_attempt),
                error,
                waiting.id
            ],
        )?;
    }
    Ok(())
}

/// Offers the formats of a study's latest revision again that were refused. Gives how many deliveries that was.
pub fn retry_refused(db: &Connection, study: StudyId) -> Result<usize> {
    Ok(db.execute(
        "UPDATE deliveries SET next_attempt = 0
         WHERE study = ?1 AND revision = (SELECT revision FROM studies WHERE id = ?1)
           AND EXISTS (SELECT 1 FROM json_each(formats) WHERE value ->> 'state' = 'refused')",
        [study],
    )?)
}

pub fn of_study(db: &Connection, study: StudyId) -> Result<Vec<Delivery>> {
    let mut query =
        db.prepare_cached(&format!("SELECT {COLUMNS} FROM deliveries WHERE study = ?"))?;
    Ok(query.query_map([study], Delivery::read)?.collect::<Result<_, _>>()?)
}

/// Oldest first.
pub fn waiting(db: &Connection) -> Result<Vec<Delivery>> {
    let mut query = db.prepare(&format!(
        "SELECT {COLUMNS} FROM deliveries WHERE next_attempt IS NOT NULL ORDER BY id"
    ))?;
    Ok(query.query_map([], Delivery::read)?.collect::<Result<_, _>>()?)
}

/// For each destination that has one.
pub fn backlog(db: &Connection) -> Result<Vec<Backlog>> {
    let mut query = db.prepare_cached(
        "SELECT destination, count(*), sum(attempts > 0), min(queued), max(last_error) FROM deliveries
         WHERE next_attempt IS NOT NULL GROUP BY destination",
    )?;
    let read = |row: &Row| {
        let (destination, waiting, failing, since, last_error) = row.try_into()?;
        Ok(Backlog { destination, waiting, failing, since, last_error })
    };
    Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
}

/// Gives up what waits for a study, and gives how many deliveries that was.
pub fn give_up(db: &Connection, study: StudyId) -> Result<usize> {
    let dropped =
        db.execute("DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL", [study])?;
    db.execute("UPDATE studies SET given_up = 1 WHERE id = ?", [study])?;
    audit::log(db, Some(study), "given up", json!({"deliveries": dropped}))?;
    Ok(dropped)
}

/// Hands what waits for one destination to another, and gives how many that was.
pub fn redirect(db: &Connection, from: &str, to: &str) -> Result<usize> {
    let moved = db.execute(
        "UPDATE OR REPLACE deliveries SET destination = ?2, formats = '[]', attempts = 0, last_error = NULL, next_attempt = 0
         WHERE destination = ?1 AND next_attempt IS NOT NULL",
        [from, to],
    )?;
    audit::log(db, None, "redirected", json!({"from": from, "to": to, "deliveries": moved}))?;
    Ok(moved)
}
