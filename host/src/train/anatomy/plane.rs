//! A small square image, for changing one training example at a time on a worker thread.

use plainfilm_models::image::{InputImage, Region};
use rand::Rng;

#[derive(Clone)]
pub struct Plane {
    pub size: usize,
    pub values: Vec<f32>,
}

impl Plane {
    /// From 0 to 1 over two deviations either side of the mean.
    pub fn of(input: &InputImage) -> Self {
        let values = input.standardised().into_iter().map(|value| 0.5 + value / 4.0).collect();
        Self { size: input.size, values }
    }

    /// From each pixel's place, in fractions of the side.
    pub fn drawn(size: usize, mut value: impl FnMut(f32, f32) -> f32) -> Self {
        let mut plane = Self { size, values: vec![0.0; size * size] };
        plane.change(|x, y, _| value(x, y));
        plane
    }

    /// From 0 to 1. [`Plane::at`] makes smooth clouds of it.
    pub fn noise(size: usize, rng: &mut impl Rng) -> Self {
        Self::drawn(size, |_, _| rng.random())
    }

    pub fn change(&mut self, mut value: impl FnMut(f32, f32, f32) -> f32) {
        let step = 1.0 / self.size as f32;
        for (y, row) in self.values.chunks_mut(self.size).enumerate() {
            for (x, pixel) in row.iter_mut().enumerate() {
                *pixel = value((x as f32 + 0.5) * step, (y as f32 + 0.5) * step, *pixel);
            }
        }
    }

    /// Interpolated. Beyond an edge, the edge goes on.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let place = |at: f32| (at * self.size as f32 - 0.5).clamp(0.0, self.size as f32 - 1.001);
        let (x, y) = (place(x), place(y));
        let (column, row) = (x as usize, y as usize);
        let along = |row: usize| {
            let pair = &self.values[row * self.size + column..][..2];
            pair[0] + (pair[1] - pair[0]) * (x - column as f32)
        };
        along(row) + (along(row + 1) - along(row)) * (y - row as f32)
    }

    /// By a box that reaches this many pixels each way.
    pub fn blurred(&self, reach: usize) -> Self {
        let size = self.size;
        let across_and_transposed = |values: &[f32]| {
            let (mut output, mut sums) = (vec![0.0; size * size], vec![0.0; size + 1]);
            for (y, row) in values.chunks(size).enumerate() {
                (0..size).for_each(|x| sums[x + 1] = sums[x] + row[x]);
                for x in 0..size {
                    let (from, to) = (x.saturating_sub(reach), (x + reach + 1).min(size));
                    output[x * size + y] = (sums[to] - sums[from]) / (to - from) as f32;
                }
            }
            output
        };
        Self { size, values: across_and_transposed(&across_and_transposed(&self.values)) }
    }

    /// As the device would hold it. Values may lie a whole unit outside 0 to 1.
    pub fn input(&self) -> InputImage {
        let pixels = self.values.iter().map(|value| ((value + 1.0) * 21845.0) as u16).collect();
        InputImage { size: self.size, pixels, frame: Region::WHOLE }
    }
}
