//! What becomes of a reader's work when a study's images or its patient change. Each change is an act
//! that waits for the drafter, which has the model to word it.

use anyhow::Result;
use rusqlite::Connection;

use super::revision::Revision;
use super::studies::{self, Study};
use super::work::{Act, Work, finding_of};
use super::{ImageId, Json, StudyId, images};

/// With the acts that wait.
fn work(study: &Study) -> Work {
    let mut work = study.latest.as_ref().map(|it| it.actions.work()).unwrap_or_default();
    study.pending.iter().for_each(|act| work.apply(act));
    work
}

/// Unless it would change nothing.
pub(super) fn add(db: &Connection, study: StudyId, act: Act) -> Result<()> {
    let mut study = studies::get(db, study)?;
    let before = work(&study);
    study.pending.push(act);
    if work(&study) != before {
        db.execute(
            "UPDATE studies SET pending = ?, due = 0 WHERE id = ?",
            (Json(&study.pending), study.id),
        )?;
    }
    Ok(())
}

pub(super) fn ask_again(db: &Connection, study: StudyId) -> Result<()> {
    add(
        db,
        study,
        Act::AskAgain("An image has left this study, and this may have been on it.".into()),
    )
}

/// All the images of `from` are going into `to`, and are not there yet.
pub(super) fn carry(db: &Connection, from: &Study, to: &Study) -> Result<()> {
    let mut work = work(from);
    if !from.identity.fits(&to.identity) {
        work.apply(&Act::OtherPatient);
    }
    let (draft, has_own) =
        (to.latest.as_ref().and_then(Revision::draft), !images::ids(db, to.id)?.is_empty());
    let contested = work.findings.iter().filter(|(id, held)| {
        let own = draft
            .and_then(|draft| draft.entry(id))
            .filter(|it| it.edited || it.state().is_in_question());
        has_own && (to.is_due || own.is_some_and(|own| own.finding != finding_of(held)))
    });
    let contested = contested.map(|(&id, _)| id).collect();
    add(db, to.id, Act::Adopt(work.into(), contested))
}

/// The `joined` images have gone back to `from`, and what it brought goes with them. The study is as
/// it was before they left. If nobody has worked on it since the join, and it is left with just the
/// images of that time, its work is again what it was then.
pub(super) fn undo_join(
    db: &Connection,
    study: &Study,
    from: &Study,
    joined: &[ImageId],
) -> Result<()> {
    let (mut before, mut is_as_then) = (Work::default(), false);
    let mut is_worked_on = false;
    for number in (1..=study.revision_number()).rev() {
        let revision = studies::revision(db, study.id, number)?;
        if !revision.images.iter().any(|image| joined.contains(image)) {
            is_as_then = !is_worked_on && revision.images == images::ids(db, study.id)?;
            before = revision.actions.work();
            break;
        }
        is_worked_on |= revision.author().is_some();
    }
    let act = match is_as_then {
        true => Act::Revert(before.into()),
        false => Act::Disown([work(from), before].into()),
    };
    add(db, study.id, act)
}
