//! The backend that computes, with libtorch.

use tch::{Kind, Tensor};

use super::weights::NORM_EPSILON;
use super::{Conv, Focus, Init, Layers, Pool, Share, Weights};
use crate::compute::{self, Transfer};

const NORM_MOMENTUM: f64 = 0.05;

pub struct Torch<'a> {
    pub weights: &'a Weights,
    training: bool,
    /// Of convolutions and matrix products.
    kind: Kind,
}

impl<'a> Torch<'a> {
    pub fn training(weights: &'a Weights) -> Self {
        Self { training: true, ..Self::mixed_inference(weights) }
    }

    pub fn inference(weights: &'a Weights) -> Self {
        Self { weights, training: false, kind: Kind::Float }
    }

    /// In the precision that the weights are trained in, where speed matters more than rounding.
    pub fn mixed_inference(weights: &'a Weights) -> Self {
        Self { weights, training: false, kind: weights.training_kind.get() }
    }

    pub fn is_training(&self) -> bool {
        self.training
    }

    /// In the precision of convolutions and matrix products. Planes stay in it between convolutions,
    /// and all else returns to f32.
    pub fn lowered(&self, x: &Tensor) -> Tensor {
        x.to_kind(self.kind)
    }

    fn convolve(&self, x: &Tensor, kernel: &Tensor, bias: Option<&Tensor>, conv: Conv) -> Tensor {
        let (x, kernel, bias) =
            (self.lowered(x), self.lowered(kernel), bias.map(|bias| self.lowered(bias)));
        let y =
            x.conv2d(&kernel, bias, [conv.stride; 2], [conv.kernel / 2; 2], [1, 1], conv.groups);
        // One channel is stored alike in both orders, so the choice has to be made after the stem.
        if conv.inputs == 1 { channels_last(&y) } else { y }
    }
}

