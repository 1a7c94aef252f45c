//! Filing an image: which study it belongs to, and what it does to earlier copies of itself.

use std::fs;

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph;
use plainfilm_models::reading::Refusal;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempPath;

use super::disk::{self, Hash, UNFILED};
use super::identity::Identity;
use super::images::{self, Instance, Novelty};
use super::studies::{self, Study};
use super::{ImageId, Json, Store, StudyId, audit, trusted_time, worklist};
use crate::clock;

/// Replaced copies count too.
pub const MAX_IMAGES: u32 = 500;
/// Why a study that came from an archive, only to be compared with, is off the worklist.
pub const FETCHED: &str = "fetched as a prior";
/// What the audit trail says was corrected. It never gives the values.
const AUDITED: [(dicom_core::Tag, &str); 7] = [
    (tags::PATIENT_NAME, "name"),
    (tags::PATIENT_ID, "patient ID"),
    (tags::ISSUER_OF_PATIENT_ID, "issuer"),
    (tags::PATIENT_BIRTH_DATE, "birth date"),
    (tags::PATIENT_SEX, "sex"),
    (tags::ACCESSION_NUMBER, "accession number"),
    (tags::STUDY_DATE, "study date"),
];

/// A whole file on the store's disk, with what its header says.
pub struct Incoming<'a> {
    pub file: TempPath,
    pub sha256: Hash,
    pub identity: &'a Identity,
    pub instance: &'a Instance,
    /// It must hold no patient data.
    pub source: &'a str,
    /// It was fetched only to be compared with, so its study is not for reading.
    pub is_prior: bool,
}

/// A stored image with the same study and instance UIDs as an incoming one.
#[derive(Clone, Copy, PartialEq)]
pub struct Namesake {
    pub image: ImageId,
    pub study: StudyId,
    pub sha256: Option<Hash>,
}

/// How an incoming picture compares with a namesake's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    Same,
    /// The same stored values, shown in other shades.
    Rewindowed,
    /// Flipped or turned.
    Reoriented,
    Other,
    EarlierUnreadable,
}

pub struct Comparison {
    pub namesake: Namesake,
    pub likeness: Likeness,
    pub has_new_header: bool,
}

pub enum Filing {
    Stored(StudyId),
    /// The study had this picture with this header already.
    Repeated(StudyId),
    StudyFull,
}

impl Incoming<'_> {
    fn study_uid(&self) -> &str {
        self.identity.text(tags::STUDY_INSTANCE_UID)
    }

    /// Oldest first.
    pub fn namesakes(&self, db: &Connection) -> Result<Vec<Namesake>> {
        let mut query = db.prepare_cached(
            "SELECT id, study, sha256 FROM images WHERE sop_uid = ?2 AND NOT replaced AND study IN (
                 SELECT id FROM studies WHERE study_uid = ?1 UNION SELECT study FROM images WHERE study_uid = ?1)
             ORDER BY id",
        )?;
        let namesakes = query.query_map([self.study_uid(), &self.instance.sop_uid], |row| {
            Ok(Namesake { image: row.get(0)?, study: row.get(1)?, sha256: row.get(2)? })
        })?;
        Ok(namesakes.collect::<Result<_, _>>()?)
    }

    /// The studies with its UID, and those into which a person has moved an image with it.
    fn candidates(&self, db: &Connection) -> Result<Vec<Study>> {
        let mut query = db.prepare_cached(
            "SELECT study FROM images WHERE study_uid = ?1 UNION ALL SELECT id FROM studies WHERE study_uid = ?1",
        )?;
        let ids = query.query_map([self.study_uid()], |row| row.get(0))?;
        ids.map(|id| studies::get(db, id?)).collect()
    }

    fn fits(&self, study: &Study) -> bool {
        !study.identity.patient().conflicts_with(&self.identity.patient())
    }

    fn has_uid_of(&self, study: &Study) -> bool {
        study.identity.text(tags::STUDY_INSTANCE_UID) == self.study_uid()
    }
}

