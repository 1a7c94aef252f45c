//! Scoring against yes-or-no labels, with intervals.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

const RESAMPLES: usize = 1000;

/// A score, and whether the finding was there.
pub type Case = (f32, bool);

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
    let (yes, all) = outcomes
        .into_iter()
        .fold((0, 0), |(yes, all), outcome| (yes + u32::from(outcome), all + 1));
    (all > 0).then(|| f64::from(yes) / f64::from(all))
}

/// The 95% percentile interval of a statistic, resampling whole groups, such as patients.
pub fn bootstrap<G>(groups: &[G], statistic: impl Fn(&[&G]) -> Option<f64>) -> Option<[f64; 2]> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let resample =
        |_| statistic(&groups.iter().filter_map(|_| groups.choose(&mut rng)).collect::<Vec<_>>());
    let mut values: Vec<f64> = (0..RESAMPLES).filter_map(resample).collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([values[last / 40], values[last - last / 40]])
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
    fn intervals_match_the_textbook_for_a_share() {
        let outcomes: Vec<bool> = (0..400).map(|index| index % 2 == 0).collect();
        let [low, high] =
            bootstrap(&outcomes, |drawn| share(drawn.iter().map(|outcome| **outcome))).unwrap();
        assert!((low - 0.451).abs() < 0.01 && (high - 0.549).abs() < 0.01, "{low} {high}");
        assert!((share_at_least(8, 10) - 0.490).abs() < 0.001);
        assert!(share_at_least(0, 0).abs() < 1e-12);
    }
}
