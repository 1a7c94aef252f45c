//! Which sentences a draft may hold. The language's grammar lists them, so whatever it does not
//! foresee (a lobe, a measurement, an earlier study, broken English) is refused.

use super::Grammar;
use super::labels::Labels;
use super::mentions::Mention;
use crate::findings::State;

impl Grammar {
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
    pub fn permits(&self, findings: &Labels, words: &[String]) -> bool {
        let settled =
            |place: usize| matches!(findings[place].state, State::Absent | State::Omitted);
        let is_given =
            |(place, said)| findings[place] == said && self.suits(findings, place, words);
        self.is_writable(words)
            && self.label_sentence(words).stated().all(is_given)
            && self.swept(words).into_iter().all(settled)
    }

    /// Beside a consolidation, "no lung opacity" would contradict it, and has to be "no other
    /// lung opacity". Without one, that would refer to nothing.
    pub fn suits(&self, findings: &Labels, place: usize, words: &[String]) -> bool {
        match self.remainder(findings, place) {
            Some(only) => only == words,
            None => self.wordings[place].otherwise.as_deref() != Some(words),
        }
    }

    /// The sentence that denies what is left of a finding, when some of it is raised.
    pub fn remainder(&self, findings: &Labels, place: usize) -> Option<&[String]> {
        let wording = &self.wordings[place];
        let has_exception = wording.swept.iter().any(|&other| findings[other].state.is_raised());
        wording
            .otherwise
            .as_deref()
            .filter(|_| has_exception && findings[place].state == State::Absent)
    }

    /// What a draft's sentences are sorted by: the places that they state. A remainder follows
    /// whatever it makes an exception of.
    pub fn position(&self, places: &[usize], words: &[String]) -> Vec<usize> {
        let wording = places.first().map(|&place| &self.wordings[place]);
        match wording.filter(|wording| wording.otherwise.as_deref() == Some(words)) {
            Some(wording) => {
                wording.swept.iter().copied().max().into_iter().chain([usize::MAX]).collect()
            }
            None => places.to_vec(),
        }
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
        let side_spills =
            self.scheme.is_sided(kind.id) && first.side.is_some() && second.side.is_none();
        let grade_spills =
            self.scheme.is_graded(kind.id) && first.severity.is_some() && second.severity.is_none();
        !(second.state.is_raised() && (side_spills || grade_spills))
    }
}
