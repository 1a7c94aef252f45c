//! Histogram equalisation, after which an image looks much the same under any tone curve.

use super::InputImage;

const BINS: usize = 64;
/// The histogram spans this many deviations each way, so that a bright label does not stretch it.
const REACH: f32 = 3.0;
/// No bin counts for more than this share of the pixels, or a flat background would turn into noise.
const MAX_BIN_SHARE: f32 = 0.05;

impl InputImage {
    /// A network's input: each pixel's rank among the others, from -1.7 to 1.7.
    pub fn equalised(&self) -> Vec<f32> {
        let position = |value: f32| ((value / REACH + 1.0) / 2.0).clamp(0.0, 0.9999) * BINS as f32;
        let positions: Vec<f32> = self.standardised().into_iter().map(position).collect();
        let mut counts = [0.0_f32; BINS];
        positions.iter().for_each(|&position| counts[position as usize] += 1.0);
        let counts = counts.map(|count| count.min(MAX_BIN_SHARE * positions.len() as f32));
        let mut total = 0.0;
        let below = counts.map(|count| {
            total += count;
            total - count
        });
        let rank = |position: f32| {
            let bin = position as usize;
            (below[bin] + counts[bin] * (position - bin as f32)) / total
        };
        positions.into_iter().map(|position| 3.4 * (rank(position) - 0.5)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Region;

    #[test]
    fn a_tone_curve_hardly_changes_it() {
        let toned = |gamma: f32| {
            let shade = |at: u16| (0.2 + 0.8 * f32::from(at) / 4096.0).powf(gamma) * 65535.0;
            let pixels = (0..4096).map(|at| shade(at) as u16).collect();
            InputImage { size: 64, pixels, frame: Region::WHOLE }
        };
        let gap = |of: fn(&InputImage) -> Vec<f32>| {
            let pairs = of(&toned(0.4)).into_iter().zip(of(&toned(2.0)));
            pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
        };
        assert!(gap(InputImage::equalised) < 0.15 && gap(InputImage::standardised) > 0.5);
    }
}
