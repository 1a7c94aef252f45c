//! DINOv2 (Oquab et al. 2023) of any size, with or without registers (Darcet et al. 2023), with
//! transformers' parameter names. It only teaches and is never exported, so it is plain tch.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tch::{Device, Kind, Tensor};

use super::hub;
use crate::layers::Weights;

const USUAL_HEAD_WIDTH: i64 = 64;
const REGISTERS: &str = "embeddings.register_tokens";
const PROJECTION: &str = "embeddings.patch_embeddings.projection";

/// What `config.json` says that the weights' shapes do not.
#[derive(Default, Deserialize)]
struct Config {
    num_attention_heads: Option<i64>,
    layer_norm_eps: Option<f64>,
    hidden_act: Option<String>,
}

pub struct Dinov2 {
    weights: Weights,
    config: Config,
    width: i64,
    depth: usize,
    /// The side of a patch, in pixels.
    pub patch: i64,
}

impl Dinov2 {
    /// `source` is as for [`hub::file`]. A folder without `config.json` holds one of Meta's own sizes.
    pub fn pretrained(source: &str, device: Device) -> Result<Self> {
        let tensors = Weights::read(&hub::weights_file(source)?, Device::Cpu)?.named().into_iter();
        // A checkpoint with a task's head has the backbone under the model's type.
        let bare = |name: &str| {
            name.trim_start_matches("dinov2_with_registers.")
                .trim_start_matches("dinov2.")
                .to_owned()
        };
        let weights = Weights::new(tensors.map(|(name, tensor)| (bare(&name), tensor)), device);
        let kernel = weights
            .find(&format!("{PROJECTION}.weight"))
            .with_context(|| format!("{source} holds no DINOv2"))?;
        let folder = Path::new(source);
        let config: Config = match folder.is_dir() && !folder.join("config.json").exists() {
            true => Config::default(),
            false => serde_json::from_slice(&fs::read(hub::file(source, "config.json")?)?)
                .with_context(|| format!("{source}: config.json"))?,
        };
        let activation = config.hidden_act.as_deref().unwrap_or("gelu");
        let is_gated = weights.find("encoder.layer.0.mlp.weights_in.weight").is_some();
        ensure!(
            is_gated || activation == "gelu",
            "{source} uses {activation}, and a DINOv2 uses gelu"
        );
        let depth =
            weights.named().iter().filter(|(name, _)| name.ends_with(".norm1.bias")).count();
        let (width, _, patch, _) = kernel.size4()?;
        Ok(Self { weights, config, width, depth, patch })
    }

    /// `[N, 1, S, S]` to `[N, S / patch, S / patch, 2 * width]`. Two layers' tokens are joined: an
    /// earlier one keeps texture that the last has let go of.
    pub fn features(&self, images: &Tensor) -> Result<Tensor> {
        let (count, side) = (images.size()[0], images.size()[2] / self.patch);
        let mut x = self.embed(images, side)?;
        let mut taps = Vec::new();
        for layer in 0..self.depth {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let attended = self.attend(&name("attention"), &self.norm(&name("norm1"), &x)?)?;
            x = x.addcmul(&attended, &self.get(&name("layer_scale1.lambda1"))?);
            let fed = self.feed_forward(&name("mlp"), &self.norm(&name("norm2"), &x)?)?;
            x = x.addcmul(&fed, &self.get(&name("layer_scale2.lambda1"))?);
            if layer + 1 == self.depth * 2 / 3 || layer + 1 == self.depth {
                taps.push(self.norm("layernorm", &x)?.slice(1, -side * side, None, 1));
            }
        }
        Ok(Tensor::cat(&taps, -1).view([count, side, side, -1]))
    }

    /// `[N, tokens, width]`: the class token, any registers, and then the patches.
    fn embed(&self, images: &Tensor, side: i64) -> Result<Tensor> {
        let kernel =
            self.get(&format!("{PROJECTION}.weight"))?.sum_dim_intlist(1, true, Kind::Float);
        let bias = self.get(&format!("{PROJECTION}.bias"))?;
        let patches = images.conv2d(&kernel, Some(&bias), [self.patch; 2], [0; 2], [1; 2], 1);

        let (positions, registers) =
            (self.get("embeddings.position_embeddings")?, self.weights.find(REGISTERS));
        let trained_side = (positions.size()[1] - 1).isqrt();
        let grid = positions
            .slice(1, 1, None, 1)
            .view([1, trained_side, trained_side, self.width])
            .permute([0, 3, 1, 2]);
        // Only the networks with registers were trained with antialiasing.
        let grid = match registers {
            Some(_) => grid.internal_upsample_bicubic2d_aa([side; 2], false, None, None),
            None => grid.upsample_bicubic2d([side; 2], false, None, None),
        };
        let class = self.get("embeddings.cls_token")? + positions.slice(1, 0, 1, 1);
        let leading = [class]
            .into_iter()
            .chain(registers)
            .map(|tokens| tokens.expand([images.size()[0], -1, -1], false));
        Ok(Tensor::cat(
            &Vec::from_iter(leading.chain([(patches + grid).flatten(2, 3).transpose(1, 2)])),
            1,
        ))
    }

    fn attend(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let (count, tokens) = (x.size()[0], x.size()[1]);
        let heads = self.config.num_attention_heads.unwrap_or(self.width / USUAL_HEAD_WIDTH);
        let [query, key, value] = ["query", "key", "value"].map(|role| {
            let projected = self.linear(&format!("{name}.attention.{role}"), x)?;
            anyhow::Ok(projected.f_view([count, tokens, heads, -1])?.transpose(1, 2))
        });
        let mixed = Tensor::scaled_dot_product_attention::<Tensor>(
            &query?, &key?, &value?, None, 0.0, false, None, false,
        );
        self.linear(
            &format!("{name}.output.dense"),
            &mixed.transpose(1, 2).reshape([count, tokens, -1]),
        )
    }

    /// The largest networks have a SwiGLU in place of the plain two layers.
    fn feed_forward(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let layer = |part: &str, x: &Tensor| self.linear(&format!("{name}.{part}"), x);
        if self.weights.find(&format!("{name}.weights_in.weight")).is_none() {
            return layer("fc2", &layer("fc1", x)?.gelu_("none"));
        }
        let halves = layer("weights_in", x)?.chunk(2, -1);
        layer("weights_out", &(halves[0].silu() * &halves[1]))
    }

    fn linear(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        Ok(x.f_linear(
            &self.get(&format!("{name}.weight"))?,
            self.weights.find(&format!("{name}.bias")),
        )?)
    }

    fn norm(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let [scale, shift] = ["weight", "bias"].map(|part| self.get(&format!("{name}.{part}")));
        let epsilon = self.config.layer_norm_eps.unwrap_or(1e-6);
        Ok(x.f_layer_norm([self.width], Some(scale?), Some(shift?), epsilon, false)?)
    }

    fn get(&self, name: &str) -> Result<Tensor> {
        self.weights
            .find(name)
            .with_context(|| format!("the weights are not a DINOv2's: {name} is missing"))
    }
}
