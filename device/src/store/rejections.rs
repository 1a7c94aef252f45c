//! Images that an X-ray unit has taken back with a rejection note (IHE's IOCM).

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::json;

use super::identity::Identity;
use super::ownership::{self, Loss};
use super::{ImageId, Json, Store, StudyId, audit, studies};

pub struct RejectionNote {
    /// Fit to follow "was rejected by the X-ray unit,".
    pub reason: &'static str,
    pub sop_uids: Vec<String>,
}

/// Why an instance with this header was rejected, if it was. A unit that rejects an image for being
/// under the wrong patient may send it again under the right one, and the note is not about that copy.
pub(super) fn reason(db: &Connection, sop_uid: &str, header: &Identity) -> Result<Option<String>> {
    let mut query =
        db.prepare_cached("SELECT identity, reason FROM rejections WHERE sop_uid = ?")?;
    for row in query.query_map([sop_uid], |row| <(Json<Identity>, String)>::try_from(row))? {
        let (Json(note), reason) = row?;
        if note.study_uid() == header.study_uid() && note.fits(header) {
            return Ok(Some(reason));
        }
    }
    Ok(None)
}

impl Store {
    /// `file` is the note itself, which is kept as a record.
    pub(super) fn honour(
        &self,
        db: &Connection,
        (file, identity): (ImageId, &Identity),
        note: &RejectionNote,
    ) -> Result<()> {
        let mut named =
            db.prepare_cached("SELECT id, study FROM images WHERE sop_uid = ? AND NOT replaced")?;
        for sop_uid in &note.sop_uids {
            db.prepare_cached("INSERT OR IGNORE INTO rejections VALUES (?, ?, ?, ?)")?
                .execute(params![file, sop_uid, Json(identity), note.reason])?;
            let copies = named.query_map([sop_uid], |row| <(ImageId, StudyId)>::try_from(row))?;
            for (image, study) in copies.collect::<Result<Vec<_>, _>>()? {
                let study = studies::get(db, study)?;
                let header = self.header(image).unwrap_or_else(|| study.identity.clone());
                if reason(db, sop_uid, &header)?.is_some() {
                    db.execute("UPDATE images SET replaced = 1 WHERE id = ?", [image])?;
                    let detail = json!({"image": image, "note": file, "reason": note.reason});
                    audit::log(db, Some(study.id), "rejected", detail)?;
                    ownership::lose(db, &study, Loss::Rejected(note.reason))?;
                }
            }
        }
        Ok(())
    }
}
