//! Putting a study right on a person's word: dismissing it, giving images their patient, joining it
//! with another, or saying that it is as it should be.

use anyhow::{Result, ensure};
use dicom_dictionary_std::tags;
use rusqlite::Connection;
use serde_json::json;

use super::doubts::{self, DoubtKind};
use super::identity::Identity;
use super::ownership::{self, BY_JOIN, Loss, Owner, Word};
use super::studies::{self, Author, Person, Refused, Study};
use super::{
    ImageId, Json, Store, StudyId, audit, copies, handover, history, images, listeners, queue,
    withdrawals, worklist,
};

/// Views of one exam may be taken on either side of midnight.
const MAX_DAYS_APART: i64 = 1;

fn invalid(cause: impl Into<String>) -> Refused {
    Refused::Invalid(cause.into())
}

/// The unsigned study, if it is still listed and as the person saw it.
fn as_seen(db: &Connection, study: StudyId, revision: Option<u32>) -> Result<Study> {
    let study = studies::get(db, study)?;
    study.open_revision(revision)?;
    ensure!(!study.is_signed(), Refused::Signed);
    ensure!(study.dismissed.is_none(), invalid("it is dismissed"));
    Ok(study)
}

/// The reason is typed, and so stays out of the audit trail.
pub fn dismiss(
    db: &Connection,
    (study, revision): (StudyId, u32),
    reason: &str,
    person: Person,
) -> Result<()> {
    let seen = as_seen(db, study, Some(revision))?;
    // After a restore, a sound report that the store has lost may stand in a draft's place.
    if !queue::is_untracked(db, study)? {
        withdrawals::withdraw(
            db,
            &seen,
            "The study has been dismissed, and gets no report.",
            None,
        )?;
    }
    db.execute("UPDATE studies SET dismissed = ? WHERE id = ?", (reason, study))?;
    ownership::settle(db, study)?;
    audit::log(db, Some(study), "dismissed", json!({"revision": revision, "user": person.user}))
}

/// A study that was joined with another gets its images back.
pub fn restore(db: &Connection, study: StudyId, person: Person) -> Result<()> {
    let dismissed = studies::get(db, study)?;
    ensure!(dismissed.dismissed.is_some(), invalid("it is not dismissed"));
    if let Some(into) = dismissed.joined_into {
        undo_join(db, study, into)?;
    }
    ensure!(!images::ids(db, study)?.is_empty(), invalid("it has no images any more"));
    db.execute(
        "UPDATE studies SET dismissed = NULL, silent = 0, joined_into = NULL WHERE id = ?",
        [study],
    )?;
    ownership::settle(db, study)?;
    audit::log(db, Some(study), "restored", json!({"user": person.user}))
}

/// Its images go back, with any that have come for it since, and so does what it gave the other's order.
fn undo_join(db: &Connection, study: StudyId, into: StudyId) -> Result<()> {
    let holder = studies::get(db, into).map_err(|_| invalid(format!("study {into} is gone")))?;
    let later = format!("study {into} has since been joined with another; restore that first");
    ensure!(holder.joined_into.is_none(), invalid(later));
    let signed = format!("its images were reported with study {into}; withdraw that report first");
    ensure!(!holder.is_signed(), invalid(signed));
    let mut query = db.prepare(
        "WITH RECURSIVE joined (id) AS (SELECT ?1 UNION SELECT s.id FROM studies s JOIN joined ON joined_into = joined.id)
         SELECT id, origin FROM images WHERE study = ?2 AND NOT replaced AND origin IN joined",
    )?;
    let own = query.query_map([study, into], |row| <(ImageId, StudyId)>::try_from(row))?;
    let own = own.collect::<Result<Vec<_>, _>>()?;
    for &(image, origin) in &own {
        ownership::move_images(db, &[image], &holder, study, origin != study)?;
        if origin == study {
            db.execute("UPDATE images SET vouched = vouched & ~? WHERE id = ?", (BY_JOIN, image))?;
        }
    }
    ownership::lose(db, &holder, Loss::Moved(study))?;
    let moved: Vec<_> = own.into_iter().map(|(image, _)| image).collect();
    handover::undo_join(db, &holder, &studies::get(db, study)?, &moved)?;
    let lent = db.query_row("SELECT lent FROM studies WHERE id = ?", [study], |row| row.get(0))?;
    if let Some(Json::<[Identity; 2]>([before, after])) = lent {
        ownership::set_identity(db, &holder, &holder.identity.changed_like(&after, &before))?;
    }
    for id in [into, study] {
        ownership::heed_age(db, id)?;
        ownership::draft_again(db, id)?;
    }
    Ok(())
}

