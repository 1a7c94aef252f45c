//! Fitting the line that turns a score into a probability.

use plainfilm_models::reading::{Calibration, log_odds};

use crate::metrics::statistics::Case;

/// Logistic regression on the log-odds, drawn towards no change where cases are few.
pub fn platt(cases: &[Case]) -> Calibration {
    const PULL: [f64; 2] = [10.0, 1.0];
    let (mut slope, mut intercept) = (1.0, 0.0);
    for _ in 0..100 {
        let mut gradient = [PULL[0] * (slope - 1.0), PULL[1] * intercept];
        let [mut xx, mut x1, mut ones] = [PULL[0], 0.0, PULL[1]];
        for &(score, truth) in cases {
            let x = f64::from(log_odds(score));
            let p = 1.0 / (1.0 + (-(slope * x + intercept)).exp());
            let (error, curvature) = (p - f64::from(truth), p * (1.0 - p));
            gradient = [gradient[0] + error * x, gradient[1] + error];
            [xx, x1, ones] = [xx + curvature * x * x, x1 + curvature * x, ones + curvature];
        }
        let determinant = xx * ones - x1 * x1;
        let step = [ones * gradient[0] - x1 * gradient[1], xx * gradient[1] - x1 * gradient[0]]
            .map(|n| n / determinant);
        // Newton's full step can overshoot from far away.
        let damping = (4.0 * step[0].hypot(step[1])).max(1.0);
        slope -= step[0] / damping;
        intercept -= step[1] / damping;
    }
    Calibration { slope: slope as f32, intercept: intercept as f32 }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn platt_scaling_recovers_the_true_line() {
        let truth = Calibration { slope: 0.5, intercept: -1.0 };
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |_| {
            let score = Calibration { slope: 3.0, intercept: 0.0 }.apply(rng.random());
            (score, rng.random_bool(truth.apply(score).into()))
        };
        let found = platt(&(0..20_000).map(&mut draw).collect::<Vec<_>>());
        assert!(
            (found.slope - 0.5).abs() < 0.03 && (found.intercept + 1.0).abs() < 0.06,
            "{found:?}"
        );
        assert_eq!(platt(&[]), Calibration { slope: 1.0, intercept: 0.0 });
    }
}
