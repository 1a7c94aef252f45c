//! The runs of words that real reports have. A garbled sentence or a fragment holds some other run.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::decoding::Vocabulary;

/// A sentence's start and its full stop count as words.
const LENGTH: usize = 4;
/// Of a large corpus, only the commonest phrases are kept.
const MAX_PHRASES: usize = 1 << 16;

/// Sorted hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phrases(Vec<u32>);

impl Phrases {
    /// Each sentence ends with its full stop.
    pub fn of<'a>(sentences: impl IntoIterator<Item = &'a [usize]>) -> Self {
        let mut counts: HashMap<u32, usize> = HashMap::new();
        for sentence in sentences {
            for hash in hashes(sentence).chain([hash(sentence.iter().copied())]) {
                *counts.entry(hash).or_default() += 1;
            }
        }
        let mut kept = Vec::from_iter(counts.keys().copied());
        kept.sort_unstable_by_key(|hash| (usize::MAX - counts[hash], *hash));
        kept.truncate(MAX_PHRASES);
        kept.sort_unstable();
        Self(kept)
    }

    /// Whether real reports have every phrase of the sentence. Those can still join into a bare noun,
    /// such as "The left base", so a sentence that names no finding must be a real one as a whole.
    pub fn allow(&self, sentence: &[usize], names_a_finding: impl FnOnce() -> bool) -> bool {
        let has = |hash| self.0.binary_search(&hash).is_ok();
        let is_real = || sentence.len() > LENGTH && has(hash(sentence.iter().copied()));
        hashes(sentence).all(has) && (is_real() || names_a_finding())
    }
}

/// Of the phrase that ends at each place.
fn hashes(sentence: &[usize]) -> impl Iterator<Item = u32> {
    (0..sentence.len()).map(|last| {
        let token = |back| last.checked_sub(back).map_or(Vocabulary::START, |at| sentence[at]);
        hash((0..LENGTH).map(token))
    })
}

/// FNV-1a.
fn hash(tokens: impl Iterator<Item = usize>) -> u32 {
    tokens.fold(0x811c_9dc5, |hash, token| (hash ^ token as u32).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Scheme;
    use crate::text::sentences;

    #[test]
    fn real_phrases_join_into_new_sentences_but_not_into_fragments() {
        let real = sentences(
            "Normal heart size. Heart size is normal. There are mild changes of the spine. \
             Degenerative changes of the thoracic spine. Mild changes of the thoracic aorta.",
        );
        let scheme = Scheme::standard();
        let vocabulary = Vocabulary::new(&scheme, real.iter().flatten().map(String::as_str));
        let tokens = vocabulary.encode(&real).unwrap();
        let phrases = Phrases::of(tokens.split_inclusive(|&token| token == Vocabulary::FULL_STOP));
        let passes = |text, names_a_finding| {
            phrases.allow(&vocabulary.encode(&sentences(text)).unwrap(), || names_a_finding)
        };
        let joined = "There are mild changes of the thoracic spine.";
        assert!(passes(joined, true) && !passes(joined, false));
        assert!(passes("Heart size is normal.", false));
        for broken in ["Heart size.", "Normal.", "Thoracic spine.", "Heart size is mild."] {
            assert!(!passes(broken, true), "{broken}");
        }
    }
}