impl Store {
    /// The image is on disk when this returns. It is handed back if its namesakes are no longer
    /// those that it was compared with.
    pub fn add_image<'a>(
        &self,
        incoming: Incoming<'a>,
        known: &[Namesake],
        compared: &[Comparison],
    ) -> Result<Result<Filing, Incoming<'a>>> {
        self.write(|db| {
            if incoming.namesakes(db)? != known {
                return Ok(Err(incoming));
            }
            let candidates = incoming.candidates(db)?;
            let home =
                |earlier: &Comparison| candidates.iter().find(|it| it.id == earlier.namesake.study);
            let earlier = compared
                .iter()
                .filter_map(|earlier| Some((earlier, home(earlier)?)))
                .find(|(earlier, home)| match earlier.likeness {
                    Likeness::Same | Likeness::Rewindowed | Likeness::Reoriented => true,
                    Likeness::EarlierUnreadable => incoming.fits(home),
                    Likeness::Other => false,
                });
            let fitting = candidates.iter().find(|study| incoming.fits(study));
            let study = match (earlier, fitting) {
                // A correction that makes it the image of another patient who has this UID moves it there.
                (Some((earlier, home)), Some(other))
                    if earlier.has_new_header && !incoming.fits(home) && !home.is_signed() =>
                {
                    other
                }
                (Some((_, study)), _) | (None, Some(study)) => study,
                (None, None) => &studies::get(db, new_study(db, &incoming, &candidates)?)?,
            };
            let count: u32 = db
                .prepare_cached("SELECT count(*) FROM images WHERE study = ?")?
                .query_row([study.id], |row| row.get(0))?;
            if count >= MAX_IMAGES {
                return Ok(Ok(Filing::StudyFull));
            }

            let image = insert(db, &incoming, study)?;
            let filing = match earlier {
                Some((earlier, _))
                    if earlier.likeness == Likeness::Same && !earlier.has_new_header =>
                {
                    db.execute("UPDATE images SET replaced = 1 WHERE id = ?", [image])?;
                    Filing::Repeated(study.id)
                }
                _ => {
                    note_arrival(db, &incoming, study)?;
                    if let Some((earlier, home)) = earlier {
                        self.correct(db, &incoming, image, earlier, [home, study])?;
                    }
                    worklist::refresh(db, study.id)?;
                    Filing::Stored(study.id)
                }
            };
            self.place(db, incoming, image).map(|()| Ok(filing))
        })
    }

    /// `home` is the earlier copy's study, and `study` the new one's.
    fn correct(
        &self,
        db: &Connection,
        incoming: &Incoming,
        image: ImageId,
        earlier: &Comparison,
        [home, study]: [&Study; 2],
    ) -> Result<()> {
        let old = earlier.namesake.image;
        let differs =
            |tag| earlier.has_new_header && home.identity.text(tag) != incoming.identity.text(tag);
        let changed: Vec<_> =
            AUDITED.iter().filter(|(tag, _)| differs(*tag)).map(|it| it.1).collect();
        let detail = json!({"image": image, "corrects": old, "picture": earlier.likeness, "changed": changed});
        audit::log(db, Some(study.id), "corrected", detail)?;
        if home.is_signed() {
            // What was signed stays as it is, so both copies are shown.
            db.execute(
                "UPDATE studies SET late_corrections = late_corrections + 1 WHERE id = ?",
                [home.id],
            )?;
            return Ok(());
        }

        let was_drafted_from = |it: &images::StoredImage| it.id == old && it.chest().is_some();
        let before = images::of_study(db, home.id)?.into_iter().find(was_drafted_from);
        let novelty = match (earlier.likeness, before) {
            (Likeness::Reoriented, _) => Novelty::Reoriented,
            (Likeness::Same, Some(before)) if home.id == study.id => before.novelty,
            _ => Novelty::New,
        };
        db.execute("UPDATE images SET unseen = ? WHERE id = ?", (novelty as u8, image))?;
        db.execute("UPDATE images SET replaced = 1 WHERE id = ?", [old])?;
        db.execute("DELETE FROM analyses WHERE image = ?", [old])?;
        // A draft that waits would leave under the new header.
        db.execute(
            "DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL",
            [home.id],
        )?;
        if home.id != study.id {
            return leave(db, incoming, home.id, study.id);
        }
        if earlier.has_new_header && incoming.has_uid_of(study) {
            set_identity(db, study.id, incoming.identity)?;
            self.exclude_outdated(db, incoming, image, study)?;
        }
        Ok(())
    }

    /// The study's other images still have the old header. That does no harm, unless it names
    /// another person altogether, or makes a child of an adult.
    fn exclude_outdated(
        &self,
        db: &Connection,
        incoming: &Incoming,
        corrected: ImageId,
        study: &Study,
    ) -> Result<()> {
        let (old, new) = (&study.identity, incoming.identity);
        let stated =
            [tags::PATIENT_ID, tags::PATIENT_NAME].map(|tag| [old.text(tag), new.text(tag)]);
        let is_kept = |[old, new]: &[&str; 2]| !old.is_empty() && old == new;
        let is_another_person = !incoming.fits(study) && !stated.iter().any(is_kept);
        let says_child = |file: &std::path::Path| {
            let tags = radiograph::read_tags(file).ok().flatten();
            tags.as_ref().and_then(Refusal::from_tags) == Some(Refusal::Child)
        };
        let is_adult = !says_child(&incoming.file);
        for other in images::ids(db, study.id)?.into_iter().filter(|&other| other != corrected) {
            let reason = if is_another_person {
                "it still names the patient from before a correction; send it again with the right one"
            } else if is_adult && says_child(&self.image_file(other)) {
                "it still has the age from before a correction; send it again with the right one"
            } else {
                continue;
            };
            db.execute("UPDATE images SET excluded = ? WHERE id = ?", (reason, other))?;
            db.execute("DELETE FROM analyses WHERE image = ?", [other])?;
        }
        Ok(())
    }

    /// If the commit never comes, the next image gets this number and finds the file in its way.
    /// Nobody was told that it was stored, but it is kept all the same, until it is sent again.
    fn place(&self, db: &Connection, incoming: Incoming, image: ImageId) -> Result<()> {
        let unfiled = |hash: &Hash| self.folder.join(format!("{UNFILED}/{}.dcm", disk::hex(hash)));
        let path = self.image_file(image);
        if path.exists() {
            let aside = unfiled(&disk::digest(&path)?);
            let folder = disk::make_parent(&aside)?;
            fs::rename(&path, &aside)?;
            disk::sync_folder(folder)?;
        }
        let folder = disk::make_parent(&path)?;
        incoming.file.persist(&path)?;
        disk::sync_folder(folder)?;
        db.prepare_cached("UPDATE images SET stamp = ? WHERE id = ?")?
            .execute((disk::stamp(&path), image))?;
        let _ = fs::remove_file(unfiled(&incoming.sha256));
        Ok(())
    }
}

