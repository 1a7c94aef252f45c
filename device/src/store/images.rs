//! A study's images, and what the model made of each. A copy that was replaced is none of them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use plainfilm_models::radiograph;
use plainfilm_models::reading::{Analysis, ChestView};
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::json;

use super::identity::Identity;
use super::studies::{self, Refused};
use super::{ImageId, Json, Store, StudyId, audit, disk};

#[derive(Clone)]
pub struct Instance {
    pub sop_uid: String,
    pub sop_class: String,
    pub series_uid: String,
    /// Why it is not for analysis.
    pub excluded: Option<String>,
}

pub struct StoredImage {
    pub id: ImageId,
    pub instance: Instance,
    pub analysis: Option<Analysis>,
    /// The version of the model that analysed it.
    pub model: Option<String>,
    pub novelty: Novelty,
    /// Its file is missing, or no longer the one that came.
    pub damaged: bool,
}

/// What an image means for the edits that people made before it came.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Novelty {
    /// A draft has been made from it.
    Seen = 0,
    New = 1,
    /// It replaces a copy that was flipped or turned, so a side that was set may be the wrong one.
    Reoriented = 2,
}

impl Novelty {
    pub(super) fn from_column(number: usize) -> Self {
        [Self::Seen, Self::New, Self::Reoriented].get(number).copied().unwrap_or(Self::New)
    }
}

impl StoredImage {
    pub fn chest(&self) -> Option<&ChestView> {
        self.analysis.as_ref()?.outcome.as_ref().ok()
    }

    pub fn has_failed(&self) -> bool {
        self.analysis.as_ref().is_some_and(|analysis| analysis.failure.is_some())
    }
}

impl Store {
    pub fn image_file(&self, image: ImageId) -> PathBuf {
        disk::image_file(&self.folder, image)
    }

    /// What the image's own header says, if it has one that can be read.
    pub(super) fn header(&self, image: ImageId) -> Option<Identity> {
        Some(Identity::of(&radiograph::read_header(&self.image_file(image)).ok()??))
    }
}

/// In the order in which they came.
pub fn of_study(db: &Connection, study: StudyId) -> Result<Vec<StoredImage>> {
    let mut query = db.prepare_cached(
        "SELECT * FROM images LEFT JOIN analyses ON image = id WHERE study = ? AND NOT replaced ORDER BY id",
    )?;
    let images = query.query_map([study], |row| {
        Ok(StoredImage {
            id: row.get("id")?,
            instance: Instance {
                sop_uid: row.get("sop_uid")?,
                sop_class: row.get("sop_class")?,
                series_uid: row.get("series_uid")?,
                excluded: row.get("excluded")?,
            },
            analysis: row.get::<_, Option<Json<_>>>("analysis")?.map(|analysis| analysis.0),
            model: row.get("model")?,
            novelty: Novelty::from_column(row.get::<_, u8>("unseen")?.into()),
            damaged: row.get("damaged")?,
        })
    })?;
    Ok(images.collect::<Result<_, _>>()?)
}

pub fn ids(db: &Connection, study: StudyId) -> Result<Vec<ImageId>> {
    ids_where(db, study, false)
}

pub fn replaced_ids(db: &Connection, study: StudyId) -> Result<Vec<ImageId>> {
    ids_where(db, study, true)
}

fn ids_where(db: &Connection, study: StudyId, replaced: bool) -> Result<Vec<ImageId>> {
    let mut query =
        db.prepare_cached("SELECT id FROM images WHERE study = ? AND replaced = ? ORDER BY id")?;
    Ok(query.query_map((study, replaced), |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// The first that this version of the model has yet to analyse. It reads no analysis, so that a
/// study's cost grows only with the number of its images.
pub fn next_unanalysed(db: &Connection, study: StudyId, model: &str) -> Result<Option<ImageId>> {
    let mut query = db.prepare_cached(
        "SELECT id FROM images LEFT JOIN analyses ON image = id
         WHERE study = ? AND NOT replaced AND excluded IS NULL AND model IS NOT ? ORDER BY id LIMIT 1",
    )?;
    Ok(query.query_row((study, model), |row| row.get(0)).optional()?)
}

pub fn set_analysis(
    db: &Connection,
    image: ImageId,
    model: &str,
    analysis: &Analysis,
    preview: &[u8],
) -> Result<()> {
    db.prepare_cached(
        "INSERT OR REPLACE INTO analyses SELECT id, ?2, ?3, ?4 FROM images WHERE id = ?1 AND excluded IS NULL",
    )?
    .execute(params![image, model, Json(analysis), preview])?;
    Ok(())
}

pub fn mark_seen(db: &Connection, study: StudyId) -> Result<()> {
    db.prepare_cached("UPDATE images SET unseen = 0 WHERE study = ? AND unseen")?
        .execute([study])?;
    Ok(())
}

/// Has the drafter analyse the study's failed images again.
pub fn retry(db: &Connection, study: StudyId, user: Option<&str>) -> Result<()> {
    studies::get(db, study)?.open_revision(None)?;
    let failed = forget_failures(db, study)?;
    ensure!(failed > 0, Refused::Invalid("none of its images has failed".into()));
    audit::log(db, Some(study), "retried", json!({"images": failed, "user": user}))
}

/// For an unsigned study. Gives how many there were.
pub(super) fn forget_failures(db: &Connection, study: StudyId) -> Result<usize> {
    let failed: Vec<_> = of_study(db, study)?.into_iter().filter(StoredImage::has_failed).collect();
    for image in &failed {
        db.execute("DELETE FROM analyses WHERE image = ?", [image.id])?;
        db.execute("UPDATE images SET unseen = max(unseen, 1) WHERE id = ?", [image.id])?;
        db.execute("UPDATE studies SET due = 0 WHERE id = ?", [study])?;
    }
    Ok(failed.len())
}

/// A JPEG, or nothing.
pub fn preview(db: &Connection, image: ImageId) -> Result<Vec<u8>> {
    let mut query = db.prepare_cached("SELECT preview FROM analyses WHERE image = ?")?;
    Ok(query.query_row([image], |row| row.get(0)).optional()?.unwrap_or_default())
}
