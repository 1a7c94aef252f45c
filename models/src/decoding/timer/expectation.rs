//! What a text can expect to score, if the true report is like those that the decoder drew.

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
    pub fn new(drawn: &[Vec<usize>], words: usize) -> Self {
        let mut own = Self {
            grams: vec![Gram::default()],
            positions: vec![Vec::new(); words],
            lengths: Vec::new(),
        };
        for (index, text) in drawn.iter().enumerate() {
            let text = &text[..text.len().min(MAX_WORDS)];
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
        own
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

    /// Clipped as in BLEU. Each n-gram came from a drawn text, so one of its matches is no evidence.
    pub fn matches(&self, text: &[usize], is_asked_about: impl Fn(usize) -> bool) -> Matches {
        let mut matches = Matches { all: [0.0; ORDERS], of_words: 0.0 };
        let mut seen = vec![0_u8; self.grams.len()];
        for at in 0..text.len() {
            let mut node = 0;
            for (order, &word) in text[at..].iter().take(ORDERS).enumerate() {
                let Ok(longer) = self.longer(node, word) else { break };
                node = longer;
                let texts = self.grams[node].texts.get(usize::from(seen[node])).unwrap_or(&1);
                seen[node] = seen[node].saturating_add(1);
                let share = f32::from(texts - 1) / self.lengths.len() as f32;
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
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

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
            prop_assert!((Expectation::new(&[drawn], 4).rouge_l(&text) - expected).abs() < 1e-5);
        }
    }

    #[test]
    fn a_word_matches_as_often_as_the_other_texts_have_it() {
        let drawn = [vec![1, 1, 2], vec![1, 1, 2], vec![1, 2], vec![3]];
        let matches = Expectation::new(&drawn, 4).matches(&[1, 1, 1, 2, 3], |word| word == 2);
        assert_eq!((matches.all, matches.of_words), ([1.25, 0.75, 0.25, 0.0], 0.5));
    }
}
