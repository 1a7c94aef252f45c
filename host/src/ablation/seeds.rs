//! Figures over several seeds, with intervals that pair the arms by study and by seed.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::metrics::statistics::{Estimate, interval, mean};

/// One seed's figure, and that in each resample of the studies. All systems share the resamples.
pub struct Measured {
    pub value: f64,
    pub resamples: Vec<f64>,
}

impl Measured {
    fn less(&self, other: &Self) -> Self {
        let resamples = self.resamples.iter().zip(&other.resamples).map(|(a, b)| a - b).collect();
        Self { value: self.value - other.value, resamples }
    }
}

/// The mean. Its interval resamples the seeds as well as the studies.
pub fn over(seeds: &[Measured]) -> Estimate {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let resample = |at: usize| {
        mean(seeds.iter().filter_map(|_| seeds.choose(&mut rng)).map(|seed| seed.resamples[at]))
    };
    let resamples = (0..seeds[0].resamples.len()).filter_map(resample).collect();
    Estimate {
        value: mean(seeds.iter().map(|seed| seed.value)).expect("there is a seed"),
        interval: interval(resamples).expect("there are resamples"),
    }
}

/// Over the other arm of the same seeds, times `scale`.
pub fn gain(own: &[Measured], other: &[Measured], scale: f64) -> String {
    let gaps = Vec::from_iter(own.iter().zip(other).map(|(own, other)| own.less(other)));
    let Estimate { value, interval: [low, high] } = over(&gaps);
    let digits = if scale > 1.0 { 1 } else { 2 };
    format!("{:+.digits$} ({:+.digits$} to {:+.digits$})", scale * value, scale * low, scale * high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_arms_share_cancels_and_what_differs_between_seeds_does_not() {
        let seed = |level: f64| Measured {
            value: level,
            resamples: (0..1000).map(|at| level + f64::from(at % 7)).collect(),
        };
        let control = [0.2, 0.5].map(seed);
        assert_eq!(gain(&[0.21, 0.51].map(seed), &control, 100.0), "+1.0 (+1.0 to +1.0)");
        assert_eq!(gain(&[0.19, 0.53].map(seed), &control, 100.0), "+1.0 (-1.0 to +3.0)");
    }
}