impl Store {
    /// The `chosen` images, or else all, are those of the patient whom `typed` puts into an identity.
    /// Gives the study that they are then in.
    pub fn identify(
        &self,
        db: &Connection,
        (study, revision): (StudyId, u32),
        (typed, chosen): (impl Fn(&Identity) -> Identity, Option<&[ImageId]>),
        person: Person,
    ) -> Result<StudyId> {
        let old = as_seen(db, study, Some(revision))?;
        let all = images::ids(db, study)?;
        let mut moved = all.clone();
        moved.retain(|image| chosen.is_none_or(|chosen| chosen.contains(image)));
        let is_known = chosen.is_none_or(|chosen| chosen.iter().all(|image| all.contains(image)));
        ensure!(is_known && !moved.is_empty(), invalid("choose among this study's images"));

        let identity = typed(&self.order_for(db, &old, &moved, &typed(&old.identity))?);
        let stays = "that is this study's patient; to change a detail, choose all its images";
        ensure!(moved == all || !old.identity.fits(&identity), invalid(stays));
        let to = ownership::assign(db, &old, &moved, Owner::Patient(&identity), Word::Person)?;
        if to == study {
            // So that nobody signs for a patient whom they have not seen named.
            let content = old.open_revision(None)?.clone();
            history::add_revision(db, &old, content, Author::Editor(person))?;
        }
        if !studies::get(db, to)?.is_signed() {
            ownership::heed_age(db, to)?;
        }
        let detail = json!({"images": moved, "into": to, "by": person.name, "user": person.user});
        audit::log(db, Some(study), "patient set", detail).map(|()| to)
    }

    /// The study's identity, with an order only if that is the patient's own: the one that the study
    /// has, or one from a header of these images that named the patient.
    fn order_for(
        &self,
        db: &Connection,
        study: &Study,
        moved: &[ImageId],
        patient: &Identity,
    ) -> Result<Identity> {
        if study.identity.has_order_of(patient) {
            return Ok(study.identity.clone());
        }
        for &image in moved {
            let copies = copies::replaced_copies(db, image)?.into_iter().map(|copy| copy.0);
            let mut headers = [image].into_iter().chain(copies).filter_map(|it| self.header(it));
            let names_them = |it: &Identity| {
                it.has_patient() && it.fits(patient) && it.study_uid() == patient.study_uid()
            };
            if let Some(header) = headers.find(names_them) {
                return Ok(header);
            }
        }
        Ok(study.identity.without_order())
    }
}

/// Its images move into the other study, and it stays behind, dismissed.
pub fn join(
    db: &Connection,
    (study, revision): (StudyId, u32),
    (into, despite_dates): (StudyId, bool),
    person: Person,
) -> Result<()> {
    ensure!(study != into, invalid("a study cannot be joined with itself"));
    let own = as_seen(db, study, Some(revision))?;
    let other = as_seen(db, into, None).map_err(|cause| match cause.downcast::<Refused>() {
        Ok(refused) => invalid(format!("study {into}: {refused}")).into(),
        Err(fault) => fault,
    })?;
    if let [Some(one), Some(two)] = [&own, &other].map(|it| it.identity.date(tags::STUDY_DATE)) {
        let is_one_exam = despite_dates || (one - two).num_days().abs() <= MAX_DAYS_APART;
        let cause =
            format!("the two were taken on {one} and on {two}; confirm that they are one exam");
        ensure!(is_one_exam, invalid(cause));
    }
    let images = images::ids(db, study)?;
    ownership::assign(db, &own, &images, Owner::Study(into), Word::Person)?;
    ownership::heed_age(db, into)?;
    let user = person.user;
    audit::log(db, Some(study), "joined", json!({"into": into, "images": images, "user": user}))?;
    audit::log(db, Some(into), "gained images", json!({"from": study, "user": user}))
}

/// A person has checked what the study is flagged for, and its images are its patient's. With `seen`,
/// it is refused unless those are still its flags.
pub fn confirm(
    db: &Connection,
    study: StudyId,
    seen: Option<&[String]>,
    person: Person,
) -> Result<()> {
    let flagged = studies::get(db, study)?;
    let is_seen = |flag: String| seen.is_none_or(|seen| seen.contains(&flag));
    ensure!(flagged.flags().all(is_seen), Refused::Stale(flagged.revision_number()));
    ensure!(flagged.needs_check(), invalid("it has nothing to confirm"));
    let kinds: Vec<DoubtKind> = flagged.doubts.iter().map(|doubt| doubt.kind).collect();
    doubts::clear(db, study, &kinds)?;
    db.execute("UPDATE studies SET conflict = 0 WHERE id = ?", [study])?;
    if !flagged.is_signed() {
        queue::offer_draft(db, study)?;
    }
    worklist::refresh(db, study)?;
    let detail = json!({"doubts": kinds, "conflict": flagged.conflict, "by": person.name, "user": person.user});
    audit::log(db, Some(study), "confirmed", detail)
}

/// Somebody who was told of the study's critical result has heard that it was corrected or withdrawn.
pub fn record_call(db: &Connection, study: StudyId, whom: &str, person: Person) -> Result<()> {
    let is_owed = listeners::owed(db, study)?.iter().any(|owed| owed == whom);
    ensure!(is_owed, invalid("nobody of that name is still to hear of a correction"));
    listeners::tell(db, study, whom)?;
    worklist::refresh(db, study)?;
    audit::log(db, Some(study), "correction told", json!({"by": person.name, "user": person.user}))
}
