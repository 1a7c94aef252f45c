//! Images: filing them, and what the model made of each.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::examination::Examination;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempPath;

use super::identity::Identity;
use super::{Json, Store, audit, sync_folder};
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

pub struct Image {
    pub id: i64,
    pub instance: Instance,
    /// With the model's version.
    pub verdict: Option<(String, Verdict)>,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    /// Of the tags alone, if the image failed.
    pub examination: Examination,
    pub failure: Option<String>,
}

impl Store {
    pub fn image_file(&self, image: i64) -> PathBuf {
        self.folder.join(format!("images/{}/{image}.dcm", image / FILES_A_FOLDER))
    }

    /// Gives the study's number, or `None` for a repeat. `file` is on this disk already.
    pub fn add_image(
        &self,
        file: TempPath,
        identity: &Identity,
        instance: &Instance,
        source: &str,
    ) -> Result<Option<i64>> {
        self.write(|db| {
            let (now, study) = (clock::now(), study_of(db, identity)?);
            let Instance { sop_uid, sop_class, series_uid, excluded } = instance;
            let mut known = db.prepare_cached("SELECT 1 FROM images WHERE study = ? AND sop_uid = ?")?;
            if known.exists(params![study, sop_uid])? {
                return Ok(None);
            }
            let image = db
                .prepare_cached("INSERT INTO images (study, sop_uid, sop_class, series_uid, excluded) VALUES (?, ?, ?, ?, ?)")?
                .insert(params![study, sop_uid, sop_class, series_uid, excluded])?;
            db.prepare_cached(
                "UPDATE studies SET last_received = ?1, late_images = late_images + (status = 'signed'),
                 due = CASE WHEN status != 'signed' THEN min(coalesce(due, ?1), ?1) END WHERE id = ?2",
            )?
            .execute([now, study])?;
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
            Ok(Some(study))
        })
    }
}

/// Found or made. Two patients under one UID are two studies, and both are flagged.
fn study_of(db: &Connection, identity: &Identity) -> Result<i64> {
    let (uid, patient) = (identity.text(tags::STUDY_INSTANCE_UID), identity.patient_key());
    let mut find =
        db.prepare_cached("SELECT id FROM studies WHERE study_uid = ? AND patient_key = ?")?;
    if let Some(study) = find.query_row([uid, &patient], |row| row.get(0)).optional()? {
        return Ok(study);
    }
    let conflict =
        db.prepare_cached("UPDATE studies SET conflict = 1 WHERE study_uid = ?")?.execute([uid])?
            > 0;
    let study = db
        .prepare_cached(
            "INSERT INTO studies (study_uid, patient_key, identity, first_received, last_received, conflict)
             VALUES (?1, ?2, ?3, ?4, ?4, ?5)",
        )?
        .insert(params![uid, patient, Json(identity), clock::now(), conflict])?;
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
pub fn of_study(db: &Connection, study: i64) -> Result<Vec<Image>> {
    let mut query = db.prepare_cached(
        "SELECT id, sop_uid, sop_class, series_uid, excluded, model, verdict
         FROM images LEFT JOIN examinations ON image = id WHERE study = ? ORDER BY id",
    )?;
    let images = query.query_map([study], |row| {
        let instance = Instance {
            sop_uid: row.get(1)?,
            sop_class: row.get(2)?,
            series_uid: row.get(3)?,
            excluded: row.get(4)?,
        };
        let verdict = row.get::<_, Option<Json<Verdict>>>(6)?.map(|verdict| verdict.0);
        Ok(Image {
            id: row.get(0)?,
            instance,
            verdict: row.get::<_, Option<String>>(5)?.zip(verdict),
        })
    })?;
    Ok(images.collect::<Result<_, _>>()?)
}

pub fn ids(db: &Connection, study: i64) -> Result<Vec<i64>> {
    let mut query = db.prepare_cached("SELECT id FROM images WHERE study = ? ORDER BY id")?;
    Ok(query.query_map([study], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn set_verdict(
    db: &Connection,
    image: i64,
    model: &str,
    verdict: &Verdict,
    preview: &[u8],
) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO examinations VALUES (?, ?, ?, ?)")?
        .execute(params![image, model, Json(verdict), preview])?;
    Ok(())
}

pub fn preview(db: &Connection, image: i64) -> Result<Vec<u8>> {
    Ok(db
        .query_row("SELECT preview FROM examinations WHERE image = ?", [image], |row| row.get(0))?)
}