/// The same `[N, C, H, W]` values, stored in the order that convolutions are fastest on.
fn channels_last(x: &Tensor) -> Tensor {
    x.permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2])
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
        self.convolve(x, &kernel, Some(&self.weights.bias(name, conv.outputs)), conv)
    }

    fn conv_norm(&self, name: &str, norm: &str, x: &Tensor, conv: Conv) -> Tensor {
        let kernel = self.weights.kernel(name, &conv.weight_shape());
        if !(self.training && kernel.requires_grad()) || self.weights.is_folded(name) {
            let (kernel, bias) = self.weights.folded(name, norm, conv);
            return self.convolve(x, &kernel, Some(&bias), conv);
        }
        let [scale, shift, mean, variance] = self.weights.norm(norm, conv.outputs).map(Some);
        self.convolve(x, &kernel, None, conv).batch_norm(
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
        let bias = self.lowered(&self.weights.bias(name, outputs));
        self.lowered(x).linear(&self.lowered(&kernel), Some(bias)).to_kind(Kind::Float)
    }

    fn embedding(&self, name: &str, ids: &Tensor, count: i64, width: i64) -> Tensor {
        Tensor::embedding(&self.weights.table(name, count, width), ids, -1, false, false)
    }

    fn layer_norm(&self, name: &str, x: &Tensor, width: i64) -> Tensor {
        let [scale, shift] = self.weights.scale_and_shift(name, width).map(Some);
        x.layer_norm([width], scale, shift, NORM_EPSILON, true)
    }

    fn attention(&self, parts: [&Tensor; 3], heads: [i64; 2], focus: Focus) -> Tensor {
        let [queries, keys, values] = parts.map(|x| x.unflatten(2, heads).transpose(1, 2));
        let found = if let Focus::Strongest(count) = focus {
            let scores = (queries * (heads[1] as f64).powf(-0.5)).matmul(&keys.transpose(2, 3));
            let (top, slots) = scores.topk(count, -1, true, false);
            scores.zeros_like().scatter(-1, &slots, &top.softmax(-1, Kind::Float)).matmul(&values)
        } else {
            let is_causal = focus == Focus::Earlier && queries.size()[2] > 1;
            let [keys, values] = [keys, values]
                .map(|x| self.lowered(&x).expand([queries.size()[0], -1, -1, -1], false));
            Tensor::scaled_dot_product_attention::<Tensor>(
                &self.lowered(&queries),
                &keys,
                &values,
                None,
                0.0,
                is_causal,
                None,
                false,
            )
            .to_kind(Kind::Float)
        };
        found.transpose(1, 2).flatten(2, 3)
    }

    fn parameter(&self, name: &str, shape: &[i64], init: Init) -> Tensor {
        self.weights.get(name, shape, init)
    }

    fn shaped_constant(&self, values: &[f32], shape: &[i64]) -> Tensor {
        Tensor::from_slice(values).view(shape).send(self.weights.device())
    }

    fn silu(&self, mut x: Tensor) -> Tensor {
        if x.requires_grad() { x.silu() } else { x.silu_() }
    }

    fn relu(&self, x: &Tensor) -> Tensor {
        x.relu()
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
        a.to_kind(b.kind()).matmul(b)
    }

    fn halve(&self, x: &Tensor, pool: Pool) -> Tensor {
        match pool {
            Pool::Max => x.max_pool2d([3, 3], [2, 2], [1, 1], [1, 1], false),
            Pool::Mean => x.avg_pool2d([3, 3], [2, 2], [1, 1], false, false, None),
        }
    }

    fn mean_pool(&self, x: &Tensor) -> Tensor {
        // Averaged in storage order, so that the gradient is channels-last too.
        let pooled = x.permute([0, 2, 3, 1]).mean_dim([1, 2].as_slice(), true, Kind::Float);
        pooled.permute([0, 3, 1, 2])
    }

    fn soft_max_pool(&self, x: &Tensor) -> Tensor {
        let cells: i64 = x.size()[2..].iter().product();
        x.to_kind(Kind::Float).logsumexp([2, 3], true) - (cells as f64).ln()
    }

    fn max(&self, x: &Tensor, axis: i64) -> Tensor {
        x.amax([axis], true)
    }

    fn reshape(&self, x: &Tensor, rest: &[i64]) -> Tensor {
        x.reshape([&x.size()[..1], rest].concat())
    }

    fn permute(&self, x: &Tensor, axes: &[i64]) -> Tensor {
        x.permute(axes)
    }

    fn concat(&self, parts: &[&Tensor], axis: i64) -> Tensor {
        Tensor::cat(parts, axis)
    }

    fn narrow(&self, x: &Tensor, axis: i64, start: i64, length: i64) -> Tensor {
        x.narrow(axis, start, length)
    }

    fn dropout(&self, x: Tensor, rate: f64) -> Tensor {
        if !(self.training && compute::draws_on_cpu()) {
            return x.dropout(rate, self.training);
        }
        let kept = compute::uniform(&x.size(), x.device()).ge(rate).to_kind(x.kind());
        x * kept / (1.0 - rate)
    }

    fn drop_path(&self, x: Tensor, rate: f64) -> Tensor {
        if !(self.training && x.requires_grad()) {
            return x;
        }
        let shape = [vec![x.size()[0]], vec![1; x.dim() - 1]].concat();
        let kept = Tensor::ones(shape, (x.kind(), x.device()));
        x * self.dropout(kept, rate)
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;

    #[test]
    fn resizing_equals_libtorchs() {
        let weights = Weights::new([], Device::Cpu);
        let maps = compute::normal(&[2, 3, 12, 12], Device::Cpu);
        for side in [8, 18] {
            let expected = maps.internal_upsample_bilinear2d_aa([side; 2], false, None, None);
            assert!(
                Torch::inference(&weights)
                    .resize(&maps, 12, side)
                    .allclose(&expected, 0.0, 1e-5, false)
            );
        }
    }
}
