//! Whether a faster runtime would make the same drafts as f32, in which the thresholds were set.
//!
//! A sample seldom lies near a threshold, so equal states prove little. Each of several images is
//! therefore treated as if every threshold lay just beside its f32 score, on either side.

use anyhow::{Result, ensure};

use crate::bundle::Manifest;
use crate::graphs::Classifier;
use crate::image::InputImage;
use crate::reading::log_odds;

/// How near those thresholds lie, in calibrated log-odds. It is at most a quarter of a percentage point.
const MARGIN: f32 = 0.01;
const CASES: u32 = 6;

pub(super) fn check(candidate: &Classifier, exact: &Classifier, manifest: &Manifest) -> Result<()> {
    let sample = InputImage::of(&manifest.known_answer.image(), manifest.input_size);
    let mut worst: f32 = 0.0;
    for case in (0..CASES).map(|number| varied(&sample, number)) {
        let (found, wanted) = (candidate.score(&case)?.raised, exact.score(&case)?.raised);
        let assessed =
            manifest.decisions.observations().filter(|(_, rule)| rule.thresholds.is_some());
        for (row, rule) in assessed.map(|(observation, rule)| (observation.row(), rule)) {
            let shift = rule.calibration.slope * (log_odds(found[row]) - log_odds(wanted[row]));
            ensure!(shift.is_finite(), "it gives a score that is no number");
            worst = worst.max(shift.abs());
        }
    }
    ensure!(
        worst < MARGIN,
        "it moves log-odds by up to {worst:.3}, which would change findings that lie near a threshold"
    );
    Ok(())
}

/// The sample is a mean of many chests, and so smooth and normal. This gives it grain, and a shadow
/// whose place and strength depend on `number`.
fn varied(sample: &InputImage, number: u32) -> InputImage {
    let (shadow_x, shadow_y) = ([0.3, 0.7][number as usize % 2], 0.3 + 0.2 * (number / 2) as f32);
    let pixel = |(at, &shade): (usize, &u16)| {
        let [x, y] = [at % sample.size, at / sample.size].map(|it| it as f32 / sample.size as f32);
        let shadow = (-((x - shadow_x).hypot(y - shadow_y) / 0.15).powi(2)).exp();
        let hash = (at as u32 ^ number)
            .wrapping_mul(0x9E37_79B1)
            .rotate_left(15)
            .wrapping_mul(0x85EB_CA6B);
        let grain = f32::from((hash >> 24) as u8) - 127.5;
        (f32::from(shade) + 4000.0 * number as f32 * shadow + 12.0 * grain) as u16
    };
    InputImage { pixels: sample.pixels.iter().enumerate().map(pixel).collect(), ..*sample }
}
