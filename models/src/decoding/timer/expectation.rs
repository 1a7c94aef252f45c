//! What a text can expect to score, if the true report is like those that the decoder drew.

use crate::decoding::sampling::DrawnText;

const ORDERS: usize = 4;
/// One machine word holds a drawn text's positions.
const MAX_WORDS: usize = u64::BITS as usize;
/// ROUGE-L's beta, squared.
const RECALL_WEIGHT: f32 = 1.44;

/// An n-gram, in a trie whose root is the empty one.
#[derive(Default)]
struct Gram {
    /// Next word and node, in order.
    longer: Vec<(usize, usize)>,
    /// How many drawn texts have it once or more, twice or more, and so on.
    texts: Vec<u16>,
    /// How often the draws were expected to have it, for each time that they do.
    correction: f32,
}

pub struct Expectation {
    grams: Vec<Gram>,
    /// For each word, where each drawn text has it.
    positions: Vec<Vec<u64>>,
    lengths: Vec<usize>,
}

/// For each order, the matches that a text's n-grams can expect.
pub struct Matches {
    pub all: [f32; ORDERS],
    /// Those of the words that were asked about.
    pub of_words: f32,
}

impl Expectation {
    /// Tokens that are not `is_scored` are passed over.
    pub fn new(drawn: &[DrawnText], words: usize, is_scored: impl Fn(usize) -> bool) -> Self {
        let mut own = Self {
            grams: vec![Gram::default()],
            positions: vec![Vec::new(); words],
            lengths: Vec::new(),
        };
        for (index, text) in drawn.iter().enumerate() {
            let scored = text.tokens.iter().copied().filter(|&token| is_scored(token));
            let text = Vec::from_iter(scored.take(MAX_WORDS));
            own.lengths.push(text.len());
            let mut nodes = Vec::new();
            for (at, &word) in text.iter().enumerate() {
                own.positions[word].resize(drawn.len(), 0);
                own.positions[word][index] |= 1 << at;
                let mut node = 0;
                for &next in text[at..].iter().take(ORDERS) {
                    node = own.grow(node, next);
                    nodes.push(node);
                }
            }
            nodes.sort_unstable();
            for copies in nodes.chunk_by(PartialEq::eq) {
                let texts = &mut own.grams[copies[0]].texts;
                texts.resize(texts.len().max(copies.len()), 0);
                texts[..copies.len()].iter_mut().for_each(|count| *count += 1);
            }
        }
        own.correct(drawn, is_scored);
        own
    }

    /// How often a word was drawn after an n-gram is partly luck. The sum of its probabilities there
    /// has the same mean and far less noise, so each count is corrected to that.
    fn correct(&mut self, drawn: &[DrawnText], is_scored: impl Fn(usize) -> bool) {
        let mut expected = vec![0.0; self.grams.len()];
        for text in drawn {
            // The n-grams that end here, from the empty one on.
            let (mut ends, mut counted) = (vec![0], 0);
            for (at, chances) in text.chances.iter().enumerate() {
                if counted == MAX_WORDS {
                    break;
                }
                for &(word, longer) in ends.iter().flat_map(|&node| &self.grams[node].longer) {
                    expected[longer] += chances[word];
                }
                if let Some(&word) = text.tokens.get(at).filter(|&&token| is_scored(token)) {
                    let longer = ends.iter().filter_map(|&node| self.longer(node, word).ok());
                    ends = [0].into_iter().chain(longer).take(ORDERS).collect();
                    counted += 1;
                }
            }
        }
        // An n-gram comes after its prefix, and takes on the prefix's correction.
        self.grams[0].correction = 1.0;
        for node in 0..self.grams.len() {
            for at in 0..self.grams[node].longer.len() {
                let (_, longer) = self.grams[node].longer[at];
                let count: f32 = self.grams[longer].texts.iter().copied().map(f32::from).sum();
                self.grams[longer].correction =
                    self.grams[node].correction * expected[longer] / count;
            }
        }
    }

    fn grow(&mut self, node: usize, word: usize) -> usize {
        self.longer(node, word).unwrap_or_else(|at| {
            let new = self.grams.len();
            self.grams.push(Gram::default());
            self.grams[node].longer.insert(at, (word, new));
            new
        })
    }

    /// The node, or where in the list it belongs.
    fn longer(&self, node: usize, word: usize) -> Result<usize, usize> {
        let longer = &self.grams[node].longer;
        longer.binary_search_by_key(&word, |&(own, _)| own).map(|at| longer[at].1)
    }

