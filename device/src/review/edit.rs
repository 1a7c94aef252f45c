//! Changing a draft's findings or typed text. Each change is a new revision.

use anyhow::{Context, Result, bail};
use plainfilm_models::Model;
use plainfilm_models::draft::{Draft, Outcome};
use plainfilm_models::findings::{Edit, Edits, FindingId, Rest, State};
use rusqlite::Connection;
use serde::Deserialize;

use super::as_stored;
use crate::store::revision::{Revision, Typed};
use crate::store::studies::{self, Author, Person, Refused};
use crate::store::{Store, StudyId, deployment, history};

#[derive(Default, Deserialize, ts_rs::TS)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// Findings, as a person types them.
    #[ts(as = "Option<_>", optional)]
    pub set: Vec<String>,
    /// The ids of findings that go back to the model's proposal.
    #[ts(as = "Option<_>", optional)]
    pub reset: Vec<FindingId>,
    /// Every undecided finding that is not urgent.
    #[ts(as = "Option<_>", optional)]
    pub rest_absent: bool,
    /// Says that the rest is normal, or takes that back.
    #[ts(optional)]
    pub rest_normal: Option<bool>,
    #[ts(optional)]
    pub typed: Option<Typed>,
}

/// A change that is worded, but not stored yet.
pub struct Edited {
    study: StudyId,
    revision: Revision,
}

/// Outside any transaction, so that no image waits for the writer. With `seen`, it is refused
/// unless that is still the latest revision.
pub fn prepare(
    store: &Store,
    model: &Model,
    (study, seen): (StudyId, Option<u32>),
    change: &Change,
) -> Result<Edited> {
    let old = store.read(|db| studies::get(db, study)?.open_revision(seen).cloned())?;
    if old.draft().is_some_and(|draft| !model.can_word(draft)) {
        // Its own model is gone, and the one in use has other findings.
        store.write(|db| deployment::begin_again(db, study))?;
        bail!(Refused::Revising);
    }
    Ok(Edited { study, revision: changed(model, old, change)? })
}

impl Edited {
    pub fn store(self, db: &Connection, editor: Person) -> Result<()> {
        let study = studies::get(db, self.study)?;
        study.open_revision(Some(self.revision.number))?;
        history::add_revision(db, &study, self.revision, Author::Editor(editor))
    }
}

fn changed(model: &Model, mut revision: Revision, change: &Change) -> Result<Revision> {
    let changes_rest = change.rest_absent || change.rest_normal.is_some();
    if changes_rest || !change.set.is_empty() || !change.reset.is_empty() {
        let old = draft_of(&revision)?;
        let edits = edits_after(model, old, &revision.edits, change)?;
        revision.record.outcome = Outcome::Drafted(model.redraft(old, &edits)?);
        revision.edits = edits;
    }
    if let Some(Typed { findings, impression }) = &change.typed {
        revision.typed =
            Typed { findings: as_stored(findings)?, impression: as_stored(impression)? };
    }
    check_text(model, &mut revision, "")?;
    Ok(revision)
}

fn edits_after(model: &Model, draft: &Draft, old: &Edits, change: &Change) -> Result<Edits> {
    let mut edits = old.clone();
    for &id in &change.reset {
        edits.remove(id);
    }
    if let Some(is_normal) = change.rest_normal {
        edits.rest = if is_normal { Rest::Normal } else { Rest::Unreviewed };
    }
    let rest = draft.in_state(State::Undecided).filter(|entry| change.rest_absent && !entry.urgent);
    rest.for_each(|entry| edits.insert(Edit { id: entry.id, finding: State::Absent.into() }));
    Ok(edits.then(&Edits::parse_list(model.scheme(), &change.set.join(" "))?))
}

pub fn draft_of(revision: &Revision) -> Result<&Draft> {
    let no_findings = || Refused::Invalid("it was not analysed, so it has no findings".into());
    revision.draft().with_context(no_findings)
}

/// Compares a person's typed text, and any addendum, with the draft's findings.
pub fn check_text(model: &Model, revision: &mut Revision, addendum: &str) -> Result<()> {
    let Some(findings) = revision.draft().map(Draft::edited_findings) else { return Ok(()) };
    let texts = [&revision.typed.findings, &revision.typed.impression, addendum];
    let review = model.language()?.review(&findings, &texts);
    (revision.contradictions, revision.codings) = (review.contradictions, review.offers);
    Ok(())
}
