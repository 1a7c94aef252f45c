//! How much of a reference's wording a text has, computed as pycocoevalcap does.

use std::collections::HashMap;
use std::hash::Hash;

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

/// BLEU-1 to BLEU-4 of a whole corpus of texts, each with its reference.
pub fn bleu<T: Eq + Hash>(pairs: &[(&[T], &[T])]) -> [f64; 4] {
    let lengths = pairs.iter().map(|(text, reference)| (text.len(), reference.len()));
    let (written, expected) = lengths.fold((0, 0), |sums, one| (sums.0 + one.0, sums.1 + one.1));
    let brevity = (1.0 - expected as f64 / written.max(1) as f64).exp().min(1.0);
    let mut product = 1.0;
    [1, 2, 3, 4].map(|order| {
        let (mut matched, mut all) = (0, 0);
        for (text, reference) in pairs {
            let mut unmatched: HashMap<&[T], usize> = HashMap::new();
            reference.windows(order).for_each(|gram| *unmatched.entry(gram).or_default() += 1);
            for gram in text.windows(order) {
                all += 1;
                if let Some(left @ 1..) = unmatched.get_mut(gram) {
                    (*left, matched) = (*left - 1, matched + 1);
                }
            }
        }
        product *= f64::from(matched) / f64::from(all.max(1));
        brevity * product.powf(1.0 / order as f64)
    })
}
