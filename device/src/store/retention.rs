//! Removing old studies. With no rule, nothing is ever removed.

use std::path::Path;
use std::{fs, io};

use anyhow::Result;
use rusqlite::Connection;
use serde_json::json;

use super::studies::FETCHED;
use super::{Store, StudyId, audit, disk, images, reference_reports, restoring, trusted_time};
use crate::clock::{self, Moment};
use crate::config::{Retention, RetentionRule};

const MILLIS_A_DAY: f64 = 86_400_000.0;
/// A critical result stays until somebody has been told of it.
const DELIVERED: &str = "status = 'signed' AND NOT late_images AND NOT given_up
     AND EXISTS (SELECT 1 FROM deliveries d WHERE d.study = s.id AND d.revision = s.revision AND NOT withdrawal)
     AND (r.content ->> 'critical' IS NULL OR r.content ->> '$.critical.told' IS NOT NULL)";

/// The studies that a rule names. `r` is the latest revision.
fn condition(rule: RetentionRule) -> String {
    match rule {
        RetentionRule::Delivered => DELIVERED.to_owned(),
        RetentionRule::NotAnalysed => {
            format!("status = 'not_analysed' OR status != 'signed' AND dismissed = '{FETCHED}'")
        }
        // One that is only received and has no work waiting has lost its images to another study.
        RetentionRule::Unsigned => "status IN ('received', 'drafted', 'failed')".to_owned(),
    }
}

fn first_expired(db: &Connection, rule: RetentionRule, days: f64) -> Result<Option<StudyId>> {
    let named = condition(rule);
    let mut query = db.prepare_cached(&format!(
        "SELECT min(s.id) FROM studies s LEFT JOIN revisions r ON r.study = s.id AND r.number = s.revision
         WHERE ({named}) AND last_received <= ?1 AND coalesce(r.content ->> 'created', 0) <= ?1
           AND due IS NULL AND NOT unsent AND NOT misdated
           AND (dismissed IS NOT NULL OR s.id NOT IN (SELECT study FROM doubts))
           AND s.id NOT IN (SELECT study FROM listeners WHERE is_owed)
           AND s.id NOT IN (SELECT study FROM withdrawals WHERE unsent)
           AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.study = s.id AND next_attempt IS NOT NULL)"
    ))?;
    Ok(query.query_row([days_ago(days)], |row| row.get(0))?)
}

fn days_ago(days: f64) -> Moment {
    clock::now() - (days * MILLIS_A_DAY) as i64
}

fn may_remove(db: &Connection) -> Result<bool> {
    Ok(trusted_time::fault(db)?.is_none() && restoring::backed_up(db)?.is_none())
}

impl Store {
    /// Gives how many went.
    pub fn remove_unmatched_reports(&self, retention: &Retention) -> Result<usize> {
        let Some(days) = retention.unmatched_report_days else { return Ok(0) };
        self.write(|db| match may_remove(db)? {
            true => reference_reports::remove_unmatched(db, days_ago(days)),
            false => Ok(0),
        })
    }

    /// Removes one study, if any is old enough. None goes while it has work or a delivery waiting,
    /// or something for a person to check, or while the clock is wrong.
    pub fn remove_one_expired(&self, retention: &Retention) -> Result<bool> {
        self.write(|db| {
            if !may_remove(db)? {
                return Ok(false);
            }
            for (rule, days) in retention.rules() {
                if let Some(study) = first_expired(db, rule, days)? {
                    remove_study(db, &self.folder, study)?;
                    audit::log(db, Some(study), "removed", json!({"rule": rule.key()}))?;
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

/// Files first: after a crash the rows are still there, to finish the job.
pub(super) fn remove_study(db: &Connection, folder: &Path, study: StudyId) -> Result<()> {
    for image in [images::ids(db, study)?, images::replaced_ids(db, study)?].concat() {
        match fs::remove_file(disk::image_file(folder, image)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    reference_reports::remove_with(db, study)?;
    db.execute("DELETE FROM studies WHERE id = ?", [study])?;
    Ok(())
}
