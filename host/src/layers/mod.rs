//! The operations that exported networks are written in, so that each is defined once.
//!
//! [`Torch`] computes them and [`Onnx`] writes them down. Parameters are asked for by their
//! checkpoint names.

mod onnx;
mod quantise;
mod torch;
mod weights;

pub use onnx::{IMPORTED, Onnx, graph, read_weights};
pub use quantise::Precision;
pub use torch::Torch;
pub use weights::{Init, Weights};

/// A square convolution, padded to keep the size at stride 1.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    pub inputs: i64,
    pub outputs: i64,
    pub kernel: i64,
    pub stride: i64,
    pub groups: i64,
}

impl Conv {
    pub fn pointwise(inputs: i64, outputs: i64) -> Self {
        Self { inputs, outputs, kernel: 1, stride: 1, groups: 1 }
    }

    pub fn depthwise(channels: i64, kernel: i64, stride: i64) -> Self {
        Self { inputs: channels, outputs: channels, kernel, stride, groups: channels }
    }

    fn weight_shape(self) -> [i64; 4] {
        [self.outputs, self.inputs / self.groups, self.kernel, self.kernel]
    }
}

/// Which keys a query attends to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// Exported, every row has the same keys, as with the next.
    All,
    /// This many, with the highest scores.
    Strongest(i64),
    /// Its own and those before it. There is a query for every key, or for the last alone, as when exported.
    Earlier,
}

#[derive(Clone, Copy, Debug)]
pub enum Pool {
    Max,
    Mean,
}

/// Another handle on the same value.
pub trait Share {
    fn share(&self) -> Self;
}

pub trait Layers {
    type Value: Share;

    /// With a bias.
    fn conv(&self, name: &str, x: &Self::Value, conv: Conv) -> Self::Value;
    /// Without a bias, followed by the batch norm called `norm`.
    fn conv_norm(&self, name: &str, norm: &str, x: &Self::Value, conv: Conv) -> Self::Value;
    /// Over the last axis.
    fn linear(&self, name: &str, x: &Self::Value, inputs: i64, outputs: i64) -> Self::Value;
    fn embedding(&self, name: &str, ids: &Self::Value, count: i64, width: i64) -> Self::Value;
    fn layer_norm(&self, name: &str, x: &Self::Value, width: i64) -> Self::Value;
    /// Queries `[N, T, W]` over keys and values `[N or 1, S, W]`, where W is the heads times their size.
    fn attention(&self, parts: [&Self::Value; 3], heads: [i64; 2], focus: Focus) -> Self::Value;
    fn parameter(&self, name: &str, shape: &[i64], init: Init) -> Self::Value;
    fn shaped_constant(&self, values: &[f32], shape: &[i64]) -> Self::Value;
    fn constant(&self, values: &[f32]) -> Self::Value {
        self.shaped_constant(values, &[values.len() as i64])
    }

    /// Takes its input, so that inference can overwrite it.
    fn silu(&self, x: Self::Value) -> Self::Value;
    fn relu(&self, x: &Self::Value) -> Self::Value;
    fn sigmoid(&self, x: &Self::Value) -> Self::Value;
    fn tanh(&self, x: &Self::Value) -> Self::Value;
    /// Over the last axis.
    fn softmax(&self, x: &Self::Value) -> Self::Value;

    fn add(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn sub(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn mul(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn matmul(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;

    /// Over 3 x 3 cells at stride 2, padded.
    fn halve(&self, x: &Self::Value, pool: Pool) -> Self::Value;
    /// `[N, C, H, W]` to `[N, C, 1, 1]`, like the next.
    fn mean_pool(&self, x: &Self::Value) -> Self::Value;
    /// The log of the mean of the exponentials: a mean while values are alike, then a maximum.
    fn soft_max_pool(&self, x: &Self::Value) -> Self::Value;
    /// Keeps the axis, at length 1.
    fn max(&self, x: &Self::Value, axis: i64) -> Self::Value;

    /// Keeps the first axis and gives the rest this shape, in which one length may be -1.
    fn reshape(&self, x: &Self::Value, rest: &[i64]) -> Self::Value;
    fn permute(&self, x: &Self::Value, axes: &[i64]) -> Self::Value;
    fn concat(&self, parts: &[&Self::Value], axis: i64) -> Self::Value;
    fn narrow(&self, x: &Self::Value, axis: i64, start: i64, length: i64) -> Self::Value;

    /// `[N, C, from, from]` to `[N, C, to, to]` in f32: bilinear, and antialiased if it shrinks.
    fn resize(&self, x: &Self::Value, from: i64, to: i64) -> Self::Value {
        let step = from as f32 / to as f32;
        let nearness = |source: i64, target: i64| {
            let distance = (source as f32 + 0.5 - (target as f32 + 0.5) * step).abs();
            (1.0 - distance / step.max(1.0)).max(0.0)
        };
        let totals =
            Vec::from_iter((0..to).map(|t| (0..from).map(|s| nearness(s, t)).sum::<f32>()));
        let shares =
            (0..from * to).map(|at| nearness(at / to, at % to) / totals[(at % to) as usize]);
        let matrix = self.shaped_constant(&Vec::from_iter(shares), &[from, to]);
        let across = |x: &Self::Value| self.permute(&self.matmul(x, &matrix), &[0, 1, 3, 2]);
        across(&across(x))
    }

    /// Acts only in training, like the next.
    fn dropout(&self, x: Self::Value, rate: f64) -> Self::Value;
    /// Drops a whole residual branch for some of the batch.
    fn drop_path(&self, x: Self::Value, rate: f64) -> Self::Value;
}
