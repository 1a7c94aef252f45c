//! The images that a revision was made from, also if a later copy has replaced one.

use anyhow::Result;
use plainfilm_models::reading::{Analysis, ChestView};
use rusqlite::{Connection, Row};

use super::images::Instance;
use super::revision::Revision;
use super::{ImageId, Json};

pub struct Evidence {
    pub id: ImageId,
    /// The UID that it came under.
    pub study_uid: String,
    pub instance: Instance,
    pub chest: Option<ChestView>,
}

pub fn of(db: &Connection, revision: &Revision) -> Result<Vec<Evidence>> {
    let mut query = db.prepare_cached(
        "SELECT i.id, coalesce(i.study_uid, s.study_uid), sop_uid, sop_class, series_uid, excluded, analysis
         FROM images i JOIN studies s ON s.id = study LEFT JOIN analyses ON image = i.id
         WHERE i.id IN (SELECT value FROM json_each(?)) ORDER BY i.id",
    )?;
    let read = |row: &Row| {
        let (id, study_uid, sop_uid, sop_class, series_uid, excluded, analysis) = row.try_into()?;
        let chest = Option::and_then(analysis, |Json::<Analysis>(analysis)| analysis.outcome.ok());
        Ok(Evidence {
            id,
            study_uid,
            instance: Instance { sop_uid, sop_class, series_uid, excluded },
            chest,
        })
    };
    Ok(query.query_map([Json(&revision.images)], read)?.collect::<Result<_, _>>()?)
}
