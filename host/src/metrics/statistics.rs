//! Scoring against yes-or-no labels, with intervals.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

const RESAMPLES: usize = 1000;
const SHUFFLES: usize = 10_000;

/// A score, and whether the finding was there.
pub type Case = (f32, bool);

#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// 95%, resampling patients.
    pub interval: [f64; 2],
}

pub fn positives(cases: &[Case]) -> usize {
    cases.iter().filter(|(_, truth)| *truth).count()
}

/// The chance that a positive outscores a negative, a tie counting half. `None` without both.
pub fn auroc(cases: &[Case]) -> Option<f64> {
    let mut sorted = cases.to_vec();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut negatives_below) = (0.0, 0.0);
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        let yes = positives(tied) as f64;
        let no = tied.len() as f64 - yes;
        wins += yes * (negatives_below + no / 2.0);
        negatives_below += no;
    }
    let pairs = positives(cases) as f64 * negatives_below;
    (pairs > 0.0).then(|| wins / pairs)
}

/// The share that is true, or `None` of nothing.
pub fn share(outcomes: impl IntoIterator<Item = bool>) -> Option<f64> {
    mean(outcomes.into_iter().map(f64::from))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The statistic of each resample of whole groups, such as patients. Equally many groups are drawn alike.
pub fn resampled<G, T>(groups: &[G], statistic: impl Fn(&[&G]) -> T) -> Vec<T> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let resample =
        |_| statistic(&groups.iter().filter_map(|_| groups.choose(&mut rng)).collect::<Vec<_>>());
    (0..RESAMPLES).map(resample).collect()
}

/// The middle 95%.
pub fn interval(mut values: Vec<f64>) -> Option<[f64; 2]> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([values[last / 40], values[last - last / 40]])
}

pub fn bootstrap<G>(groups: &[G], statistic: impl Fn(&[&G]) -> Option<f64>) -> Option<[f64; 2]> {
    interval(resampled(groups, statistic).into_iter().flatten().collect())
}

pub fn estimate<G>(groups: &[G], statistic: impl Fn(&[&G]) -> Option<f64>) -> Option<Estimate> {
    let value = statistic(&groups.iter().collect::<Vec<_>>())?;
    Some(Estimate { value, interval: bootstrap(groups, statistic)? })
}

/// The approximate randomisation test (Noreen 1989): the chance of so wide a gap in the statistic,
/// either way, if each pair's two outcomes could as well have been the other way round.
pub fn randomisation_p<T>(pairs: &[[T; 2]], statistic: impl Fn(&[&T]) -> f64) -> f64 {
    let gap = |swapped: &mut dyn FnMut() -> bool| {
        let arranged = pairs.iter().map(|[a, b]| if swapped() { (b, a) } else { (a, b) });
        let (first, second): (Vec<&T>, Vec<&T>) = arranged.unzip();
        (statistic(&first) - statistic(&second)).abs()
    };
    let (observed, mut rng) = (gap(&mut || false), ChaCha8Rng::seed_from_u64(0));
    // The same sum in another order may differ in its last digits.
    let as_wide = (0..SHUFFLES).filter(|_| gap(&mut || rng.random()) >= observed - 1e-9).count();
    (as_wide + 1) as f64 / (SHUFFLES + 1) as f64
}

/// The lower end of Wilson's 95% interval for a share.
pub fn share_at_least(successes: usize, trials: usize) -> f64 {
    let (k, n, z) = (successes as f64, trials as f64, 1.96_f64);
    let spread = z * (k * (n - k) / n.max(1.0) + z * z / 4.0).sqrt();
    (k + z * z / 2.0 - spread) / (n + z * z)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn auroc_counts_the_pairs_that_are_in_order(cases in prop::collection::vec((0..6_u8, any::<bool>()), 0..30)) {
            let cases: Vec<Case> = cases.into_iter().map(|(score, truth)| (score.into(), truth)).collect();
            let scores = |truth| cases.iter().filter(move |case| case.1 == truth).map(|case| case.0);
            let wins: Vec<f64> = scores(true)
                .flat_map(|yes| scores(false).map(move |no| (f64::from(yes.total_cmp(&no) as i8) + 1.0) / 2.0))
                .collect();
            let expected = (!wins.is_empty()).then(|| wins.iter().sum::<f64>() / wins.len() as f64);
            prop_assert_eq!(auroc(&cases), expected);
        }
    }

    #[test]
    fn randomisation_gives_the_sign_tests_p_value() {
        let p = |wins, losses| {
            let pairs = [vec![[1.0, 0.0]; wins], vec![[0.0, 1.0]; losses]].concat();
            randomisation_p(&pairs, |side| side.iter().copied().sum())
        };
        assert!((p(8, 2) - 112.0 / 1024.0).abs() < 0.01);
        assert_eq!(p(5, 5), 1.0);
    }

    #[test]
    fn intervals_match_the_textbook_for_a_share() {
        let outcomes: Vec<bool> = (0..400).map(|index| index % 2 == 0).collect();
        let [low, high] =
            bootstrap(&outcomes, |drawn| share(drawn.iter().map(|outcome| **outcome))).unwrap();
        assert!((low - 0.451).abs() < 0.01 && (high - 0.549).abs() < 0.01, "{low} {high}");
        assert!((share_at_least(8, 10) - 0.490).abs() < 0.001);
        assert!(share_at_least(0, 0).abs() < 1e-12);
    }
}
