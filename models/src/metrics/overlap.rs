//! How much of a reference's wording a text has, computed as pycocoevalcap does.

use std::array;
use std::collections::HashMap;
use std::hash::Hash;

const ORDERS: usize = 4;
const CIDER_LENGTH_DEVIATION: f64 = 6.0;
const RECALL_EMPHASIS: f64 = 1.2;

/// The F-measure of the longest common subsequence.
pub fn rouge_l<T: PartialEq>(text: &[T], reference: &[T]) -> f64 {
    let mut lengths = vec![0_u32; reference.len() + 1];
    for word in text {
        let mut diagonal = 0;
        for (at, other) in reference.iter().enumerate() {
            let length =
                if word == other { diagonal + 1 } else { lengths[at].max(lengths[at + 1]) };
            diagonal = std::mem::replace(&mut lengths[at + 1], length);
        }
    }
    let (common, weight) = (f64::from(lengths[reference.len()]), RECALL_EMPHASIS.powi(2));
    (1.0 + weight) * common / (text.len() as f64 + weight * reference.len() as f64).max(1.0)
}

/// What corpus-level BLEU is computed from.
#[derive(Clone, Copy, Default)]
pub struct BleuCounts {
    matched: [usize; ORDERS],
    written: [usize; ORDERS],
    expected: usize,
}

impl BleuCounts {
    pub fn of<T: Eq + Hash>(text: &[T], reference: &[T]) -> Self {
        References::new([reference]).bleu_counts(text)
    }

    pub fn add(&mut self, other: &Self) {
        for order in 0..ORDERS {
            self.matched[order] += other.matched[order];
            self.written[order] += other.written[order];
        }
        self.expected += other.expected;
    }

    /// BLEU-1 to BLEU-4.
    pub fn scores(&self) -> [f64; ORDERS] {
        let brevity = (1.0 - self.expected as f64 / self.written[0].max(1) as f64).exp().min(1.0);
        let mut product = 1.0;
        array::from_fn(|order| {
            product *= self.matched[order] as f64 / self.written[order].max(1) as f64;
            brevity * product.powf(1.0 / (order + 1) as f64)
        })
    }
}

/// Of a whole corpus of texts, each with its reference.
pub fn bleu<T: Eq + Hash>(pairs: &[(&[T], &[T])]) -> [f64; ORDERS] {
    let mut counts = BleuCounts::default();
    pairs.iter().for_each(|(text, reference)| counts.add(&BleuCounts::of(text, reference)));
    counts.scores()
}

/// How often a text has each n-gram, in a fixed order, so that sums repeat exactly.
fn grams<T: Eq + Hash>(text: &[T]) -> Vec<(&[T], usize)> {
    let all = || (1..=ORDERS).flat_map(|order| text.windows(order));
    let mut counts: HashMap<&[T], usize> = HashMap::new();
    all().for_each(|gram| *counts.entry(gram).or_default() += 1);
    all().filter_map(|gram| counts.remove_entry(gram)).collect()
}

/// A corpus's references.
pub struct References<'a, T> {
    /// For each n-gram, how often each reference that has it does.
    grams: HashMap<&'a [T], Vec<usize>>,
    count: usize,
    words: usize,
}

impl<'a, T: Eq + Hash> References<'a, T> {
    pub fn new(references: impl IntoIterator<Item = &'a [T]>) -> Self {
        let mut own = Self { grams: HashMap::new(), count: 0, words: 0 };
        for reference in references {
            (own.count, own.words) = (own.count + 1, own.words + reference.len());
            for (gram, count) in grams(reference) {
                own.grams.entry(gram).or_default().push(count);
            }
        }
        own
    }

    /// Of giving this one text for every reference.
    pub fn bleu_counts(&self, text: &[T]) -> BleuCounts {
        let mut counts = BleuCounts { expected: self.words, ..BleuCounts::default() };
        for (gram, count) in grams(text) {
            let matched =
                self.grams.get(gram).into_iter().flatten().map(|&theirs| theirs.min(count));
            counts.matched[gram.len() - 1] += matched.sum::<usize>();
            counts.written[gram.len() - 1] += count * self.count;
        }
        counts
    }

    /// CIDEr-D of one text, with the document frequencies of these references.
    pub fn cider(&self, text: &[T], reference: &[T]) -> f64 {
        let weighted = |(gram, count): &(&[T], usize)| {
            *count as f64
                * (self.count as f64 / self.grams.get(gram).map_or(1, Vec::len) as f64).ln()
        };
        let (ours, theirs) = (grams(text), grams(reference));
        let similarity = |order: usize| {
            let of_order = |gram: &&(&[T], usize)| gram.0.len() == order;
            let squares = |grams: &[(&[T], usize)]| {
                grams.iter().filter(of_order).map(|gram| weighted(gram).powi(2)).sum::<f64>()
            };
            let shared = theirs.iter().filter(of_order).filter_map(|wanted| {
                let said = ours.iter().find(|said| said.0 == wanted.0)?;
                Some(weighted(said).min(weighted(wanted)) * weighted(wanted))
            });
            shared.sum::<f64>() / (squares(&ours) * squares(&theirs)).sqrt().max(f64::MIN_POSITIVE)
        };
        let gap = text.len().abs_diff(reference.len()) as f64 / CIDER_LENGTH_DEVIATION;
        10.0 * (-gap * gap / 2.0).exp() * (1..=ORDERS).map(similarity).sum::<f64>() / ORDERS as f64
    }
}
