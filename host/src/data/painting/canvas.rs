//! A view as numbers from 0 to 1, and the few maps that painting on it needs.

use std::ops::Range;

use plainfilm_models::anatomy::Outlines;
use plainfilm_models::image::{InputImage, Region, resample};
use rand::Rng;
use rand::distr::weighted::WeightedIndex;

const FULL: f32 = u16::MAX as f32;
/// Lungs are looked for at this size, at which ribs and vessels have all but gone.
const LUNG_SURVEY: usize = 32;
/// A lung begins at this share of its greatest depth.
const SHORE: f32 = 0.08;

pub type Position = (f32, f32);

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

pub fn log_uniform(range: Range<f32>, rng: &mut impl Rng) -> f32 {
    rng.random_range(range.start.ln()..range.end.ln()).exp()
}

/// Tissue takes away a share of the rays that were left, so it shows less where the image is bright.
pub fn absorb(value: &mut f32, share: f32) {
    *value += (1.0 - *value) * share;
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

    /// 1 inside the lungs and 0 outside, with a soft edge.
    pub fn lungs(&self, outlines: Option<&Outlines>) -> Self {
        let Some(Outlines { lungs, .. }) = outlines else { return self.basins() };
        let size = 4 * LUNG_SURVEY;
        let [first, second] = [&lungs[0], &lungs[1]].map(|lung| lung.mask(size, size));
        let values = first.into_iter().zip(second).map(|(a, b)| f32::from(a | b) / 255.0).collect();
        Self { size, values }.resized(LUNG_SURVEY * 3 / 2).resized(self.size)
    }

    /// Lungs, roughly: what lies deep below something brighter in all four directions.
    fn basins(&self) -> Self {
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

    pub fn position(&self, index: usize) -> Position {
        let centre = |index: usize| (index as f32 + 0.5) / self.size as f32;
        (centre(index % self.size), centre(index / self.size))
    }

    /// The nearest value.
    pub fn at(&self, (x, y): Position) -> f32 {
        let index = |at: f32| ((at * self.size as f32) as usize).min(self.size - 1);
        self.values[index(y) * self.size + index(x)]
    }

    /// The indices of a part, row by row.
    pub fn indices(&self, part: Region) -> impl Iterator<Item = usize> + use<> {
        let size = self.size;
        let index = move |at: f32| ((at * size as f32).round() as usize).min(size);
        let columns = index(part.left)..index(part.right);
        (index(part.top)..index(part.bottom))
            .flat_map(move |row| columns.clone().map(move |column| row * size + column))
    }

    /// Moves what lies at each position to the image's right, by `shift` of that position.
    pub fn push_sideways(&mut self, shift: impl Fn(Position) -> f32) {
        let moved = |index: usize| {
            let from = (index % self.size) as f32 - shift(self.position(index)) * self.size as f32;
            let from = from.clamp(0.0, self.size as f32 - 1.001);
            let pair = &self.values[index - index % self.size + from as usize..][..2];
            pair[0] + (pair[1] - pair[0]) * from.fract()
        };
        self.values = (0..self.values.len()).map(moved).collect();
    }

    /// Draws a line through close-set points. `shade` is given each pixel within `reach` of it,
    /// once, with its distance.
    pub fn stroke(&mut self, line: &[Position], reach: f32, shade: impl Fn(&mut f32, f32)) {
        let (mut distances, mut touched) = (vec![f32::MAX; self.values.len()], Vec::new());
        for &(x, y) in line {
            for index in self.indices(around((x, y), reach + 1.0 / self.size as f32)) {
                if distances[index] == f32::MAX {
                    touched.push(index);
                }
                let (across, down) = self.position(index);
                let square = (across - x).powi(2) + (down - y).powi(2);
                distances[index] = distances[index].min(square);
            }
        }
        touched.into_iter().for_each(|at| shade(&mut self.values[at], distances[at].sqrt()));
    }

    /// Drawn in proportion to the values, or `None` if they are all zero.
    pub fn random_position(&self, rng: &mut impl Rng) -> Option<Position> {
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

pub fn around((x, y): Position, radius: f32) -> Region {
    Region { left: x - radius, top: y - radius, right: x + radius, bottom: y + radius }
}

/// Close-set points of a Catmull-Rom spline through these.
pub fn curve(knots: &[Position]) -> Vec<Position> {
    const STEP: f32 = 0.001;
    let knot = |at: usize| knots[at.saturating_sub(1).min(knots.len() - 1)];
    let piece = |at: usize| {
        let [a, b, c, d] = [at, at + 1, at + 2, at + 3].map(knot);
        let steps = ((c.0 - b.0).hypot(c.1 - b.1) / STEP) as usize + 1;
        (0..steps).map(move |step| {
            let t = step as f32 / steps as f32;
            let along = |a: f32, b: f32, c: f32, d: f32| {
                let cubic = 2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a);
                b + 0.5 * t * (c - a + t * cubic)
            };
            (along(a.0, b.0, c.0, d.0), along(a.1, b.1, c.1, d.1))
        })
    };
    (0..knots.len() - 1).flat_map(piece).collect()
}
