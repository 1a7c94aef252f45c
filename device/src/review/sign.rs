//! Signing exactly what the signer has seen, and adding to it afterwards.

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::State;
use rusqlite::Connection;
use serde::Deserialize;

use super::as_stored;
use crate::store::revision::{Addendum, Revision};
use crate::store::studies::{self, Author, Person, Refused};
use crate::store::{ImageId, StudyId, agreement, history, images};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// The revision that the signer has read.
    pub revision: u32,
    #[serde(default)]
    pub despite_conflict: bool,
    #[serde(default)]
    pub despite_contradictions: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewAddendum {
    /// The signed revision on screen.
    pub revision: u32,
    /// The images on screen, late ones included.
    pub images: Vec<ImageId>,
    pub text: String,
}

fn unless(holds: bool, cause: impl Into<String>) -> Result<(), Refused> {
    if holds { Ok(()) } else { Err(Refused::Invalid(cause.into())) }
}

pub fn sign(db: &Connection, study: StudyId, signature: &Signature, signer: Person) -> Result<()> {
    let study = studies::get(db, study)?;
    let seen = study.open_revision(Some(signature.revision))?;
    unless(
        signature.despite_conflict || !study.conflict,
        "another patient's images have its UID; check whose these are and sign again (on the command line, with --despite-conflict)",
    )?;
    match seen.draft() {
        Some(draft) => {
            let undecided: Vec<&str> =
                draft.in_state(State::Undecided).map(|entry| entry.id.as_str()).collect();
            let cause = format!("these findings are undecided: {}", undecided.join(", "));
            unless(undecided.is_empty(), cause)?;
            let reopened: Vec<String> = seen.unanswered().map(ToString::to_string).collect();
            let cause = format!(
                "a later image speaks against these edits, so set them again: {}",
                reopened.join(", ")
            );
            unless(reopened.is_empty(), cause)?;
            agreement::count(db, &seen.record.model, draft)?;
        }
        None => {
            unless(!seen.typed.is_blank(), "it was not analysed, so there is no report to sign")?
        }
    }
    unless(
        signature.despite_contradictions || seen.contradictions.is_empty(),
        "its typed text contradicts a finding; correct one, or confirm both (on the command line, with --despite-contradictions)",
    )?;
    history::add_revision(db, &study, seen.clone(), Author::Signer(signer))
}

pub fn add_addendum(
    db: &Connection,
    study: StudyId,
    new: &NewAddendum,
    signer: Person,
) -> Result<()> {
    let study = studies::get(db, study)?;
    let signed = study.latest.as_ref().filter(|_| study.is_signed());
    let signed = signed.with_context(|| Refused::Invalid("it is not signed yet".into()))?;
    ensure!(new.revision == signed.number, Refused::Stale(signed.number));
    let images = images::ids(db, study.id)?;
    ensure!(new.images == images, Refused::Revising);
    let text = as_stored(&new.text)?.trim().to_owned();
    unless(!text.is_empty(), "the addendum is empty")?;
    let addendum = Some(Addendum { amends: signed.number, text, corrected: None });
    let revision = Revision { addendum, images, ..signed.clone() };
    history::add_revision(db, &study, revision, Author::Signer(signer))
}
