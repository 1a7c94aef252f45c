//! Images: filing them, and what the model made of each.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph;
use plainfilm_models::reading::{Analysis, ChestView};
use rusqlite::{Connection, OptionalExtension, params};

use serde_json::json;

use tempfile::TempPath;

use super::disk::{digest, sync_folder};
use super::identity::Identity;
use super::studies::Refused;
use super::{ImageId, Json, Store, StudyId, audit, studies, worklist};
use crate::clock;

const FILES_A_FOLDER: i64 = 1000;

#[derive(Clone)]
pub struct Instance {
    pub sop_uid: String,
    pub sop_class: String,
    pub series_uid: String,
    /// Why it is not for analysis, if its class says so.
    pub excluded: Option<String>,
}

pub struct StoredImage {
    pub id: ImageId,
    pub instance: Instance,
    pub analysis: Option<Analysis>,
    /// The version of the model that analysed it.
    pub model: Option<String>,
}

pub enum Filing {
    /// With its study, and a warning for the log.
    Stored(StudyId, Option<&'static str>),
    Repeated {
        study: StudyId,
        is_identical: bool,
    },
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
        self.folder.join(format!("images/{}/{image}.dcm", image.0 / FILES_A_FOLDER))
    }

    /// `file` is on this disk already. It replaces an earlier copy only if that one is damaged.
    pub fn add_image(
        &self,
        file: TempPath,
        identity: &Identity,
        instance: &Instance,
        source: &str,
    ) -> Result<Filing> {
        let mut replaced = None;
        let filing = self.write(|db| {
            let (now, study) = (clock::now(), study_of(db, identity)?);
            let Instance { sop_uid, sop_class, series_uid, excluded } = instance;
            let mut known = db.prepare_cached(
                "SELECT id, coalesce(analysis ->> 'failure' IS NOT NULL, 0)
                 FROM images LEFT JOIN analyses ON image = id WHERE study = ? AND sop_uid = ?",
            )?;
            let known: Option<(ImageId, bool)> = known.query_row(params![study, sop_uid], |row| row.try_into()).optional()?;
            if let Some((image, has_failed)) = known {
                let earlier = self.image_file(image);
                let is_identical = digest(&earlier).ok() == Some(digest(&file)?);
                if is_identical || !(has_failed || radiograph::is_cut_short(&earlier).unwrap_or(true)) {
                    return Ok(Filing::Repeated { study, is_identical });
                }
                db.execute("DELETE FROM images WHERE id = ?", [image])?;
                replaced = Some(earlier);
            }
            let image = db
                .prepare_cached("INSERT INTO images (study, sop_uid, sop_class, series_uid, excluded) VALUES (?, ?, ?, ?, ?)")?
                .insert(params![study, sop_uid, sop_class, series_uid, excluded]).map(ImageId)?;
            db.prepare_cached(
                "UPDATE studies SET last_received = ?1, dismissed = NULL, late_images = late_images + (status = 'signed'),
                 due = CASE WHEN status != 'signed' THEN min(coalesce(due, ?1), ?1) END WHERE id = ?2",
            )?
            .execute((now, study))?;
            audit::log(db, Some(study), "received", json!({"image": image, "from": source}))?;

            // If the commit never comes, the next image gets this number and replaces the file.
            let path = self.image_file(image);
            let folder = path.parent().expect("an image is in a folder");
            if !folder.is_dir() {
                fs::create_dir_all(folder)?;
                folder.ancestors().skip(1).take(2).try_for_each(sync_folder)?;
            }
            file.persist(&path)?;
            sync_folder(folder)?;
            Ok(Filing::Stored(study, worklist::refresh(db, study)?.flags().next()))
        })?;
        // The new copy is safe, whatever becomes of the damaged one.
        let _ = replaced.map(fs::remove_file);
        Ok(filing)
    }
}

