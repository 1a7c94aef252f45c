//! Words as numbers, and findings as the writer's input.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::findings::{Finding, FindingKind, Findings, Scheme, Severity, Side, State};

const SPECIAL_WORDS: [&str; 4] = ["<pad>", "<start>", "<end>", "."];
/// The states that prose can give a finding.
const STATED: usize = 3;
/// Added to the attention score of a slot that holds no label.
const MASKED: f32 = -1e4;

/// The special words, then the rest in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary(Vec<String>);

/// TS-MRGen's labels, in one slot for each finding and a last one for "No Finding".
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    /// `[slots]`
    pub labels: Vec<i64>,
    /// `[slots, LABEL_WORDS]`
    pub words: Vec<i64>,
    /// `[slots]`
    pub mask: Vec<f32>,
}

impl Vocabulary {
    pub const PAD: usize = 0;
    pub const START: usize = 1;
    pub const END: usize = 2;
    pub const FULL_STOP: usize = 3;

    /// The words of the training text, and those of every label.
    pub fn new<'a>(scheme: &'a Scheme, text: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words: BTreeSet<&str> = text.into_iter().collect();
        words.extend(scheme.kinds().iter().flat_map(|kind| kind.id.split('_')));
        words.extend(State::ALL[..STATED].iter().map(|state| state.word()));
        words.extend(Side::ALL.iter().map(|side| side.word()));
        words.extend(Severity::ALL.iter().map(|severity| severity.word()));
        words.retain(|word| !SPECIAL_WORDS.contains(word));
        Self(SPECIAL_WORDS.into_iter().chain(words).map(str::to_owned).collect())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }

    /// Of an ordinary word.
    pub fn id(&self, word: &str) -> Option<usize> {
        let ordinary = self.0.get(SPECIAL_WORDS.len()..)?;
        Some(SPECIAL_WORDS.len() + ordinary.binary_search_by(|own| own.as_str().cmp(word)).ok()?)
    }

    /// Each sentence and its full stop, or `None` if a word is unknown.
    pub fn encode(&self, sentences: &[Vec<String>]) -> Option<Vec<usize>> {
        let ids = sentences.iter().flat_map(|words| {
            words.iter().map(|word| self.id(word)).chain([Some(Self::FULL_STOP)])
        });
        ids.collect()
    }

    pub fn decode(&self, ids: &[usize]) -> Vec<Vec<String>> {
        let sentences = ids.split(|&id| id == Self::FULL_STOP).filter(|ids| !ids.is_empty());
        sentences
            .map(|ids| ids.iter().filter_map(|&id| self.0.get(id).cloned()).collect())
            .collect()
    }

    fn label_words(&self, kind: &FindingKind, finding: &Finding) -> [i64; Prompt::LABEL_WORDS] {
        let name = kind.id.split('_').take(Prompt::LABEL_WORDS - 3);
        let modifiers = [finding.side().map(Side::word), finding.severity().map(Severity::word)];
        let rest = [finding.state().word()].into_iter().chain(modifiers.into_iter().flatten());
        let mut ids = name.map(|word| self.id(word)).chain(rest.map(|word| self.id(word)));
        std::array::from_fn(|_| ids.next().flatten().unwrap_or(Self::PAD) as i64)
    }
}

impl Prompt {
    /// Up to three for the name, then state, side and severity.
    pub const LABEL_WORDS: usize = 6;

    pub fn slots(scheme: &Scheme) -> usize {
        scheme.kinds().len() + 1
    }

    pub fn label_count(scheme: &Scheme) -> usize {
        scheme.kinds().len() * STATED + 2
    }

    pub fn new(scheme: &Scheme, vocabulary: &Vocabulary, findings: &Findings) -> Self {
        let slots = Self::slots(scheme);
        let mut labels = vec![0; slots];
        let mut words = vec![[Vocabulary::PAD as i64; Self::LABEL_WORDS]; slots];
        let mut mask = vec![MASKED; slots];
        for (id, finding) in findings.stated() {
            let Some(place) = scheme.position(&id) else { continue };
            labels[place] = (place * STATED + finding.state() as usize) as i64;
            words[place] = vocabulary.label_words(&scheme.kinds()[place], finding);
            mask[place] = 0.0;
        }
        let any_raised = findings.iter().any(|(_, finding)| finding.state().is_raised());
        labels[slots - 1] = ((slots - 1) * STATED + usize::from(any_raised)) as i64;
        mask[slots - 1] = 0.0;
        Self { labels, words: words.into_flattened(), mask }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Edits;
    use crate::text::sentences;

    #[test]
    fn sentences_come_back_from_their_ids_and_unknown_words_have_none() {
        let scheme = Scheme::standard();
        let vocabulary = Vocabulary::new(&scheme, ["no", "seen", "is"]);
        let text = sentences("No edema is seen. Mild atelectasis.");
        assert_eq!(vocabulary.decode(&vocabulary.encode(&text).unwrap()), text);
        assert_eq!(vocabulary.encode(&sentences("No zebra.")), None);
    }

    #[test]
    fn a_prompt_spells_out_stated_findings_and_hides_the_others() {
        let scheme = Scheme::standard();
        let vocabulary = Vocabulary::new(&scheme, []);
        let edits =
            Edits::parse(&scheme, ["pleural_effusion=present:left", "edema=undecided"]).unwrap();
        let prompt =
            Prompt::new(&scheme, &vocabulary, &edits.applied_to(&scheme, &Findings::default()));
        let place = scheme.position("pleural_effusion").unwrap();
        let visible: Vec<usize> =
            (0..prompt.mask.len()).filter(|&slot| prompt.mask[slot] == 0.0).collect();
        assert_eq!(visible, [place, scheme.kinds().len()]);
        let ids: Vec<usize> =
            prompt.words.chunks(6).nth(place).unwrap().iter().map(|&id| id as usize).collect();
        assert_eq!(
            vocabulary.decode(&ids)[0].join(" "),
            "pleural effusion present left <pad> <pad>"
        );
    }
}
