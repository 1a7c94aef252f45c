//! Sentences that were not written from the findings: whether they agree with each other, and with a draft.

use std::slice;

use super::lexicon::Cue;
use super::{Language, prose};
use crate::findings::{FindingId, Findings, Side, State};

/// Besides the language's own cues, these call something normal.
const REASSURING: &str = "adequate aerated age-appropriate appropriate clear expanded free good inflated \
    intact limits midline negative normally preserved satisfactory sharp symmetric well well-aerated \
    well-expanded well-inflated";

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

    /// The sentences that a person might add to the draft of `findings`. Each names an incidental
    /// sign that the classifier cannot see, and otherwise says only what the draft does. None denies
    /// anything or calls it normal: what the draft does not deny has not been ruled out.
    pub fn suggestions(&self, findings: &Findings, sentences: &[Vec<String>]) -> Vec<String> {
        let is_suggested = |words: &&Vec<String>| {
            let labels = self.label_sentence(words);
            let is_unseen = |id: FindingId| {
                findings.state(id) == State::NotAssessed
                    && self.scheme.kind(&id).is_some_and(|kind| kind.incidental)
            };
            let is_borne_out = labels.stated().all(|(id, said)| {
                let known = &findings[id];
                (said.state() == known.state() || is_unseen(id))
                    && said.state() != State::Absent
                    && said.side().is_none_or(|side| known.side() == Some(side))
                    && said.severity().zip(known.severity()).is_none_or(|(said, own)| said == own)
            });
            let terms = self.lexicon.terms(words);
            let has = |cues: &[Cue]| terms.iter().any(|term| term.is(cues));
            let uses =
                |list: &str| list.split(' ').any(|listed| words.iter().any(|word| word == listed));
            let reassures = has(&[Cue::Negation, Cue::NegationAfter, Cue::Normal, Cue::Borderline])
                || uses(REASSURING);
            let mut modifiers = terms.iter().flat_map(|term| term.modifiers());
            let guesses_a_side = modifiers.any(|word| Side::from_word(&word).is_some())
                && labels.stated().all(|(_, said)| said.side().is_none());
            let adds_a_sign = labels.stated().any(|(id, _)| is_unseen(id));
            adds_a_sign && is_borne_out && !reassures && !guesses_a_side
        };
        sentences.iter().filter(is_suggested).map(|words| prose(slice::from_ref(words))).collect()
    }
}
