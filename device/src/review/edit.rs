//! Changing a draft's findings or typed text. Each change is a new revision.

use anyhow::{Context, Result, bail};
use plainfilm_models::findings::{Edits, State};
use rusqlite::Connection;
use serde::Deserialize;

use super::as_stored;
use crate::record::{Draft, Outcome};
use crate::reporter::Reporter;
use crate::store::revision::{Revision, Typed};
use crate::store::studies::{self, Author, Person, Refused};
use crate::store::{Store, deployment};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// Findings, as a person types them.
    pub set: Vec<String>,
    /// The ids of findings that go back to the model's proposal.
    pub reset: Vec<String>,
    /// Every undecided finding that is not urgent.
    pub rest_absent: bool,
    pub typed: Option<Typed>,
}

fn id_of(edit: &str) -> &str {
    edit.split('=').next().unwrap_or_default()
}

/// A change that is worded, but not stored yet.
pub struct Edited {
    study: i64,
    revision: Revision,
}

/// Outside any transaction, so that no image waits for the writer. With `seen`, it is refused
/// unless that is still the latest revision.
pub fn prepare(
    store: &Store,
    reporter: &Reporter,
    (study, seen): (i64, Option<u32>),
    change: &Change,
) -> Result<Edited> {
    let old = store.read(|db| studies::get(db, study)?.open_revision(seen).cloned())?;
    if old.draft().is_some_and(|draft| !reporter.can_word(draft)) {
        // Its own model is gone, and the one in use has other findings.
        store.write(|db| deployment::begin_again(db, study))?;
        bail!(Refused::Revising);
    }
    Ok(Edited { study, revision: changed(reporter, old, change)? })
}

impl Edited {
    pub fn store(self, db: &Connection, editor: Person) -> Result<()> {
        let study = studies::get(db, self.study)?;
        study.open_revision(Some(self.revision.number))?;
        studies::add_revision(db, &study, self.revision, Author::Editor(editor))
    }
}

fn changed(reporter: &Reporter, mut revision: Revision, change: &Change) -> Result<Revision> {
    if change.rest_absent || !change.set.is_empty() || !change.reset.is_empty() {
        let no_findings = || Refused::Invalid("it was not analysed, so it has no findings".into());
        let old = revision.draft().with_context(no_findings)?;
        let edits = edits_after(reporter, old, &revision.edits, change)?;
        revision.record.outcome = Outcome::Drafted(reporter.redraft(old, &edits)?);
        revision.edits = edits;
    }
    if let Some(Typed { findings, impression }) = &change.typed {
        revision.typed =
            Typed { findings: as_stored(findings)?, impression: as_stored(impression)? };
    }
    revision.contradictions = reporter.contradictions(revision.draft(), &revision.typed);
    Ok(revision)
}

fn edits_after(
    reporter: &Reporter,
    draft: &Draft,
    old: &[String],
    change: &Change,
) -> Result<Vec<String>> {
    let scheme = reporter.scheme();
    let rest = draft.in_state(State::Undecided).filter(|entry| change.rest_absent && !entry.urgent);
    let rest: Vec<String> = rest.map(|entry| format!("{}=absent", entry.id)).collect();
    let new = Edits::parse(scheme, rest.iter().map(String::as_str))?
        .then(&Edits::parse_list(scheme, &change.set.join(" "))?)
        .typed(scheme);
    let is_replaced =
        |edit: &&String| new.iter().chain(&change.reset).any(|other| id_of(other) == id_of(edit));
    Ok(old.iter().filter(|edit| !is_replaced(edit)).chain(&new).cloned().collect())
}
