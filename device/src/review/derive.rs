//! From the model's proposal and the actions of people to all else that a revision holds.

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::draft::{Draft, Entry, Outcome};
use plainfilm_models::findings::{Edit, FindingId};

use crate::store::revision::Revision;
use crate::store::work::{Reopened, finding_of};

/// `worded` is a revision with the same proposal. Its draft stays word for word if the findings do,
/// even where another model is now in use.
pub fn derive(model: &Model, revision: &mut Revision, worded: &[&Revision]) -> Result<()> {
    let (work, record) = (revision.actions.work(), &mut revision.record);
    let edits = work.edits();
    match (worded.iter().find(|it| it.actions.work().edits() == edits), &record.proposal) {
        (Some(same), _) => record.outcome = same.record.outcome.clone(),
        (None, Some(proposal)) => record.outcome = Outcome::Drafted(model.word(proposal, &edits)?),
        (None, None) => {}
    }
    let draft = revision.record.outcome.draft().ok();
    let texts = [&*work.typed.findings, &work.typed.impression, &work.note];
    // Without a draft there is nothing to code, but the text may still name a critical result.
    let findings = draft.map(Draft::edited_findings).unwrap_or_default();
    let review = model.language()?.review(&findings, &texts);

    let unanswered = |(&id, reopened): (&FindingId, &Reopened)| {
        let is_open = !draft?.entry(&id)?.covered;
        is_open.then(|| Edit { id, finding: finding_of(&reopened.was) })
    };
    let sizes = |entry: &Entry| {
        let all = work.findings.get(&entry.id).into_iter().flatten();
        let sizes =
            all.filter(|it| it.is_sized_at_detector()).map(|it| it.occurrence.millimetres());
        Vec::from_iter(sizes.flatten().map(|size| (entry.name.clone(), size)))
    };
    revision.reopened = work.reopened.iter().filter_map(unanswered).collect();
    revision.at_detector = draft.iter().flat_map(|draft| &draft.findings).flat_map(sizes).collect();
    (revision.contradictions, revision.codings) = (review.contradictions, review.offers);
    (revision.typed, revision.comparison) = (work.typed, work.comparison);
    Ok(())
}
