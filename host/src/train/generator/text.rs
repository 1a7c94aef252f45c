//! Whole reports as the generator's tokens.

use std::collections::{BTreeMap, HashSet};

use plainfilm_models::decoding::{KnownSentences, Vocabulary, WordKind};
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::sentences;
use serde::{Deserialize, Serialize};

use crate::metrics::r2gen_tokens::WordRanks;

const UNKNOWN: &str = "<unk>";
const UNKNOWABLE: &str = include_str!("../../../data/unknowable_words.txt");

#[derive(Clone, Serialize, Deserialize)]
pub struct GeneratorVocabulary {
    pub vocabulary: Vocabulary,
    pub kinds: Vec<WordKind>,
    /// An older run has none.
    pub known_sentences: Option<KnownSentences>,
}

impl GeneratorVocabulary {
    pub fn new(scheme: &Scheme, reports: &[&str], min_word_count: usize) -> Self {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for word in reports.iter().flat_map(|report| sentences(report)).flatten() {
            *counts.entry(word).or_default() += 1;
        }
        let is_word = |word: &str| !word.contains("xxxx") && !word.contains(char::is_numeric);
        counts.retain(|_, count| *count >= min_word_count);
        let vocabulary =
            Vocabulary::new(scheme, counts.keys().map(String::as_str).chain([UNKNOWN]));

        let lines = UNKNOWABLE.lines().filter(|line| !line.starts_with('#'));
        let unknowable: HashSet<&str> = lines.flat_map(str::split_whitespace).collect();
        let ranks = WordRanks::new(reports.iter().copied());
        let kind = |word: &String| match word.as_str() {
            "," => WordKind::Comma,
            "." => WordKind::Common,
            word if unknowable.contains(word) || !counts.contains_key(word) || !is_word(word) => {
                WordKind::Unknowable
            }
            word if ranks.is_high(word, 8) == Some(true) => WordKind::Common,
            _ => WordKind::Rare,
        };
        Self {
            kinds: vocabulary.words().iter().map(kind).collect(),
            vocabulary,
            known_sentences: None,
        }
    }

    /// With those sentences of the reports that may be given out.
    pub fn with_sentences_of(self, reports: &[&str]) -> Self {
        let texts = Vec::from_iter(reports.iter().map(|report| self.tokens(report, usize::MAX)));
        let sentences = texts.iter().flat_map(|text| self.given_out(text));
        Self { known_sentences: Some(KnownSentences::of(sentences)), ..self }
    }

    /// The sentences of a text that the device would not leave out.
    pub fn given_out<'a>(&'a self, text: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
        text.split_inclusive(|&it| it == Vocabulary::FULL_STOP)
            .filter(|sentence| sentence.iter().all(|&it| self.kinds[it] != WordKind::Unknowable))
    }

    /// With the end token. A long report is cut after its last sentence that fits.
    pub fn tokens(&self, report: &str, max_tokens: usize) -> Vec<usize> {
        let id = |word: &String| {
            let id = self.vocabulary.id(word).or_else(|| self.vocabulary.id(UNKNOWN));
            id.expect("the vocabulary has the unknown word")
        };
        let mut tokens = Vec::new();
        for words in sentences(report) {
            if tokens.len() + words.len() + 1 >= max_tokens {
                break;
            }
            tokens.extend(words.iter().map(id).chain([Vocabulary::FULL_STOP]));
        }
        tokens.push(Vocabulary::END);
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_numbers_comparisons_and_rare_words_are_unknowable() {
        let report = "Stable 1.5 cm XXXX, calcified.";
        let wording = GeneratorVocabulary::new(&Scheme::standard(), &[report, report, "Zebra."], 2);
        let kinds = |report| -> Vec<bool> {
            let tokens = wording.tokens(report, 60).into_iter();
            tokens.map(|token| wording.kinds[token] == WordKind::Unknowable).collect()
        };
        assert_eq!(kinds(report)[..7], [true, true, true, true, false, false, false]);
        assert!(kinds("Zebra.")[0]);
        assert_eq!(wording.tokens("Calcified. Calcified, calcified.", 6).len(), 3);
    }
}
