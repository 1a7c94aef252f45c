//! Words as numbers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::findings::{Scheme, State};
use crate::text::Topic;

const SPECIAL_WORDS: [&str; 4] = ["<pad>", "<start>", "<end>", "."];

/// The special words, then the rest in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary(Vec<String>);

impl Vocabulary {
    pub const PAD: usize = 0;
    pub const START: usize = 1;
    pub const END: usize = 2;
    pub const FULL_STOP: usize = 3;

    /// The words of the training text, and those of every label.
    pub fn new<'a>(scheme: &'a Scheme, text: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words: BTreeSet<&str> = text.into_iter().collect();
        words.extend(scheme.kinds().iter().flat_map(|kind| kind.id.split('_')));
        words.extend(State::ALL.iter().filter(|state| state.is_stated()).map(|state| state.word()));
        for group in scheme.ids().flat_map(|id| scheme.groups_of(id)).filter(|it| it.is_written()) {
            words.extend(group.words.iter().map(|word| word.as_str()));
            words.extend(group.millimetres.then_some(Topic::SIZE));
        }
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::sentences;

    #[test]
    fn sentences_come_back_from_their_ids_and_unknown_words_have_none() {
        let scheme = Scheme::standard();
        let vocabulary = Vocabulary::new(&scheme, ["no", "seen", "is"]);
        let text = sentences("No edema is seen. Mild atelectasis.");
        assert_eq!(vocabulary.decode(&vocabulary.encode(&text).unwrap()), text);
        assert_eq!(vocabulary.encode(&sentences("No zebra.")), None);
    }
}
