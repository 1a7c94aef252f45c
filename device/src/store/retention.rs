//! Removing old studies. With no rule, nothing is ever removed.

use std::{fs, io};

use anyhow::Result;
use rusqlite::params;
use serde::Deserialize;
use serde_json::json;

use super::{Store, audit, images};
use crate::clock;

const MILLIS_A_DAY: f64 = 86_400_000.0;

/// Days since a study's last image or revision.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub delivered_days: Option<f64>,
    pub not_analysed_days: Option<f64>,
    pub unsigned_days: Option<f64>,
}

impl Retention {
    /// Each rule's key, its days, and the studies that it names.
    pub fn rules(&self) -> impl Iterator<Item = (&'static str, f64, &'static str)> {
        let delivered = "status = 'signed' AND NOT late_images
                         AND EXISTS (SELECT 1 FROM deliveries d WHERE d.study = s.id AND d.revision = s.revision)
                         AND NOT given_up";
        let rules = [
            ("delivered_days", self.delivered_days, delivered),
            ("not_analysed_days", self.not_analysed_days, "status = 'not_analysed'"),
            ("unsigned_days", self.unsigned_days, "status IN ('drafted', 'failed')"),
        ];
        rules.into_iter().filter_map(|(key, days, studies)| Some((key, days?, studies)))
    }

    /// Removes one study, if any is old enough. None goes while it has work or a delivery waiting.
    pub fn remove_one(&self, store: &Store) -> Result<bool> {
        store.write(|db| {
            for (key, days, studies) in self.rules() {
                let mut old = db.prepare_cached(&format!(
                    "SELECT min(s.id) FROM studies s JOIN revisions r ON r.study = s.id AND r.number = s.revision
                     WHERE {studies} AND last_received <= ?1 AND r.content ->> 'created' <= ?1 AND due IS NULL AND NOT unsent
                       AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.study = s.id AND next_attempt IS NOT NULL)"
                ))?;
                let before = clock::now() - (days * MILLIS_A_DAY) as i64;
                let Some(study) = old.query_row(params![before], |row| row.get(0))? else { continue };
                // Files first: after a crash the rows are still there, to finish the job.
                for image in images::ids(db, study)? {
                    match fs::remove_file(store.image_file(image)) {
                        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                        _ => {}
                    }
                }
                db.execute("DELETE FROM studies WHERE id = ?", [study])?;
                audit::log(db, Some(study), "removed", json!({"rule": key}))?;
                return Ok(true);
            }
            Ok(false)
        })
    }
}