/// Two patients under one UID are two studies, and both are flagged.
fn new_study(db: &Connection, incoming: &Incoming, others: &[Study]) -> Result<StudyId> {
    let study = db
        .prepare_cached(
            "INSERT INTO studies (study_uid, identity, first_received, last_received, conflict) VALUES (?1, ?2, ?3, ?3, ?4)",
        )?
        .insert(params![incoming.study_uid(), Json(incoming.identity), clock::now(), !others.is_empty()])
        .map(StudyId)?;
    for other in others {
        db.execute("UPDATE studies SET conflict = 1 WHERE id = ?", [other.id])?;
        if !other.is_signed() {
            db.execute(
                "DELETE FROM deliveries WHERE study = ? AND next_attempt IS NOT NULL",
                [other.id],
            )?;
        }
        worklist::refresh(db, other.id)?;
    }
    if !others.is_empty() {
        audit::log(db, Some(study), "patient conflict", json!({}))?;
    }
    Ok(study)
}

fn insert(db: &Connection, incoming: &Incoming, study: &Study) -> Result<ImageId> {
    let Instance { sop_uid, sop_class, series_uid, excluded } = incoming.instance;
    let own_uid = Some(incoming.study_uid()).filter(|_| !incoming.has_uid_of(study));
    let image = db
        .prepare_cached(
            "INSERT INTO images (study, sop_uid, sop_class, series_uid, excluded, study_uid, sha256) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![study.id, sop_uid, sop_class, series_uid, excluded, own_uid, incoming.sha256])
        .map(ImageId)?;
    audit::log(db, Some(study.id), "received", json!({"image": image, "from": incoming.source}))?;
    Ok(image)
}

fn note_arrival(db: &Connection, incoming: &Incoming, study: &Study) -> Result<()> {
    let is_only_fetched = incoming.is_prior
        && (study.dismissed.as_deref() == Some(FETCHED) || images::ids(db, study.id)?.len() == 1);
    db.prepare_cached(
        "UPDATE studies SET last_received = ?1, dismissed = ?3, late_images = late_images + (status = 'signed'),
         due = CASE WHEN status != 'signed' THEN min(coalesce(due, ?1), ?1) END WHERE id = ?2",
    )?
    .execute((clock::now(), study.id, is_only_fetched.then_some(FETCHED)))?;
    trusted_time::note_change(db, study.id)?;
    // So that the next image need only be compared with the study.
    if !study.is_signed() && incoming.fits(study) {
        set_identity(db, study.id, &study.identity.completed_by(incoming.identity))?;
    }
    Ok(())
}

fn set_identity(db: &Connection, study: StudyId, identity: &Identity) -> Result<()> {
    db.prepare_cached("UPDATE studies SET identity = ? WHERE id = ?")?
        .execute((Json(identity), study))?;
    Ok(())
}

/// After an image has moved from `home`. If that was its last, only one patient may be left under the UID.
fn leave(db: &Connection, incoming: &Incoming, home: StudyId, to: StudyId) -> Result<()> {
    if !images::ids(db, home)?.is_empty() {
        db.execute("UPDATE studies SET due = 0 WHERE id = ?", [home])?;
        return Ok(());
    }
    let reason = format!("Its image was corrected, and is now in study {to}.");
    db.execute(
        "UPDATE studies SET dismissed = ?, due = NULL, unsent = 0 WHERE id = ?",
        (reason, home),
    )?;
    worklist::refresh(db, home)?;
    let mut left = 0;
    for study in incoming.candidates(db)? {
        left += usize::from(study.id != to && !images::ids(db, study.id)?.is_empty());
    }
    db.execute("UPDATE studies SET conflict = ? WHERE id = ?", (left > 0, to))?;
    Ok(())
}
