//! Sentences that were not written from the findings: whether they agree with each other.

use super::Language;
use crate::findings::FindingId;

/// The findings that a sentence speaks of.
#[derive(Clone, Debug)]
pub struct Claims {
    raised: Vec<FindingId>,
    denied: Vec<FindingId>,
    /// Denied without being named, as "the lungs are clear" denies scarring.
    swept: Vec<FindingId>,
}

impl Claims {
    pub fn is_empty(&self) -> bool {
        self.raised.is_empty() && self.denied.is_empty() && self.swept.is_empty()
    }

    pub fn raised(&self) -> &[FindingId] {
        &self.raised
    }

    /// Whether two sentences contradict or repeat each other.
    pub fn clash_with(&self, other: &Self) -> bool {
        let speaks_of = |one: &Self, id: &FindingId| {
            [&one.raised, &one.denied, &one.swept].iter().any(|ids| ids.contains(id))
        };
        let both_deny = self.denied.iter().filter(|id| other.denied.contains(id)).count();
        // "The lungs are clear" says more than "no airspace disease", and reports often have both.
        let allowed = usize::from(self.swept.is_empty() != other.swept.is_empty());
        both_deny > allowed
            || self.raised.iter().any(|id| speaks_of(other, id))
            || other.raised.iter().any(|id| speaks_of(self, id))
    }
}

impl Language {
    pub fn claims(&self, words: &[String]) -> Claims {
        let labels = self.label_sentence(words);
        let ids = |raised: bool| {
            let stated = labels.stated().filter(|(_, it)| it.state().is_raised() == raised);
            stated.map(|(id, _)| id).collect()
        };
        Claims { raised: ids(true), denied: ids(false), swept: self.swept(words) }
    }
}
