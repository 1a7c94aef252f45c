//! Signing exactly what the signer has seen.

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::anatomy::Flaw;
use plainfilm_models::findings::State;
use rusqlite::Connection;
use serde::Deserialize;

use super::critical::Criticality;
use super::unless;
use crate::config::Config;
use crate::store::revision::{Comparison, Revision};
use crate::store::studies::{self, Author, Person, Study};
use crate::store::{StudyId, agreement, history, priors};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// The revision that the signer has read.
    pub revision: u32,
    #[serde(default)]
    pub despite_conflict: bool,
    #[serde(default)]
    pub despite_contradictions: bool,
    #[serde(default)]
    pub critical: Criticality,
    /// The prior study that the signer had on screen.
    #[serde(default)]
    pub compared_with: Option<StudyId>,
}

pub fn sign(
    db: &Connection,
    config: &Config,
    study: StudyId,
    signature: &Signature,
    signer: Person,
) -> Result<()> {
    let study = studies::get(db, study)?;
    let seen = study.open_revision(Some(signature.revision))?;
    unless(study.dismissed.is_none(), "it is dismissed; restore it first")?;
    unless(
        signature.despite_conflict || !study.conflict,
        "another patient's images have its UID; check whose these are and sign again (on the command line, with --despite-conflict)",
    )?;
    unless(study.identity.has_patient(), "it has no patient; give it one on the review page")?;
    match seen.draft() {
        Some(draft) => {
            unless(
                draft.orientation.is_some() || !draft.quality.contains(&Flaw::Mirrored),
                "an image looks mirrored; set image=mirrored or image=as_shown",
            )?;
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
    let by_default = seen.raises_any(&config.critical_findings);
    let revision = Revision {
        critical: signature.critical.decide(None, by_default, &study)?,
        comparison: signature.compared_with.map(|id| comparison(db, &study, id)).transpose()?,
        ..seen.clone()
    };
    history::add_revision(db, &study, revision, Author::Signer(signer))
}

fn comparison(db: &Connection, study: &Study, id: StudyId) -> Result<Comparison> {
    let prior = priors::of(db, study)?.into_iter().find(|prior| prior.id == id);
    unless(prior.is_some(), format!("study {id} is no earlier study of this patient"))?;
    let date = prior.and_then(|prior| prior.identity.date(tags::STUDY_DATE));
    Ok(Comparison { study: id, date: date.map(|date| date.to_string()) })
}
