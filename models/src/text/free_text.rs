//! Sentences that were not written from the findings: whether they agree with each other, and with a draft.

use std::slice;

use super::labels::Labels;
use super::lexicon::Cue;
use super::{Grammar, prose};
use crate::findings::State;

/// Signs that no finding of the scheme stands for. A sentence without one adds nothing to a draft.
const SIGNS: &str = "arthritic atherosclerosis atherosclerotic blunted blunting bullae bullous cabg \
    calcification calcifications clips coarse congestion crowding deformity demineralized ectasia ectatic \
    elevated elevation eventration flattened flattening kyphosis lymph markings osteopenia osteopenic \
    postsurgical sternotomy surgical";
/// Besides the language's own cues, these call something normal.
const REASSURING: &str = "adequate aerated age-appropriate appropriate clear expanded free good inflated \
    intact limits midline negative normally preserved satisfactory sharp symmetric well well-aerated \
    well-expanded well-inflated";

/// The places of the findings that a sentence speaks of.
#[derive(Clone, Debug)]
pub struct Claims {
    raised: Vec<usize>,
    denied: Vec<usize>,
    /// Denied without being named, as "the lungs are clear" denies scarring.
    swept: Vec<usize>,
}

impl Claims {
    /// Whether two sentences contradict or repeat each other.
    pub fn clash_with(&self, other: &Self) -> bool {
        let speaks_of = |one: &Self, place: &usize| {
            [&one.raised, &one.denied, &one.swept].iter().any(|places| places.contains(place))
        };
        let both_deny = self.denied.iter().filter(|place| other.denied.contains(place)).count();
        // "The lungs are clear" says more than "no airspace disease", and reports often have both.
        let allowed = usize::from(self.swept.is_empty() != other.swept.is_empty());
        both_deny > allowed
            || self.raised.iter().any(|place| speaks_of(other, place))
            || other.raised.iter().any(|place| speaks_of(self, place))
    }
}

impl Grammar {
    pub fn claims(&self, words: &[String]) -> Claims {
        let labels = self.label_sentence(words);
        let places = |raised: bool| {
            let stated = labels.stated().filter(|(_, finding)| finding.state.is_raised() == raised);
            stated.map(|(place, _)| place).collect()
        };
        Claims { raised: places(true), denied: places(false), swept: self.swept(words) }
    }

    /// The sentences that a person might add to the draft of `findings`. Each names a sign that a
    /// draft cannot, and says of the scheme's findings only what the draft does. None denies anything
    /// or calls it normal: what the draft does not deny has not been ruled out.
    pub fn suggestions(&self, findings: &Labels, sentences: &[Vec<String>]) -> Vec<String> {
        let is_suggested = |words: &&Vec<String>| {
            let labels = self.label_sentence(words);
            let is_borne_out = labels.stated().all(|(place, said)| {
                let known = findings[place];
                said.state == known.state
                    && said.state != State::Absent
                    && said.side.is_none_or(|side| known.side == Some(side))
                    && said
                        .severity
                        .is_none_or(|grade| known.severity.is_none_or(|own| own == grade))
            });
            let terms = self.lexicon.terms(words);
            let has = |cues: &[Cue]| terms.iter().any(|term| term.is(cues));
            let uses =
                |list: &str| list.split(' ').any(|listed| words.iter().any(|word| word == listed));
            let reassures = has(&[Cue::Negation, Cue::NegationAfter, Cue::Normal, Cue::Borderline])
                || uses(REASSURING);
            let guesses_a_side = has(&[Cue::Left, Cue::Right, Cue::Bilateral])
                && labels.stated().all(|(_, said)| said.side.is_none());
            uses(SIGNS) && is_borne_out && !reassures && !guesses_a_side
        };
        sentences.iter().filter(is_suggested).map(|words| prose(slice::from_ref(words))).collect()
    }
}
