//! DINOv2 (Oquab et al. 2023), small or base, with transformers' parameter names. It only
//! teaches and is never exported, so it is plain tch.

use std::path::Path;

use anyhow::{Context, Result};
use tch::{Device, Kind, Tensor};

use crate::layers::{Init, Layers, Torch, Weights};

pub const PATCH: i64 = 14;
const HEAD_WIDTH: i64 = 64;
const NORM_EPSILON: f64 = 1e-6;

pub struct Dinov2 {
    weights: Weights,
    width: i64,
    depth: usize,
    positions: Tensor,
}

impl Dinov2 {
    pub fn pretrained(file: &Path, device: Device) -> Result<Self> {
        let weights = Weights::read(file, device)?;
        let named = weights.named();
        let depth = named.iter().filter(|(name, _)| name.ends_with(".norm1.bias")).count();
        let (_, positions) = named
            .into_iter()
            .find(|(name, _)| name == "embeddings.position_embeddings")
            .with_context(|| format!("{} holds no DINOv2", file.display()))?;
        Ok(Self { weights, width: positions.size()[2], depth, positions })
    }

    /// `[N, 1, S, S]` to `[N, S / 14, S / 14, 2 * width]`. Two layers' tokens are joined: an
    /// earlier one keeps texture that the last has let go of.
    pub fn features(&self, images: &Tensor) -> Result<Tensor> {
        let (count, side) = (images.size()[0], images.size()[2] / PATCH);
        let mut x = self.embed(images, side);
        let mut taps = Vec::new();
        for layer in 0..self.depth {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let attended = self.attend(&name("attention"), &self.norm(&name("norm1"), &x));
            x = x.addcmul(&attended, &self.vector(&name("layer_scale1.lambda1")));
            let hidden =
                self.linear(&name("mlp.fc1"), &self.norm(&name("norm2"), &x), 1, 4).gelu_("none");
            x = x.addcmul(
                &self.linear(&name("mlp.fc2"), &hidden, 4, 1),
                &self.vector(&name("layer_scale2.lambda1")),
            );
            if layer + 1 == self.depth * 2 / 3 || layer + 1 == self.depth {
                taps.push(self.norm("layernorm", &x).slice(1, 1, None, 1));
            }
        }
        self.weights.check()?;
        Ok(Tensor::cat(&taps, -1).view([count, side, side, -1]))
    }

    /// `[N, 1 + side * side, width]`, the class token first.
    fn embed(&self, images: &Tensor, side: i64) -> Tensor {
        let layer = "embeddings.patch_embeddings.projection";
        let kernel = self.get(&format!("{layer}.weight"), &[self.width, 3, PATCH, PATCH]);
        let kernel = kernel.sum_dim_intlist(1, true, Kind::Float);
        let bias = self.vector(&format!("{layer}.bias"));
        let patches = images.conv2d(&kernel, Some(&bias), [PATCH; 2], [0; 2], [1; 2], 1);

        let trained_side = (self.positions.size()[1] - 1).isqrt();
        let grid =
            self.positions.slice(1, 1, None, 1).view([1, trained_side, trained_side, self.width]);
        let grid = grid.permute([0, 3, 1, 2]).upsample_bicubic2d([side; 2], false, None, None);
        let class = self.get("embeddings.cls_token", &[1, 1, self.width])
            + self.positions.slice(1, 0, 1, 1);
        let class = class.expand([images.size()[0], 1, self.width], false);
        Tensor::cat(&[class, (patches + grid).flatten(2, 3).transpose(1, 2)], 1)
    }

    fn attend(&self, name: &str, x: &Tensor) -> Tensor {
        let (count, tokens) = (x.size()[0], x.size()[1]);
        let [query, key, value] = ["query", "key", "value"].map(|role| {
            let projected = self.linear(&format!("{name}.attention.{role}"), x, 1, 1);
            projected.view([count, tokens, -1, HEAD_WIDTH]).transpose(1, 2)
        });
        let mixed = Tensor::scaled_dot_product_attention::<Tensor>(
            &query, &key, &value, None, 0.0, false, None, false,
        );
        self.linear(
            &format!("{name}.output.dense"),
            &mixed.transpose(1, 2).reshape([count, tokens, -1]),
            1,
            1,
        )
    }

    /// `inputs` and `outputs` are multiples of the width.
    fn linear(&self, name: &str, x: &Tensor, inputs: i64, outputs: i64) -> Tensor {
        Torch::inference(&self.weights).linear(name, x, inputs * self.width, outputs * self.width)
    }

    fn norm(&self, name: &str, x: &Tensor) -> Tensor {
        let [scale, shift] =
            ["weight", "bias"].map(|part| Some(self.vector(&format!("{name}.{part}"))));
        x.layer_norm([self.width], scale, shift, NORM_EPSILON, false)
    }

    fn vector(&self, name: &str) -> Tensor {
        self.get(name, &[self.width])
    }

    fn get(&self, name: &str, shape: &[i64]) -> Tensor {
        self.weights.get(name, shape, Init::Constant(0.0))
    }
}
