//! The backend that computes, with libtorch.

use tch::{Kind, Tensor};

use super::weights::NORM_EPSILON;
use super::{Conv, Layers, Share, Weights};

const NORM_MOMENTUM: f64 = 0.05;

pub struct Torch<'a> {
    pub weights: &'a Weights,
    training: bool,
}

impl<'a> Torch<'a> {
    pub fn training(weights: &'a Weights) -> Self {
        Self { weights, training: true }
    }

    pub fn inference(weights: &'a Weights) -> Self {
        Self { weights, training: false }
    }
}

/// The same `[N, C, H, W]` values, stored in the order that convolutions are fastest on.
fn channels_last(x: &Tensor) -> Tensor {
    x.permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2])
}

fn convolve(x: &Tensor, kernel: &Tensor, bias: Option<&Tensor>, conv: Conv) -> Tensor {
    let y = x.conv2d(kernel, bias, [conv.stride; 2], [conv.kernel / 2; 2], [1, 1], conv.groups);
    // One channel is stored alike in both orders, so the choice has to be made after the stem.
    if conv.inputs == 1 { channels_last(&y) } else { y }
}

impl Share for Tensor {
    fn share(&self) -> Self {
        self.shallow_clone()
    }
}

impl Layers for Torch<'_> {
    type Value = Tensor;

    fn conv(&self, name: &str, x: &Tensor, conv: Conv) -> Tensor {
        let kernel = self.weights.kernel(name, &conv.weight_shape());
        convolve(x, &kernel, Some(&self.weights.bias(name, conv.outputs)), conv)
    }

    fn conv_norm(&self, name: &str, norm: &str, x: &Tensor, conv: Conv) -> Tensor {
        let kernel = self.weights.kernel(name, &conv.weight_shape());
        if !(self.training && kernel.requires_grad()) {
            let (kernel, bias) = self.weights.folded(name, norm, conv);
            return convolve(x, &kernel, Some(&bias), conv);
        }
        let [scale, shift, mean, variance] = self.weights.norm(norm, conv.outputs).map(Some);
        convolve(x, &kernel, None, conv).batch_norm(
            scale,
            shift,
            mean,
            variance,
            true,
            NORM_MOMENTUM,
            NORM_EPSILON,
            true,
        )
    }

    fn linear(&self, name: &str, x: &Tensor, inputs: i64, outputs: i64) -> Tensor {
        let kernel = self.weights.kernel(name, &[outputs, inputs]);
        x.linear(&kernel, Some(&self.weights.bias(name, outputs)))
    }

    fn embedding(&self, name: &str, ids: &Tensor, count: i64, width: i64) -> Tensor {
        Tensor::embedding(&self.weights.table(name, count, width), ids, -1, false, false)
    }

    fn constant(&self, values: &[f32]) -> Tensor {
        Tensor::from_slice(values).to(self.weights.device())
    }

    fn silu(&self, mut x: Tensor) -> Tensor {
        if x.requires_grad() { x.silu() } else { x.silu_() }
    }

    fn sigmoid(&self, x: &Tensor) -> Tensor {
        x.sigmoid()
    }

    fn tanh(&self, x: &Tensor) -> Tensor {
        x.tanh()
    }

    fn softmax(&self, x: &Tensor) -> Tensor {
        x.softmax(-1, Kind::Float)
    }

    fn add(&self, a: &Tensor, b: &Tensor) -> Tensor {
        a + b
    }

    fn sub(&self, a: &Tensor, b: &Tensor) -> Tensor {
        a - b
    }

    fn mul(&self, a: &Tensor, b: &Tensor) -> Tensor {
        a * b
    }

    fn matmul(&self, a: &Tensor, b: &Tensor) -> Tensor {
        a.matmul(b)
    }

    fn mean_pool(&self, x: &Tensor) -> Tensor {
        // Averaged in storage order, so that the gradient is channels-last too.
        let pooled = x.permute([0, 2, 3, 1]).mean_dim([1, 2].as_slice(), true, Kind::Float);
        pooled.permute([0, 3, 1, 2])
    }

    fn soft_max_pool(&self, x: &Tensor) -> Tensor {
        let cells: i64 = x.size()[2..].iter().product();
        x.logsumexp([2, 3], true) - (cells as f64).ln()
    }

    fn max(&self, x: &Tensor, axis: i64) -> Tensor {
        x.amax([axis], true)
    }

    fn reshape(&self, x: &Tensor, rest: &[i64]) -> Tensor {
        x.reshape([&x.size()[..1], rest].concat())
    }

    fn concat(&self, parts: &[&Tensor], axis: i64) -> Tensor {
        Tensor::cat(parts, axis)
    }

    fn narrow(&self, x: &Tensor, axis: i64, start: i64, length: i64) -> Tensor {
        x.narrow(axis, start, length)
    }

    fn dropout(&self, x: Tensor, rate: f64) -> Tensor {
        x.dropout(rate, self.training)
    }

    fn drop_path(&self, x: Tensor, rate: f64) -> Tensor {
        if !(self.training && x.requires_grad()) {
            return x;
        }
        let kept = Tensor::ones([x.size()[0], 1, 1, 1], (Kind::Float, x.device()));
        x * kept.dropout(rate, true)
    }
}
