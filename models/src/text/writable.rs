//! Which sentences a draft may hold. The language's grammar lists them, so whatever it does not
//! foresee (a lobe, a measurement, an earlier study, broken English) is refused.

use super::Language;
use super::mentions::Mention;
use crate::findings::{Findings, State};

impl Language {
    /// Whether a sentence says nothing but its labels, and so may be in the decoder's training
    /// text and in a draft.
    pub fn is_writable(&self, words: &[String]) -> bool {
        if !self.sentence.matches(words) {
            return false;
        }
        let reading = self.read(words);
        let mentions = &reading.mentions;
        let consistent = mentions.iter().enumerate().all(|(at, first)| {
            mentions[at + 1..].iter().all(|second| self.may_follow(first, second))
        });
        !mentions.is_empty() && reading.modifiers_attached && consistent
    }

    /// Whether a draft of `findings` may hold the sentence: it is writable, each of its labels is
    /// one of the findings, and it sweeps away nothing that is in question.
    pub fn permits(&self, findings: &Findings, words: &[String]) -> bool {
        let settled =
            |place: usize| matches!(findings[place].state, State::Absent | State::Omitted);
        self.is_writable(words)
            && self.label_sentence(words).stated().all(|(place, said)| findings[place] == said)
            && self.swept(words).into_iter().all(settled)
    }

    /// The places of the findings that a sentence denies without labelling them, as "the lungs
    /// are clear" denies scarring.
    pub fn swept(&self, words: &[String]) -> Vec<usize> {
        let labels = self.label_sentence(words);
        let denied = labels.stated().filter(|(_, finding)| finding.state == State::Absent);
        denied
            .map(|(place, _)| &self.wordings[place])
            .filter(|wording| wording.sweeping.occur_in(words))
            .flat_map(|wording| wording.swept.iter().copied())
            .collect()
    }

    fn may_follow(&self, first: &Mention, second: &Mention) -> bool {
        // "No effusion or effusion" is a decoder's stutter. One word may describe two sites.
        if first.place == second.place {
            return first.term == second.term;
        }
        // A reader would take "mild left atelectasis and edema" for mild left edema.
        let kind = &self.scheme.kinds()[second.place];
        let (first, second) = (first.finding, second.finding);
        let side_spills = kind.sided && first.side.is_some() && second.side.is_none();
        let grade_spills = kind.graded && first.severity.is_some() && second.severity.is_none();
        !(second.state.is_raised() && (side_spills || grade_spills))
    }
}
