//! Filing an image: which study it belongs to, and what it does to earlier copies of itself.

use std::fs;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::json;
use tempfile::TempPath;

use super::copies::{self, Comparison, Likeness, Namesake, Verdict};
use super::disk::{self, Hash, UNFILED};
use super::doubts::{self, DoubtKind};
use super::identity::Identity;
use super::images::{self, Instance};
use super::ownership::{self, Loss, Owner, Word};
use super::rejections::{self, RejectionNote};
use super::studies::{self, FETCHED, Study};
use super::{ImageId, Store, StudyId, audit, worklist};

/// Replaced copies count too.
pub const MAX_IMAGES: u32 = 500;
/// Some units give every image one UID.
const MAX_NAMESAKES_ELSEWHERE: u32 = 2;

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
    /// If it is that, and no image.
    pub note: Option<&'a RejectionNote>,
}

pub enum Filing {
    Stored(StudyId),
    /// The study had this picture with this header already.
    Repeated(StudyId),
    StudyFull,
}

impl Incoming<'_> {
    /// The least likely first: those under another Study Instance UID, and then the oldest.
    pub fn namesakes(&self, db: &Connection) -> Result<Vec<Namesake>> {
        let mut query = db.prepare_cached(
            "WITH related (id) AS (SELECT id FROM studies WHERE study_uid = ?1 UNION SELECT study FROM images WHERE study_uid = ?1),
                  named AS NOT MATERIALIZED (SELECT id, study, sha256, vouched FROM images WHERE sop_uid = ?2 AND NOT replaced)
             SELECT * FROM (SELECT *, 0 FROM named WHERE study NOT IN related ORDER BY id DESC LIMIT ?3)
             UNION ALL SELECT *, 1 FROM named WHERE study IN related ORDER BY 5, 1",
        )?;
        let given = (self.identity.study_uid(), &self.instance.sop_uid, MAX_NAMESAKES_ELSEWHERE);
        let namesakes = query.query_map(given, |row| {
            let (image, study, sha256, is_vouched, has_same_study_uid) = row.try_into()?;
            Ok(Namesake { image, study, sha256, is_vouched, has_same_study_uid })
        })?;
        Ok(namesakes.collect::<Result<_, _>>()?)
    }

    /// The comparison with the copy that this is a new one of, and that copy's study.
    fn earlier<'c>(
        &self,
        db: &Connection,
        compared: &'c [Comparison],
    ) -> Result<Option<(&'c Comparison, Study)>> {
        for earlier in compared {
            let home = studies::get(db, earlier.namesake.study)?;
            let (fits, is_here) =
                (home.identity.fits(self.identity), earlier.namesake.has_same_study_uid);
            let is_copy = match earlier.likeness {
                // Under another UID, only another patient makes it a correction.
                Likeness::Same | Likeness::Rewindowed | Likeness::Reoriented => is_here || !fits,
                Likeness::EarlierUnreadable => is_here && fits,
                Likeness::Other => false,
            };
            if is_copy {
                return Ok(Some((earlier, home)));
            }
        }
        Ok(None)
    }

    /// The study that has these very bytes as a record.
    fn recorded(&self, db: &Connection) -> Result<Option<StudyId>> {
        let mut query = db.prepare_cached(
            "SELECT max(study) FROM images WHERE sop_uid = ? AND sha256 = ? AND replaced AND NOT damaged",
        )?;
        Ok(query.query_row((&self.instance.sop_uid, self.sha256), |row| row.get(0))?)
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
            self.file(db, incoming, compared).map(Ok)
        })
    }

    fn file(&self, db: &Connection, incoming: Incoming, compared: &[Comparison]) -> Result<Filing> {
        let (header, recorded) = (incoming.identity, incoming.recorded(db)?);
        let rejection = rejections::reason(db, &incoming.instance.sop_uid, header)?;
        let is_record = incoming.note.is_some() || rejection.is_some();
        let (earlier, home) = incoming.earlier(db, compared)?.filter(|_| !is_record).unzip();
        if let Some(study) = recorded.filter(|_| home.is_none()) {
            return Ok(Filing::Repeated(study));
        }
        let study = match home {
            Some(home) => home,
            None => ownership::fitting(db, header)?
                .map_or_else(|| ownership::new_study(db, header), Ok)?,
        };
        let judged = |earlier| {
            anyhow::Ok((earlier, self.judge(db, (header, incoming.sha256), earlier, &study)?))
        };
        let judged = earlier.map(judged).transpose()?;
        if let Some((_, Verdict::Disputes)) = judged {
            dispute(db, &study, header)?;
        }
        let is_set_aside = matches!(judged, Some((_, Verdict::Repeats | Verdict::Disputes)));
        if is_set_aside && recorded.is_some() {
            return Ok(Filing::Repeated(study.id));
        }
        let count: u32 = db
            .prepare_cached("SELECT count(*) FROM images WHERE study = ?")?
            .query_row([study.id], |row| row.get(0))?;
        if count >= MAX_IMAGES {
            return Ok(Filing::StudyFull);
        }

        let image = insert(db, &incoming, &study, is_record || is_set_aside)?;
        let filing = match (incoming.note, rejection, judged) {
            (Some(note), ..) => {
                self.honour(db, (image, header), note)?;
                if count == 0 {
                    let reason = "Only a rejection note has come for it";
                    db.execute(
                        "UPDATE studies SET dismissed = ? WHERE id = ?",
                        (reason, study.id),
                    )?;
                    worklist::refresh(db, study.id)?;
                }
                Filing::Stored(study.id)
            }
            (_, Some(reason), _) => {
                audit::log(
                    db,
                    Some(study.id),
                    "rejected",
                    json!({"image": image, "reason": reason}),
                )?;
                // It was never in a draft, so it matters only where it would have been the first.
                if !study.is_signed() && images::ids(db, study.id)?.is_empty() {
                    ownership::lose(db, &study, Loss::Rejected(&reason))?;
                }
                Filing::Stored(study.id)
            }
            _ if is_set_aside => Filing::Repeated(study.id),
            (.., Some(judged)) => {
                Filing::Stored(self.correct(db, &incoming, image, judged, &study)?)
            }
            (.., None) => {
                note_arrival(db, &incoming, &study)?;
                // So that the next image need only be compared with the study.
                if !study.is_signed() {
                    ownership::set_identity(db, &study, &study.identity.completed_by(header))?;
                    ownership::heed_age(db, study.id)?;
                }
                if count == 0 || study.dismissed.is_some() {
                    ownership::settle(db, study.id)?;
                }
                Filing::Stored(worklist::refresh(db, study.id)?.id)
            }
        };
        self.place(db, incoming, image).map(|()| filing)
    }

    /// `image` is a new copy of one in `home`. Gives the study that it is then in.
    fn correct(
        &self,
        db: &Connection,
        incoming: &Incoming,
        image: ImageId,
        (earlier, verdict): (&Comparison, Verdict),
        home: &Study,
    ) -> Result<StudyId> {
        let (old, header) = (earlier.namesake.image, incoming.identity);
        let changed =
            copies::changed(&self.header(old).unwrap_or_else(|| home.identity.clone()), header);
        let detail = json!({"image": image, "corrects": old, "picture": earlier.likeness, "changed": changed});
        audit::log(db, Some(home.id), "corrected", detail)?;
        db.execute(
            "UPDATE images SET corrects = ?1, (vouched, origin) = (SELECT vouched, origin FROM images WHERE id = ?1) WHERE id = ?2",
            [old, image],
        )?;
        if !home.is_signed() {
            self.replace(db, home, [old, image], earlier.likeness)?;
            note_arrival(db, incoming, home)?;
        }
        let study = match (verdict, home.is_signed()) {
            (Verdict::Reassigns, _) => {
                // A signed study may show several copies.
                db.execute(
                    "WITH RECURSIVE copy (id) AS (SELECT ? UNION SELECT corrects FROM images JOIN copy USING (id))
                     UPDATE images SET replaced = 1 WHERE id IN copy",
                    [old],
                )?;
                ownership::assign(db, home, &[image], Owner::Patient(header), Word::Header)?
            }
            (_, false) => {
                self.follow_header(db, home, [old, image], (header, &incoming.file))?;
                home.id
            }
            (_, true) => {
                // What was signed stays as it is, so both copies are shown.
                note_arrival(db, incoming, home)?;
                let counted =
                    "UPDATE studies SET late_corrections = late_corrections + 1 WHERE id = ?";
                db.execute(counted, [home.id])?;
                home.id
            }
        };
        if !worklist::refresh(db, study)?.is_signed() {
            ownership::heed_age(db, study)?;
        }
        if home.dismissed.is_some() {
            ownership::settle(db, study)?;
        }
        Ok(study)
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

fn dispute(db: &Connection, study: &Study, header: &Identity) -> Result<()> {
    let words = match study.identity.fits(header) {
        true => "An image came again as it was before a correction. The correction was kept.",
        false => {
            "An image came again under a patient who had been ruled out, by a correction or by a reader. It stays this patient's: check whose it is."
        }
    };
    doubts::raise(db, study.id, DoubtKind::Disputed, words, Some(header))?;
    audit::log(db, Some(study.id), "header not followed", json!({}))?;
    worklist::refresh(db, study.id).map(drop)
}

/// An image under the UID of a study that was joined with this one goes back when that is undone.
fn insert(db: &Connection, incoming: &Incoming, study: &Study, is_record: bool) -> Result<ImageId> {
    let Instance { sop_uid, sop_class, series_uid, excluded } = incoming.instance;
    let own_uid =
        Some(incoming.identity.study_uid()).filter(|uid| *uid != study.identity.study_uid());
    let image = db
        .prepare_cached(
            "INSERT INTO images (study, sop_uid, sop_class, series_uid, excluded, study_uid, sha256, replaced, origin)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, (SELECT max(origin) FROM images WHERE study = ?1 AND study_uid = ?6))",
        )?
        .insert(params![study.id, sop_uid, sop_class, series_uid, excluded, own_uid, incoming.sha256, is_record])
        .map(ImageId)?;
    audit::log(db, Some(study.id), "received", json!({"image": image, "from": incoming.source}))?;
    Ok(image)
}

fn note_arrival(db: &Connection, incoming: &Incoming, study: &Study) -> Result<()> {
    let is_first = study.latest.is_none() && images::ids(db, study.id)?.len() == 1;
    ownership::gain(db, study, 1)?;
    if incoming.is_prior && (is_first || study.dismissed.as_deref() == Some(FETCHED)) {
        db.execute("UPDATE studies SET dismissed = ? WHERE id = ?", (FETCHED, study.id))?;
    }
    Ok(())
}
