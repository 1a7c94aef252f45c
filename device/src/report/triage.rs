//! Where an unsigned study belongs in somebody else's worklist.

use plainfilm_models::draft::Priority;

use super::codes::{Code, OWN_SCHEME};
use crate::store::revision::Revision;

pub struct Triage {
    /// From 1, which is read first, to 5.
    pub rank: u8,
    pub code: Code<'static>,
    /// HL7's codes: stat, as soon as possible, or routine.
    pub priority: char,
    /// It is never "normal", which only a signer can say.
    pub abnormal_flag: Option<&'static str>,
}

/// `None` once it is signed. The order is that of our own worklist.
pub fn of(revision: &Revision) -> Option<Triage> {
    let draft = revision.draft();
    let is_troubled =
        draft.is_some_and(|it| !it.quality.is_empty()) || !revision.record.notes.is_empty();
    let priority = draft.map(|draft| match draft.priority() {
        Priority::LikelyNormal if is_troubled => Priority::Routine,
        other => other,
    });
    let (rank, words, hl7, abnormal_flag) = match priority {
        Some(Priority::Urgent) => (1, "Urgent", 'S', Some("AA")),
        Some(Priority::PossiblyUrgent) => (2, "Possibly urgent", 'A', Some("A")),
        Some(Priority::Abnormal) => (3, "Abnormal", 'R', Some("A")),
        None => (3, "Not analysed", 'R', None),
        Some(Priority::Routine) => (4, "Routine", 'R', None),
        Some(Priority::LikelyNormal) => (5, "Likely normal", 'R', None),
    };
    let code = Code(priority.map_or("not_analysed", Priority::word), OWN_SCHEME, words);
    revision.signer.is_none().then_some(Triage { rank, code, priority: hl7, abnormal_flag })
}
