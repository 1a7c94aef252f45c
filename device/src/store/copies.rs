//! What a new copy of a picture does to the one that a study has, and whose word its header is.

use std::path::Path;

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph;
use plainfilm_models::reading::Refusal;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::disk::Hash;
use super::identity::Identity;
use super::images::{self, Novelty};
use super::studies::Study;
use super::{ImageId, Store, StudyId, ownership, queue};

/// A unit that gives every image one UID has no end of earlier copies.
const MAX_EARLIER_HEADERS: u32 = 16;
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

/// A study's image with the same instance UID as an incoming one.
#[derive(Clone, Copy, PartialEq)]
pub struct Namesake {
    pub image: ImageId,
    pub study: StudyId,
    pub sha256: Option<Hash>,
    /// A person has said whose it is.
    pub(super) is_vouched: bool,
    /// It came under the incoming one's Study Instance UID, or was moved to that.
    pub(super) has_same_study_uid: bool,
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

/// What a new copy comes to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    /// It says nothing new.
    Repeats,
    /// It brings back what was corrected, or goes against a person's word. Only a person can follow it.
    Disputes,
    /// It replaces the earlier copy, and stays the same patient's.
    Corrects,
    /// It replaces the earlier copy, and is another patient's.
    Reassigns,
}

impl Store {
    /// `home` is the earlier copy's study.
    pub(super) fn judge(
        &self,
        db: &Connection,
        (header, sha256): (&Identity, Hash),
        earlier: &Comparison,
        home: &Study,
    ) -> Result<Verdict> {
        let Namesake { image, is_vouched, has_same_study_uid, .. } = earlier.namesake;
        if earlier.likeness == Likeness::Same && !earlier.has_new_header {
            return Ok(Verdict::Repeats);
        }
        let last = self.header(image);
        let keeps_patient = last.as_ref().is_some_and(|last| last.patient() == header.patient());
        let fits = home.identity.fits(header);
        let replaced = replaced_copies(db, image)?;
        // Unless a person has already gone back to it.
        if replaced.iter().any(|copy| copy.1 == Some(sha256)) && (keeps_patient || !fits) {
            let is_slight =
                last.as_ref() == Some(header) && earlier.likeness != Likeness::Reoriented;
            return Ok(if is_slight { Verdict::Repeats } else { Verdict::Disputes });
        }
        if fits || keeps_patient {
            return Ok(Verdict::Corrects);
        }
        let mut before = replaced.iter().filter_map(|copy| self.header(copy.0));
        if is_vouched || before.any(|before| before.has_patient() && before.fits(header)) {
            return Ok(Verdict::Disputes);
        }
        // A birth date or a sex is mended for the whole study, unless somebody under its UID has those.
        let is_mended = has_same_study_uid
            && !home.is_signed()
            && home.identity.patient().has_id_and_name_of(&header.patient())
            && last.is_some_and(|last| home.identity.corrected(&last, header).fits(header))
            && ownership::fitting(db, header)?.is_none();
        Ok(if is_mended { Verdict::Corrects } else { Verdict::Reassigns })
    }

    /// In an unsigned study, which is as it was before.
    pub(super) fn replace(
        &self,
        db: &Connection,
        study: &Study,
        [old, new]: [ImageId; 2],
        likeness: Likeness,
    ) -> Result<()> {
        let was_drafted_from = |it: &images::StoredImage| it.id == old && it.chest().is_some();
        let before = images::of_study(db, study.id)?.into_iter().find(was_drafted_from);
        let novelty = match (likeness, before) {
            (Likeness::Reoriented, _) => Novelty::Reoriented,
            (Likeness::Same, Some(before)) => before.novelty,
            _ => Novelty::New,
        };
        db.execute(
            "UPDATE images SET unseen = ?, corrects = NULL WHERE id = ?",
            (novelty as u8, new),
        )?;
        db.execute("UPDATE images SET replaced = 1 WHERE id = ?", [old])?;
        db.execute("DELETE FROM analyses WHERE image = ?", [old])?;
        // A draft that waits would leave under the new header.
        queue::cancel(db, study.id)
    }

    /// What has changed from the old copy's header to the new one's takes effect in an unsigned study.
    pub(super) fn follow_header(
        &self,
        db: &Connection,
        study: &Study,
        [old, new]: [ImageId; 2],
        (header, file): (&Identity, &Path),
    ) -> Result<()> {
        if header.study_uid() != study.identity.study_uid() {
            return Ok(());
        }
        let last = self.header(old).unwrap_or_else(|| study.identity.clone());
        let corrected = study.identity.corrected(&last, header);
        if !corrected.fits(header) {
            // The order in it is that of a patient whom a person has overruled.
            return Ok(());
        }
        ownership::set_identity(db, study, &corrected.completed_by(header))?;
        if says_child(file) {
            return Ok(());
        }
        // The study's other images still have the old header, which would make a child of an adult.
        for other in images::ids(db, study.id)?.into_iter().filter(|&other| other != new) {
            if says_child(&self.image_file(other)) {
                let reason = "it still has the age from before a correction; send it again with the right one";
                db.execute("UPDATE images SET excluded = ? WHERE id = ?", (reason, other))?;
                db.execute("DELETE FROM analyses WHERE image = ?", [other])?;
            }
        }
        Ok(())
    }
}

/// The copies with its instance UID that were set aside, in any study. The latest is first.
pub(super) fn replaced_copies(
    db: &Connection,
    image: ImageId,
) -> Result<Vec<(ImageId, Option<Hash>)>> {
    let mut query = db.prepare_cached(
        "SELECT copy.id, copy.sha256 FROM images own JOIN images copy USING (sop_uid)
         WHERE own.id = ? AND copy.replaced ORDER BY copy.id DESC LIMIT ?",
    )?;
    let copies = query.query_map((image, MAX_EARLIER_HEADERS), |row| row.try_into())?;
    Ok(copies.collect::<Result<_, _>>()?)
}

/// In words, for the audit trail.
pub(super) fn changed(old: &Identity, new: &Identity) -> Vec<&'static str> {
    AUDITED.iter().filter(|(tag, _)| old.text(*tag) != new.text(*tag)).map(|it| it.1).collect()
}

fn says_child(file: &Path) -> bool {
    let tags = radiograph::read_tags(file).ok().flatten();
    tags.as_ref().and_then(Refusal::from_tags) == Some(Refusal::Child)
}
