//! A square of floats, with the little arithmetic that registration needs.

#[derive(Clone)]
pub struct Plane {
    pub side: usize,
    /// Row by row.
    pub values: Vec<f32>,
}

impl Plane {
    /// From each pixel's centre, in fractions of the side.
    pub fn drawn(side: usize, value: impl Fn(f32, f32) -> f32) -> Self {
        let centre = |at: usize| (at as f32 + 0.5) / side as f32;
        let values = (0..side * side).map(|at| value(centre(at % side), centre(at / side)));
        Self { side, values: values.collect() }
    }

    pub fn mean(planes: &[Self]) -> Self {
        let sum = planes[1..].iter().fold(planes[0].clone(), |sum, it| sum.with(it, |a, b| a + b));
        sum.map(|value| value / planes.len() as f32)
    }

    /// Interpolated. Beyond an edge, the edge goes on.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let cell = |share: f32| {
            let exact = (share * self.side as f32 - 0.5).clamp(0.0, (self.side - 1) as f32);
            let first = (exact as usize).min(self.side - 2);
            (first, exact - first as f32)
        };
        let ((column, across), (row, down)) = (cell(x), cell(y));
        let in_row = |row: usize| {
            let pair = &self.values[row * self.side + column..];
            pair[0] + across * (pair[1] - pair[0])
        };
        in_row(row) + down * (in_row(row + 1) - in_row(row))
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { side: self.side, values: self.values.iter().map(|&it| change(it)).collect() }
    }

    pub fn with(&self, other: &Self, join: impl Fn(f32, f32) -> f32) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| join(a, b));
        Self { side: self.side, values: values.collect() }
    }

    /// Rightwards and downwards, per whole side.
    pub fn gradient(&self) -> [Self; 2] {
        let step = 1.0 / self.side as f32;
        [(step, 0.0), (0.0, step)].map(|(dx, dy)| {
            let slope = |x, y| (self.at(x + dx, y + dy) - self.at(x - dx, y - dy)) / (2.0 * step);
            Self::drawn(self.side, slope)
        })
    }

    /// Nearly Gaussian, with a deviation of about `radius` in fractions of the side.
    pub fn blurred(&self, radius: f32) -> Self {
        let reach = ((radius * self.side as f32).round() as usize).max(1);
        (0..6).fold(self.clone(), |plane, _| plane.boxed_and_transposed(reach))
    }

    fn boxed_and_transposed(&self, reach: usize) -> Self {
        let (side, mut values) = (self.side, vec![0.0; self.values.len()]);
        for (y, row) in self.values.chunks(side).enumerate() {
            let mut sum: f32 = (0..=2 * reach).map(|x| row[x.saturating_sub(reach)]).sum();
            for x in 0..side {
                values[x * side + y] = sum / (2 * reach + 1) as f32;
                sum += row[(x + reach + 1).min(side - 1)] - row[x.saturating_sub(reach)];
            }
        }
        Self { side, values }
    }
}
