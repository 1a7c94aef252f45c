//! Adding to a signed report: text, corrected findings, or who was told of a critical result.

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::draft::{Draft, Outcome};
use plainfilm_models::findings::{Edits, FindingId, Scheme, State};
use rusqlite::Connection;
use serde::Deserialize;

use super::critical::Criticality;
use super::{as_stored, edit, unless};
use crate::config::Config;
use crate::store::revision::{Addendum, Revision};
use crate::store::studies::{self, Author, Person, Refused, Study};
use crate::store::{ImageId, Store, StudyId, history, images};
use crate::wording;

#[derive(Deserialize, ts_rs::TS)]
#[serde(deny_unknown_fields)]
pub struct NewAddendum {
    /// The signed revision on screen.
    pub revision: u32,
    /// The images on screen, late ones included.
    pub images: Vec<ImageId>,
    pub text: String,
    /// Corrected findings, as a person types them. Without it, the findings follow the text.
    pub set: Option<Vec<String>>,
    #[serde(default)]
    #[ts(as = "Option<_>", optional)]
    pub critical: Criticality,
}

/// An addendum that is worded, but not stored yet.
pub struct Prepared {
    study: StudyId,
    pub revision: Revision,
}

fn signed_as_seen(study: &Study, seen: u32) -> Result<&Revision> {
    let signed = study.latest.as_ref().filter(|_| study.is_signed());
    let signed = signed.with_context(|| Refused::Invalid("it is not signed yet".into()))?;
    ensure!(seen == signed.number, Refused::Stale(signed.number));
    Ok(signed)
}

/// Outside any transaction, so that no image waits for the writer.
pub fn prepare(
    store: &Store,
    (model, config): (&Model, &Config),
    study: StudyId,
    new: &NewAddendum,
) -> Result<Prepared> {
    let study = store.read(|db| studies::get(db, study))?;
    let signed = signed_as_seen(&study, new.revision)?;
    let mut revision = Revision { images: new.images.clone(), ..signed.clone() };
    let typed = as_stored(&new.text)?.trim().to_owned();
    let edits = match &new.set {
        Some(set) => Edits::parse_list(model.scheme(), &set.join(" "))?,
        None => edits_in(model, signed, &typed)?,
    };
    let corrected = correct(model, &mut revision, &edits)?;
    let changes = corrected.iter().filter_map(|&id| {
        Some(change_in_words(model.scheme(), id, signed.draft()?, revision.draft()?))
    });
    let mut lines: Vec<String> = changes.collect();
    edit::check_text(model, &mut revision, &typed)?;
    lines.push(typed);

    let is_newly_critical = corrected
        .iter()
        .any(|id| config.critical_findings.contains(id) && revision.raises_any(&[*id]));
    // Whoever was told of the old result has not been told of a new one.
    let before = signed.critical.clone().filter(|_| !is_newly_critical);
    revision.critical = new.critical.decide(before, is_newly_critical, &study)?;
    if revision.critical != signed.critical {
        let withdrawn = "The result is no longer marked as critical.";
        lines.push(revision.communication().unwrap_or_else(|| withdrawn.to_owned()));
    }
    lines.retain(|line| !line.is_empty());
    let text = lines.join("\n");
    revision.addendum = Some(Addendum { amends: signed.number, text, corrected: Some(corrected) });
    Ok(Prepared { study: study.id, revision })
}

impl Prepared {
    pub fn sign(self, db: &Connection, signer: Person) -> Result<()> {
        let study = studies::get(db, self.study)?;
        signed_as_seen(&study, self.revision.number)?;
        ensure!(self.revision.images == images::ids(db, study.id)?, Refused::Revising);
        let is_empty = self.revision.addendum.as_ref().is_none_or(|it| it.text.is_empty());
        unless(!is_empty, "the addendum is empty")?;
        history::add_revision(db, &study, self.revision, Author::Signer(signer))
    }
}

/// What would make the findings agree with a text.
fn edits_in(model: &Model, revision: &Revision, text: &str) -> Result<Edits> {
    let Some(draft) = revision.draft() else { return Ok(Edits::default()) };
    let review = model.language()?.review(&draft.edited_findings(), &[text]);
    Ok(review.contradictions.iter().chain(&review.offers).map(|it| it.edit()).collect())
}

/// Words the report again, and gives the findings that the edits change.
fn correct(model: &Model, revision: &mut Revision, edits: &Edits) -> Result<Vec<FindingId>> {
    if edits.is_empty() {
        return Ok(Vec::new());
    }
    let old = edit::draft_of(revision)?;
    let is_changed = |id: &FindingId| old.entry(id).map(|it| &it.finding) != edits.get(*id);
    let changed: Vec<_> = edits.iter().map(|edit| edit.id).filter(is_changed).collect();
    if changed.is_empty() {
        return Ok(changed);
    }
    let all = revision.edits.clone().then(edits);
    let mut draft = model.redraft(old, &all)?;
    let undecided = draft.names_in(State::Undecided);
    unless(undecided.is_empty(), format!("these findings are undecided: {undecided}"))?;
    // The heat maps are those of the model that read the images, which may since have been replaced.
    for entry in &mut draft.findings {
        entry.observation = old.entry(&entry.id).and_then(|old| old.observation);
    }
    (revision.record.outcome, revision.edits) = (Outcome::Drafted(draft), all);
    Ok(changed)
}

fn change_in_words(scheme: &Scheme, id: FindingId, before: &Draft, after: &Draft) -> String {
    let words = |draft: &Draft| Some(wording::finding(scheme, id, &draft.entry(&id)?.finding));
    let name = after.entry(&id).map_or(&*id, |entry| &entry.name);
    let old = words(before).map(|old| format!(" It was reported as {old}.")).unwrap_or_default();
    format!("Correction: {name} is {}.{old}", words(after).unwrap_or_default())
}
