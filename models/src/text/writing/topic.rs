//! What the decoder words in one go. Topics are worded apart, so an edit changes only the
//! sentences that it concerns.

use crate::findings::{Finding, FindingId, Findings, Modifier, Occurrence, State};

/// One occurrence of a finding, or a few denials.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Topic {
    pub statements: Vec<(FindingId, Occurrence)>,
    /// Whether a denial may use words that cover more than it names, such as "the lungs are clear".
    pub may_sweep: bool,
}

impl Topic {
    /// The decoder's word for any size. It never sees a number, and so cannot change one.
    pub const SIZE: &str = "<size>";
    pub const MAX_DENIALS: usize = 4;

    pub fn of(id: FindingId, occurrence: Occurrence) -> Self {
        Self { statements: vec![(id, occurrence)], may_sweep: false }
    }

    pub fn denying(ids: impl IntoIterator<Item = FindingId>, may_sweep: bool) -> Self {
        let denial = |id| (id, Occurrence::new(State::Absent, []));
        Self { statements: ids.into_iter().map(denial).collect(), may_sweep }
    }

    pub fn is_denial(&self) -> bool {
        self.statements.iter().all(|(_, occurrence)| !occurrence.is_reported())
    }

    pub fn findings(&self) -> Findings {
        self.statements.iter().map(|(id, one)| (*id, Finding::from(one.clone()))).collect()
    }

    /// A word as the decoder has it.
    pub fn masked(word: &str) -> &str {
        if Modifier::measured(word).is_some() { Self::SIZE } else { word }
    }

    /// The decoder's sentences, with this topic's size in its slot.
    pub fn filled(&self, mut sentences: Vec<Vec<String>>) -> Vec<Vec<String>> {
        let size = self.statements.iter().find_map(|(_, occurrence)| occurrence.millimetres());
        for word in sentences.iter_mut().flatten().filter(|word| *word == Self::SIZE) {
            *word = size.map_or(word.clone(), |size| Modifier::size(size).to_string());
        }
        sentences
    }
}