/// Found or made. Two patients under one UID are two studies, and both are flagged.
fn study_of(db: &Connection, identity: &Identity) -> Result<StudyId> {
    let (uid, patient) = (identity.text(tags::STUDY_INSTANCE_UID), identity.patient_key());
    let mut find =
        db.prepare_cached("SELECT id FROM studies WHERE study_uid = ? AND patient_key = ?")?;
    if let Some(study) = find.query_row([uid, &patient], |row| row.get(0)).optional()? {
        return Ok(study);
    }
    let mut flag =
        db.prepare_cached("UPDATE studies SET conflict = 1 WHERE study_uid = ? RETURNING id")?;
    let others: Vec<StudyId> =
        flag.query_map([uid], |row| row.get(0))?.collect::<Result<_, _>>()?;
    others.iter().try_for_each(|&other| worklist::refresh(db, other).map(drop))?;
    let conflict = !others.is_empty();
    let study = db
        .prepare_cached(
            "INSERT INTO studies (study_uid, patient_key, identity, first_received, last_received, conflict)
             VALUES (?1, ?2, ?3, ?4, ?4, ?5)",
        )?
        .insert(params![uid, patient, Json(identity), clock::now(), conflict]).map(StudyId)?;
    if conflict {
        db.execute(
            "DELETE FROM deliveries WHERE next_attempt IS NOT NULL
             AND study IN (SELECT id FROM studies WHERE study_uid = ? AND status != 'signed')",
            [uid],
        )?;
        audit::log(db, Some(study), "patient conflict", json!({}))?;
    }
    Ok(study)
}

/// In the order in which they came.
pub fn of_study(db: &Connection, study: StudyId) -> Result<Vec<StoredImage>> {
    let mut query = db.prepare_cached(
        "SELECT id, sop_uid, sop_class, series_uid, excluded, model, analysis
         FROM images LEFT JOIN analyses ON image = id WHERE study = ? ORDER BY id",
    )?;
    let images = query.query_map([study], |row| {
        let instance = Instance {
            sop_uid: row.get(1)?,
            sop_class: row.get(2)?,
            series_uid: row.get(3)?,
            excluded: row.get(4)?,
        };
        let analysis = row.get::<_, Option<Json<Analysis>>>(6)?.map(|analysis| analysis.0);
        Ok(StoredImage { id: row.get(0)?, instance, analysis, model: row.get(5)? })
    })?;
    Ok(images.collect::<Result<_, _>>()?)
}

pub fn ids(db: &Connection, study: StudyId) -> Result<Vec<ImageId>> {
    let mut query = db.prepare_cached("SELECT id FROM images WHERE study = ? ORDER BY id")?;
    Ok(query.query_map([study], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn set_analysis(
    db: &Connection,
    image: ImageId,
    model: &str,
    analysis: &Analysis,
    preview: &[u8],
) -> Result<()> {
    db.prepare_cached(
        "INSERT OR REPLACE INTO analyses SELECT id, ?2, ?3, ?4 FROM images WHERE id = ?1",
    )?
    .execute(params![image, model, Json(analysis), preview])?;
    Ok(())
}

/// Has the drafter analyse the study's failed images again.
pub fn retry(db: &Connection, study: StudyId, user: Option<&str>) -> Result<()> {
    studies::get(db, study)?.open_revision(None)?;
    let failed = db.execute(
        "DELETE FROM analyses WHERE analysis ->> 'failure' IS NOT NULL AND image IN (SELECT id FROM images WHERE study = ?)",
        [study],
    )?;
    ensure!(failed > 0, Refused::Invalid("none of its images has failed".into()));
    db.execute("UPDATE studies SET due = 0 WHERE id = ?", [study])?;
    audit::log(db, Some(study), "retried", json!({"images": failed, "user": user}))
}

pub fn preview(db: &Connection, image: ImageId) -> Result<Vec<u8>> {
    Ok(db.query_row("SELECT preview FROM analyses WHERE image = ?", [image], |row| row.get(0))?)
}
