//! A person's edit was about the images that they saw. A later image reopens each one that it speaks against.

use plainfilm_models::Model;
use plainfilm_models::findings::{Edit, Edits, Finding, Findings, ImageEdits, Rest, State};
use plainfilm_models::reading::study_scores;

use crate::store::images::{Novelty, StoredImage};
use crate::store::revision::Revision;

/// The edits that still stand, and all those that are reopened and not answered yet.
pub fn reopen(model: &Model, latest: &Revision, images: &[StoredImage]) -> (Edits, Vec<Edit>) {
    let (mut edits, mut reopened) =
        (latest.edits.clone(), latest.unanswered().cloned().collect::<Vec<_>>());
    let assess = |images: &[&StoredImage]| {
        let analyses = images.iter().filter_map(|image| image.analysis.as_ref());
        study_scores(analyses).ok().map(|scores| model.assess(&scores).findings)
    };
    let (new, seen): (Vec<_>, Vec<_>) =
        images.iter().partition(|image| image.novelty > Novelty::Seen);
    if !new.is_empty() {
        // It was said of the earlier images.
        edits.rest = Rest::Unreviewed;
    }
    let Some(now) = assess(&images.iter().collect::<Vec<_>>()).filter(|_| !new.is_empty()) else {
        return (edits, reopened);
    };
    // A frontal view speaks for itself, and a lateral one by what it adds to the study.
    let frontals: Vec<Findings> = new.iter().filter_map(|&image| assess(&[image])).collect();
    if !frontals.is_empty() {
        // Whether it is mirrored, and where its heart ends, was said of another image.
        edits.image = ImageEdits::default();
    }
    let before = assess(&seen);
    let is_reoriented = new.iter().any(|image| image.novelty == Novelty::Reoriented);

    for edit in latest.edits.iter() {
        let (set, proposed) = (&edit.finding, &now[edit.id]);
        let has_risen =
            before.as_ref().is_some_and(|it| suspicion(proposed) > suspicion(&it[edit.id]));
        let shown =
            frontals.iter().map(|frontal| &frontal[edit.id]).chain(has_risen.then_some(proposed));
        if !(shown.into_iter().any(|shown| speaks_against(shown, set))
            || is_reoriented && set.side().is_some())
        {
            continue;
        }
        edits.remove(edit.id);
        if set.state().is_raised() && !proposed.state().is_in_question() {
            // The model's own proposal would deny what a person saw.
            edits.insert(Edit { id: edit.id, finding: State::Undecided.into() });
        }
        reopened.retain(|earlier| earlier.id != edit.id);
        reopened.push(edit);
    }
    (edits, reopened)
}

fn suspicion(finding: &Finding) -> u8 {
    match finding.state() {
        State::Present => 2,
        State::Uncertain | State::Undecided => 1,
        State::Absent | State::Omitted | State::NotAssessed => 0,
    }
}

/// An image that lacks a finding does not speak against it: another view may show it.
fn speaks_against(shown: &Finding, set: &Finding) -> bool {
    let sides = shown.side().zip(set.side());
    suspicion(shown) > suspicion(set) || sides.is_some_and(|(shown, set)| shown.and(set) != set)
}
