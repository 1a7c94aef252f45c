//! DINOv2 (Oquab et al. 2023) of any size, with or without registers (Darcet et al. 2023), with
//! transformers' parameter names. It only teaches and is never exported, so it is plain tch.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tch::{Device, Kind, Tensor};

use super::hub;
use crate::layers::{Layers, Torch, Weights};

const USUAL_HEAD_WIDTH: i64 = 64;
const DROP_PATH: f64 = 0.15;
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
    config: Config,
    width: i64,
    depth: usize,
    /// The side of a patch, in pixels.
    patch: i64,
}

impl Dinov2 {
    pub const POSITIONS: &str = "embeddings.position_embeddings";

    /// `source` is as for [`hub::file`]. A folder without `config.json` holds one of Meta's own sizes.
    pub fn pretrained(source: &str, device: Device) -> Result<(Self, Weights)> {
        let tensors = Weights::read(&hub::weights_file(source)?, Device::Cpu)?.named().into_iter();
        // A checkpoint with a task's head has the backbone under the model's type.
        let bare = |name: &str| {
            name.trim_start_matches("dinov2_with_registers.")
                .trim_start_matches("dinov2.")
                .to_owned()
        };
        let weights = Weights::new(tensors.map(|(name, tensor)| (bare(&name), tensor)), device);
        Ok((Self::of(source, &weights)?, weights))
    }

    /// The network of these weights, which are those of `source` or were trained from them.
    pub fn of(source: &str, weights: &Weights) -> Result<Self> {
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
        Ok(Self { config, width, depth, patch })
    }

    pub fn feature_channels(&self) -> i64 {
        2 * self.width
    }

    pub fn check_size(&self, size: usize) -> Result<()> {
        let patch = self.patch as usize;
        ensure!(
            size.is_multiple_of(patch),
            "size must be a multiple of this network's patch, {patch}"
        );
        Ok(())
    }

    /// How many layers lie above a parameter's own.
    pub fn layers_above(&self, parameter: &str) -> usize {
        let layer = parameter.strip_prefix("encoder.layer.").and_then(|it| it.split('.').next());
        match layer.and_then(|number| number.parse::<usize>().ok()) {
            Some(layer) => self.depth - 1 - layer,
            None if parameter.starts_with("embeddings.") => self.depth,
            None => 0,
        }
    }

    /// `[N, 1, S, S]` to `[N, S / patch, S / patch, 2 * width]`. Two layers' tokens are joined: an
    /// earlier one keeps texture that the last has let go of.
    pub fn features(&self, l: &Torch, images: &Tensor) -> Result<Tensor> {
        let (count, side) = (images.size()[0], images.size()[2] / self.patch);
        let mut x = l.lowered(&self.embed(l, images, side)?);
        let mut taps = Vec::new();
        for layer in 0..self.depth {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            // Scaling and dropping in one factor save a pass over the tokens.
            let factor = |scale: &str| {
                let scale = l.lowered(&get(l, &name(scale))?).expand([count, 1, -1], false);
                anyhow::Ok(l.drop_path(scale, DROP_PATH * layer as f64 / self.depth as f64))
            };
            let attended =
                self.attend(l, &name("attention"), &self.norm(l, &name("norm1"), &x)?)?;
            x = x.addcmul(&attended, &factor("layer_scale1.lambda1")?);
            let fed = self.feed_forward(l, &name("mlp"), &self.norm(l, &name("norm2"), &x)?)?;
            x = x.addcmul(&fed, &factor("layer_scale2.lambda1")?);
            if layer + 1 == self.depth * 2 / 3 || layer + 1 == self.depth {
                taps.push(self.norm(l, "layernorm", &x)?.slice(1, -side * side, None, 1));
            }
        }
        Ok(Tensor::cat(&taps, -1).view([count, side, side, -1]))
    }

    /// `[N, tokens, width]`: the class token, any registers, and then the patches.
    fn embed(&self, l: &Torch, images: &Tensor, side: i64) -> Result<Tensor> {
        let kernel = get(l, &format!("{PROJECTION}.weight"))?.sum_dim_intlist(1, true, Kind::Float);
        let bias = get(l, &format!("{PROJECTION}.bias"))?;
        let patches = images.conv2d(&kernel, Some(&bias), [self.patch; 2], [0; 2], [1; 2], 1);

        let (positions, registers) = (get(l, Self::POSITIONS)?, l.weights.find(REGISTERS));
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
        let class = get(l, "embeddings.cls_token")? + positions.slice(1, 0, 1, 1);
        let leading = [class]
            .into_iter()
            .chain(registers)
            .map(|tokens| tokens.expand([images.size()[0], -1, -1], false));
        Ok(Tensor::cat(
            &Vec::from_iter(leading.chain([(patches + grid).flatten(2, 3).transpose(1, 2)])),
            1,
        ))
    }

    fn attend(&self, l: &Torch, name: &str, x: &Tensor) -> Result<Tensor> {
        let (count, tokens) = (x.size()[0], x.size()[1]);
        let heads = self.config.num_attention_heads.unwrap_or(self.width / USUAL_HEAD_WIDTH);
        let [query, key, value] = ["query", "key", "value"].map(|role| {
            let projected = linear(l, &format!("{name}.attention.{role}"), x)?;
            anyhow::Ok(projected.f_view([count, tokens, heads, -1])?.transpose(1, 2))
        });
        let mixed = Tensor::scaled_dot_product_attention::<Tensor>(
            &query?, &key?, &value?, None, 0.0, false, None, false,
        );
        linear(
            l,
            &format!("{name}.output.dense"),
            &mixed.transpose(1, 2).reshape([count, tokens, -1]),
        )
    }

    /// The largest networks have a SwiGLU in place of the plain two layers.
    fn feed_forward(&self, l: &Torch, name: &str, x: &Tensor) -> Result<Tensor> {
        let layer = |part: &str, x: &Tensor| linear(l, &format!("{name}.{part}"), x);
        if l.weights.find(&format!("{name}.weights_in.weight")).is_none() {
            return layer("fc2", &layer("fc1", x)?.gelu("none"));
        }
        let halves = layer("weights_in", x)?.chunk(2, -1);
        layer("weights_out", &(halves[0].silu() * &halves[1]))
    }

    fn norm(&self, l: &Torch, name: &str, x: &Tensor) -> Result<Tensor> {
        let [scale, shift] = ["weight", "bias"].map(|part| get(l, &format!("{name}.{part}")));
        let epsilon = self.config.layer_norm_eps.unwrap_or(1e-6);
        Ok(x.f_layer_norm(
            [self.width],
            Some(l.lowered(&scale?)),
            Some(l.lowered(&shift?)),
            epsilon,
            false,
        )?)
    }
}

fn linear(l: &Torch, name: &str, x: &Tensor) -> Result<Tensor> {
    let kernel = l.lowered(&get(l, &format!("{name}.weight"))?);
    let bias = l.weights.find(&format!("{name}.bias")).map(|bias| l.lowered(&bias));
    Ok(x.f_linear(&kernel, bias)?)
}

fn get(l: &Torch, name: &str) -> Result<Tensor> {
    let found = l.weights.find(name);
    found.with_context(|| format!("the weights are not a DINOv2's: {name} is missing"))
}
