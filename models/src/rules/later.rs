//! The rules that a node applies to a stored study.

use crate::draft::{Draft, Entry};
use crate::findings::{Finding, FindingId, Findings, State};

/// What new images have to say, to hold a person's work against. A frontal view speaks for itself,
/// and a lateral one by what it adds to the study's findings.
pub fn shown_by_late_images(
    frontals: &[Findings],
    before: Option<&Findings>,
    now: &Findings,
) -> Vec<(FindingId, Finding)> {
    let has_risen = |&(id, finding): &(FindingId, &Finding)| {
        before.is_some_and(|before| suspicion(finding) > suspicion(&before[id]))
    };
    let shown = frontals.iter().flat_map(Findings::iter).chain(now.iter().filter(has_risen));
    shown.filter(|(_, it)| suspicion(it) > 0).map(|(id, finding)| (id, finding.clone())).collect()
}

/// An image that lacks a finding does not speak against it: another view may show it.
pub fn speaks_against(shown: &Finding, set: &Finding) -> bool {
    let sides = shown.side().zip(set.side());
    suspicion(shown) > suspicion(set) || sides.is_some_and(|(shown, set)| shown.and(set) != set)
}

fn suspicion(finding: &Finding) -> u8 {
    match finding.state() {
        State::Present => 2,
        State::Uncertain | State::Undecided => 1,
        State::Absent | State::Omitted | State::NotAssessed | State::Obscured => 0,
    }
}

/// The findings that make a report critical, given the site's list.
pub fn critical<'a>(draft: &'a Draft, list: &'a [FindingId]) -> impl Iterator<Item = &'a Entry> {
    let raised = draft.findings.iter().filter(|it| it.state().is_raised() && !it.can_wait);
    raised.filter(|entry| list.contains(&entry.id))
}
