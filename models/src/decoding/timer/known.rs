//! The sentences of the training reports. One that the decoder has garbled or cut short is not among them.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// Of a large corpus, only the commonest are kept.
const MAX_SENTENCES: usize = 1 << 16;

/// Sorted hashes of their tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownSentences(Vec<u32>);

impl KnownSentences {
    pub fn of<'a>(sentences: impl IntoIterator<Item = &'a [usize]>) -> Self {
        let mut counts: HashMap<u32, usize> = HashMap::new();
        sentences.into_iter().for_each(|sentence| *counts.entry(hash(sentence)).or_default() += 1);
        let mut kept = Vec::from_iter(counts.keys().copied());
        kept.sort_unstable_by_key(|hash| (Reverse(counts[hash]), *hash));
        kept.truncate(MAX_SENTENCES);
        kept.sort_unstable();
        Self(kept)
    }

    pub fn contains(&self, sentence: &[usize]) -> bool {
        self.0.binary_search(&hash(sentence)).is_ok()
    }
}

/// FNV-1a, which is the same on every machine and in every release.
fn hash(tokens: &[usize]) -> u32 {
    tokens.iter().fold(0x811c_9dc5, |hash, &token| (hash ^ token as u32).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_sentences_are_known_and_a_large_corpus_keeps_its_commonest() {
        let rare = Vec::from_iter((0..2 * MAX_SENTENCES).map(|at| [at / 512, at % 512, 3]));
        let common = [[7, 8, 9, 3]; 2];
        let all = rare.iter().map(|it| &it[..]).chain(common.iter().map(|it| &it[..]));
        let known = KnownSentences::of(all);
        assert!(known.contains(&[7, 8, 9, 3]) && known.0.len() == MAX_SENTENCES);
        assert!(!known.contains(&[7, 8, 9]) && !known.contains(&[8, 7, 9, 3]));
    }
}
