//! Noticing that an image's file is no longer what came, and that it is whole again.

use std::path::Path;

use anyhow::Result;
use plainfilm_models::radiograph;
use rusqlite::{Connection, Params};
use serde_json::json;
use tempfile::TempPath;

use super::disk::{self, Hash};
use super::{ImageId, Store, StudyId, audit, images, studies, worklist};

/// Images are looked at this many at a time, outside any transaction.
const BATCH: u32 = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A file is read only if its size or time has changed.
    Changed,
    Every,
}

/// What the database knows of an image's file.
#[derive(Clone, PartialEq)]
pub struct FileRecord {
    pub image: ImageId,
    pub study: StudyId,
    pub sha256: Option<Hash>,
    stamp: Option<String>,
    pub damaged: bool,
}

fn records(db: &Connection, condition: &str, parameters: impl Params) -> Result<Vec<FileRecord>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT id, study, sha256, stamp, damaged FROM images WHERE {condition}"
    ))?;
    let records = query.query_map(parameters, |row| {
        let (image, study, sha256, stamp, damaged) = row.try_into()?;
        Ok(FileRecord { image, study, sha256, stamp, damaged })
    })?;
    Ok(records.collect::<Result<_, _>>()?)
}

/// The next batch, in the order of the images' numbers.
pub fn records_after(db: &Connection, last: ImageId) -> Result<Vec<FileRecord>> {
    records(db, "id > ? ORDER BY id LIMIT ?", (last, BATCH))
}

pub fn count_damaged(db: &Connection) -> Result<i64> {
    Ok(db.query_row("SELECT count(*) FROM images WHERE damaged AND NOT replaced", [], |row| {
        row.get(0)
    })?)
}

impl FileRecord {
    /// As the file is now. One that cannot be read gets no stamp, so it is tried again each time.
    fn checked(&self, file: &Path, depth: Depth) -> Self {
        let stamp = disk::stamp(file);
        if depth == Depth::Changed && stamp.is_some() && stamp == self.stamp {
            return self.clone();
        }
        let hash = disk::digest(file).ok();
        Self { stamp: hash.and(stamp), damaged: hash.is_none() || hash != self.sha256, ..*self }
    }

    /// Without a hash to go by, all that can be asked of a file is that it still reads to its end.
    fn first_hashed(&self, file: &Path, had_failed: bool) -> Self {
        let reads = had_failed || radiograph::is_cut_short(file).is_ok_and(|is_short| !is_short);
        let sha256 = disk::digest(file).ok().filter(|_| reads);
        Self { sha256, stamp: disk::stamp(file), damaged: sha256.is_none(), ..*self }
    }

    fn save(&self, db: &Connection, before: &Self) -> Result<()> {
        let saved = db
            .prepare_cached("UPDATE images SET sha256 = ?, stamp = ?, damaged = ? WHERE id = ?")?
            .execute((self.sha256, &self.stamp, self.damaged, self.image))?;
        if saved == 0 || self.damaged == before.damaged {
            return Ok(());
        }
        let event = if self.damaged { "image damaged" } else { "image repaired" };
        audit::log(db, Some(self.study), event, json!({"image": self.image}))?;
        if !self.damaged && !studies::get(db, self.study)?.is_signed() {
            images::forget_failures(db, self.study)?;
        }
        worklist::refresh(db, self.study).map(drop)
    }
}

impl Store {
    /// Flags the study's damaged images, and clears those that are whole again.
    pub fn check_images(&self, study: StudyId, depth: Depth) -> Result<()> {
        let known = self.read(|db| records(db, "study = ? AND NOT replaced", [study]))?;
        self.check(&known, depth).map(drop)
    }

    pub fn is_damaged(&self, image: ImageId, depth: Depth) -> Result<bool> {
        let known = self.read(|db| records(db, "id = ?", [image]))?;
        Ok(self.check(&known, depth)?.iter().any(|record| record.damaged))
    }

    /// Gives the records as they now are.
    pub fn check(&self, known: &[FileRecord], depth: Depth) -> Result<Vec<FileRecord>> {
        let now = known.iter().map(|record| record.checked(&self.image_file(record.image), depth));
        self.save(known, now.collect())
    }

    fn save(&self, known: &[FileRecord], now: Vec<FileRecord>) -> Result<Vec<FileRecord>> {
        if now != known {
            let mut changed = now.iter().zip(known).filter(|(now, before)| now != before);
            self.write(|db| changed.try_for_each(|(now, before)| now.save(db, before)))?;
        }
        Ok(now)
    }

    /// `copy` has the image's hash. It takes the place of the stored file if that is damaged.
    pub fn repair(&self, image: ImageId, copy: TempPath) -> Result<()> {
        if !self.is_damaged(image, Depth::Every)? {
            return Ok(());
        }
        let path = self.image_file(image);
        let folder = disk::make_parent(&path)?;
        copy.persist(&path)?;
        disk::sync_folder(folder)?;
        self.is_damaged(image, Depth::Every).map(drop)
    }

    /// The last step of the migration from format 3. It goes on where it was interrupted, since it
    /// reads every image.
    pub(super) fn hash_old_images(&self) -> Result<()> {
        loop {
            let known =
                self.read(|db| records(db, "sha256 IS NULL AND NOT damaged LIMIT ?", [BATCH]))?;
            if known.is_empty() {
                return Ok(());
            }
            let hashed = |record: &FileRecord| {
                let failure = "SELECT count(*) FROM analyses WHERE image = ? AND analysis ->> 'failure' IS NOT NULL";
                let had_failed = self.read(|db| {
                    Ok(db.prepare_cached(failure)?.query_row([record.image], |row| row.get(0))?)
                })?;
                Ok(record.first_hashed(&self.image_file(record.image), had_failed))
            };
            self.save(&known, known.iter().map(hashed).collect::<Result<_>>()?)?;
        }
    }
}
