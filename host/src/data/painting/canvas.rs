//! A view as numbers from 0 to 1, and the few maps that painting on it needs.

use plainfilm_models::image::{InputImage, Region, resample};
use rand::Rng;
use rand::distr::weighted::WeightedIndex;

const FULL: f32 = u16::MAX as f32;
/// Lungs are looked for at this size, at which ribs and vessels have all but gone.
const LUNG_SURVEY: usize = 32;
/// A lung begins at this share of its greatest depth.
const SHORE: f32 = 0.08;

/// A square of values. Positions are in fractions of its side.
#[derive(Clone)]
pub struct Canvas {
    size: usize,
    pub values: Vec<f32>,
}

/// 0 up to `from`, 1 beyond `to`, and smooth between.
pub fn ramp(value: f32, from: f32, to: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

impl Canvas {
    pub fn of(view: &InputImage) -> Self {
        let values = view.pixels.iter().map(|&pixel| f32::from(pixel)).collect();
        Self { size: view.size, values }.stretched()
    }

    pub fn view(&self, frame: Region) -> InputImage {
        let pixels = self.values.iter().map(|value| (value * FULL) as u16).collect();
        InputImage { size: self.size, pixels, frame }
    }

    /// Smooth noise from 0 to 1, of this canvas's size, with `grains` across.
    pub fn clouds(&self, grains: usize, rng: &mut impl Rng) -> Self {
        let values = (0..grains * grains).map(|_| rng.random()).collect();
        Self { size: grains, values }.resized(self.size)
    }

    /// Without the detail that a copy of this share of its side cannot hold.
    pub fn smoothed(&self, share: f32) -> Self {
        self.resized((share * self.size as f32) as usize).resized(self.size)
    }

    /// 1 inside the lungs and 0 outside, roughly: they are the basins that lie deep below
    /// something brighter in all four directions.
    pub fn lungs(&self) -> Self {
        let Self { size, values } = self.resized(LUNG_SURVEY);
        let depth = |at: usize| {
            let (x, y) = (at % size, at / size);
            let row = |x: usize| values[y * size + x];
            let column = |y: usize| values[y * size + x];
            let rims = [
                (0..=x).map(row).fold(0.0, f32::max),
                (x..size).map(row).fold(0.0, f32::max),
                (0..=y).map(column).fold(0.0, f32::max),
                (y..size).map(column).fold(0.0, f32::max),
            ];
            rims.into_iter().fold(1.0, f32::min) - values[at]
        };
        let depths = Self { size, values: (0..size * size).map(depth).collect() };
        let mut lungs = depths.stretched().without_side_basins().stretched().resized(self.size);
        lungs.values.iter_mut().for_each(|depth| *depth = ramp(*depth, SHORE, 4.0 * SHORE));
        lungs
    }

    /// The air between arm and chest is a basin too, but one that does not reach the middle.
    fn without_side_basins(mut self) -> Self {
        let size = self.size;
        let mut kept = vec![0.0_f32; size * size];
        let in_middle = |at: &usize| (0.3..0.7).contains(&self.position(*at).0);
        let mut open: Vec<usize> = (0..size * size).filter(in_middle).collect();
        while let Some(at) = open.pop() {
            kept[at] = kept[at].max(std::mem::take(&mut self.values[at]));
            // No basin touches the edge, so the neighbours exist.
            if kept[at] > 2.0 * SHORE {
                let beside = [at - 1, at + 1, at - size, at + size];
                open.extend(beside.into_iter().filter(|&next| self.values[next] > 0.0));
            }
        }
        Self { size, values: kept }
    }

    pub fn position(&self, index: usize) -> (f32, f32) {
        let centre = |index: usize| (index as f32 + 0.5) / self.size as f32;
        (centre(index % self.size), centre(index / self.size))
    }

    /// Drawn in proportion to the values, or `None` if they are all zero.
    pub fn random_position(&self, rng: &mut impl Rng) -> Option<(f32, f32)> {
        Some(self.position(rng.sample(WeightedIndex::new(&self.values).ok()?)))
    }

    fn stretched(mut self) -> Self {
        let low = self.values.iter().copied().fold(f32::MAX, f32::min);
        let high = self.values.iter().copied().fold(f32::MIN, f32::max);
        self.values.iter_mut().for_each(|value| *value = (*value - low) / (high - low).max(1e-6));
        self
    }

    fn resized(&self, size: usize) -> Self {
        let picture = self.view(Region::WHOLE).image();
        let pixels = resample(&picture, Region::WHOLE, size, size);
        Self { size, values: pixels.into_iter().map(|pixel| f32::from(pixel) / FULL).collect() }
    }
}
