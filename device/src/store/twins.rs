//! The same pixels under two patients. One of the two is wrong, and only a person can say which.

use anyhow::Result;
use rusqlite::Connection;

use super::disk::Hash;
use super::doubts::{self, DoubtKind};
use super::studies::{self, Study};
use super::{ImageId, StudyId, worklist};

/// A test picture may have been sent thousands of times, so only its latest studies are looked at.
const MAX_COMPARED: u32 = 8;

/// Once the image has been decoded.
pub fn note_picture(db: &Connection, image: ImageId, picture: Hash) -> Result<()> {
    let mut update = db.prepare_cached(
        "UPDATE images SET picture = ?1 WHERE id = ?2 AND picture IS NOT ?1 RETURNING study",
    )?;
    let study = update.query_map((picture, image), |row| row.get(0))?.next().transpose()?;
    study.map_or(Ok(()), |study| settle(db, study))
}

/// Flags the study and those that share a picture with it, or clears them.
pub(super) fn settle(db: &Connection, study: StudyId) -> Result<()> {
    let mut flagged = db.prepare_cached(
        "SELECT study FROM doubts WHERE kind ->> '$' = 'twin' AND words LIKE '%study ' || ? || ',%'",
    )?;
    let mut ids = flagged.query_map([study], |row| row.get(0))?.collect::<Result<Vec<_>, _>>()?;
    let own = studies::get(db, study)?;
    ids.extend(twins(db, &own)?);
    for id in ids.into_iter().chain([study]) {
        let one = studies::get(db, id)?;
        match twins(db, &one)?.first() {
            Some(other) => {
                let words = format!(
                    "The same picture is in study {other}, under another patient. One of the two is wrong."
                );
                doubts::raise(db, id, DoubtKind::Twin, &words, None)?;
            }
            None if one.doubts.is_empty() => continue,
            None => doubts::clear(db, id, &[DoubtKind::Twin])?,
        }
        worklist::refresh(db, id)?;
    }
    Ok(())
}

fn twins(db: &Connection, study: &Study) -> Result<Vec<StudyId>> {
    let mut pictures = db.prepare_cached(
        "SELECT DISTINCT picture FROM images WHERE study = ? AND picture IS NOT NULL AND NOT replaced",
    )?;
    let mut holders = db.prepare_cached(
        "SELECT study FROM images WHERE picture = ? AND NOT replaced AND study != ? ORDER BY id DESC LIMIT ?",
    )?;
    let mut found = Vec::new();
    for picture in pictures.query_map([study.id], |row| row.get::<_, Hash>(0))? {
        for id in holders.query_map((picture?, study.id, MAX_COMPARED), |row| row.get(0))? {
            let other = studies::get(db, id?)?;
            if study.counts() && other.counts() && !other.identity.fits(&study.identity) {
                found.push(other.id);
            }
        }
    }
    Ok(found)
}
