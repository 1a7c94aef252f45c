//! The text handling of R2Gen's IU benchmark, which published scores depend on. It turns "1.5 cm"
//! into "15 cm", so it is for scoring alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

const UNKNOWN: &str = "<unk>";
const MIN_WORD_COUNT: usize = 3;
const MAX_REFERENCE_WORDS: usize = 59;

pub type Tokens = Vec<String>;

/// Lower case, with no list numbers and no punctuation but hyphens, and a full stop after each sentence.
pub fn tokens(report: &str) -> Tokens {
    let mut tokens = Tokens::new();
    let mut sentence_start = 0;
    let report = report.to_lowercase();
    for written in report.split_whitespace().chain(["."]) {
        let is_kept = |letter: &char| letter.is_alphanumeric() || *letter == '-';
        let word: String = match written.contains(UNKNOWN) {
            true => UNKNOWN.to_owned(),
            false => written.chars().filter(is_kept).collect(),
        };
        let ends_sentence = written.ends_with('.');
        let numbers_a_list = ends_sentence && matches!(word.as_bytes(), [b'1'..=b'9']);
        if !word.is_empty() && !numbers_a_list {
            tokens.push(word);
        }
        if ends_sentence && tokens.len() > sentence_start {
            tokens.push(".".to_owned());
            sentence_start = tokens.len();
        }
    }
    tokens
}

/// The vocabulary of the training reports, with each word's rank by frequency.
pub struct WordRanks(HashMap<String, usize>);

impl WordRanks {
    pub fn new<'a>(training: impl Iterator<Item = &'a str>) -> Self {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        training.flat_map(tokens).for_each(|word| *counts.entry(word).or_default() += 1);
        let mut words: Vec<_> =
            counts.into_iter().filter(|(_, count)| *count >= MIN_WORD_COUNT).collect();
        words.sort_by_key(|(_, count)| Reverse(*count));
        Self(words.into_iter().map(|(word, _)| word).zip(0..).collect())
    }

    /// With `<unk>`.
    pub fn size(&self) -> usize {
        self.0.len() + 1
    }

    pub fn rank(&self, word: &str) -> Option<usize> {
        self.0.get(word).copied()
    }

    /// Whether a word is in the top `1 / part` of the vocabulary. One outside it is neither high nor low.
    pub fn is_high(&self, word: &str, part: usize) -> Option<bool> {
        Some(self.rank(word)? < self.size() / part)
    }

    pub fn reference(&self, report: &str) -> Tokens {
        let known =
            |word: String| if self.0.contains_key(&word) { word } else { UNKNOWN.to_owned() };
        tokens(report).into_iter().take(MAX_REFERENCE_WORDS).map(known).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_and_its_tokens_give_the_same_tokens() {
        for (report, expected) in [
            (
                "1. A 1.5 cm left-sided mass.. 2. No edema, or (XXXX)",
                "a 15 cm left-sided mass . no edema or xxxx .",
            ),
            ("THE <UNK> IS BIG.\r\n\r\nClear . .", "the <unk> is big . clear ."),
            (" . ", ""),
        ] {
            assert_eq!(tokens(report).join(" "), expected);
            assert_eq!(tokens(expected).join(" "), expected);
        }
    }

    #[test]
    fn references_are_cut_and_lose_their_rare_words() {
        let ranks = WordRanks::new(["No edema. No mass."; 3].into_iter().chain(["No zebra."]));
        assert_eq!(ranks.reference("No zebra or mass").join(" "), "no <unk> <unk> mass .");
        assert_eq!(ranks.reference(&"No edema. ".repeat(30)).len(), 59);
        assert_eq!(
            ["no", "mass", "zebra"].map(|word| ranks.is_high(word, 2)),
            [Some(true), Some(false), None]
        );
    }
}