    pub fn mean_length(&self) -> f32 {
        self.lengths.iter().sum::<usize>() as f32 / self.lengths.len() as f32
    }

    /// Clipped as in BLEU.
    pub fn matches(&self, text: &[usize], is_asked_about: impl Fn(usize) -> bool) -> Matches {
        let mut matches = Matches { all: [0.0; ORDERS], of_words: 0.0 };
        let mut seen = vec![0_u8; self.grams.len()];
        for at in 0..text.len() {
            let mut node = 0;
            for (order, &word) in text[at..].iter().take(ORDERS).enumerate() {
                let Ok(longer) = self.longer(node, word) else { break };
                node = longer;
                let Gram { texts, correction, .. } = &self.grams[node];
                let texts = texts.get(usize::from(seen[node])).map_or(0.0, |&it| f32::from(it));
                seen[node] = seen[node].saturating_add(1);
                let share = (texts * correction / self.lengths.len() as f32).min(1.0);
                matches.all[order] += share;
                if order == 0 && is_asked_about(word) {
                    matches.of_words += share;
                }
            }
        }
        matches
    }

    /// The longest common subsequence with every drawn text at once, bit-parallel (Hyyrö 2004).
    pub fn rouge_l(&self, text: &[usize]) -> f32 {
        let mut unmatched = vec![u64::MAX; self.lengths.len()];
        for &word in text {
            for (bits, positions) in unmatched.iter_mut().zip(&self.positions[word]) {
                let matched = *bits & positions;
                *bits = bits.wrapping_add(matched) | (*bits ^ matched);
            }
        }
        let score = |(bits, &length): (&u64, &usize)| {
            bits.count_zeros() as f32 / (text.len() as f32 + RECALL_WEIGHT * length as f32).max(1.0)
        };
        let total: f32 = unmatched.iter().zip(&self.lengths).map(score).sum();
        (1.0 + RECALL_WEIGHT) * total / self.lengths.len() as f32
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A text that the decoder had no choice but to draw.
    fn surely(tokens: &[usize]) -> DrawnText {
        let only = |&token: &usize| Rc::new((0..4).map(|word| f32::from(word == token)).collect());
        DrawnText { tokens: tokens.to_vec(), chances: tokens.iter().map(only).collect() }
    }

    fn longest_common(a: &[usize], b: &[usize]) -> usize {
        match (a, b) {
            ([x, a @ ..], [y, b @ ..]) if x == y => 1 + longest_common(a, b),
            ([_, rest_a @ ..], [_, rest_b @ ..]) => {
                longest_common(rest_a, b).max(longest_common(a, rest_b))
            }
            _ => 0,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn rouge_is_that_of_the_definition(text in vec(0..4_usize, 1..9), drawn in vec(0..3_usize, 0..9)) {
            let expected = 2.44 * longest_common(&text, &drawn) as f32 / (text.len() as f32 + 1.44 * drawn.len() as f32);
            prop_assert!((Expectation::new(&[surely(&drawn)], 4, |_| true).rouge_l(&text) - expected).abs() < 1e-5);
        }
    }

    #[test]
    fn a_word_matches_as_often_as_the_drawn_texts_have_it_and_commas_are_passed_over() {
        let drawn = [&[1, 1, 2][..], &[1, 0, 1, 2], &[1, 2], &[3]].map(surely);
        let expectation = Expectation::new(&drawn, 4, |token| token != 0);
        let matches = expectation.matches(&[1, 1, 1, 2, 3], |word| word == 2);
        assert_eq!((matches.all, matches.of_words), ([2.25, 1.25, 0.5, 0.0], 0.75));
    }

    #[test]
    fn words_beyond_those_that_are_counted_correct_nothing() {
        let long = [&[2][..], &[1; MAX_WORDS], &[2]].concat();
        let expectation = Expectation::new(&[surely(&long), surely(&[3])], 4, |_| true);
        assert_eq!(expectation.matches(&[2], |_| true).of_words, 0.5);
    }

    #[test]
    fn a_lucky_draw_counts_for_its_probability_and_so_does_what_follows_it() {
        let drawn = [[1, 2], [3, 3]].map(|tokens| {
            let mut text = surely(&tokens);
            text.chances[0] = Rc::new(vec![0.0, 0.125, 0.0, 0.875]);
            text
        });
        let matches = Expectation::new(&drawn, 4, |_| true).matches(&[1, 2], |word| word == 1);
        assert_eq!((matches.of_words, matches.all[1]), (0.125, 0.125));
    }
}
