//! EfficientNet (Tan and Le 2019) over one grey channel, with timm's parameter names.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tch::Device;

use super::hub;
use crate::layers::{Conv, Layers, Weights};

/// B0's stages: expansion, kernel, stride, channels, blocks.
const STAGES: [(i64, i64, i64, i64, usize); 7] = [
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
];
const DROP_PATH: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EfficientNet {
    B0,
    B4,
}

struct Block {
    name: String,
    inputs: i64,
    outputs: i64,
    expansion: i64,
    kernel: i64,
    stride: i64,
    drop_path: f64,
}

impl Block {
    fn forward<L: Layers>(&self, l: &L, x: &L::Value) -> L::Value {
        let wide = self.inputs * self.expansion;
        let conv = |layer: &str, norm: &str, x: &L::Value, conv: Conv| {
            l.conv_norm(
                &format!("{}.{layer}", self.name),
                &format!("{}.{norm}", self.name),
                x,
                conv,
            )
        };
        let depthwise = Conv::depthwise(wide, self.kernel, self.stride);
        let project = Conv::pointwise(wide, self.outputs);
        let y = if self.expansion == 1 {
            let y = l.silu(conv("conv_dw", "bn1", x, depthwise));
            conv("conv_pw", "bn2", &self.excite(l, &y, wide), project)
        } else {
            let y = l.silu(conv("conv_pw", "bn1", x, Conv::pointwise(self.inputs, wide)));
            let y = l.silu(conv("conv_dw", "bn2", &y, depthwise));
            conv("conv_pwl", "bn3", &self.excite(l, &y, wide), project)
        };
        if self.stride == 1 && self.inputs == self.outputs {
            l.add(&l.drop_path(y, self.drop_path), x)
        } else {
            y
        }
    }

    fn excite<L: Layers>(&self, l: &L, x: &L::Value, wide: i64) -> L::Value {
        let narrow = self.inputs / 4;
        let name = |layer: &str| format!("{}.se.{layer}", self.name);
        let y =
            l.silu(l.conv(&name("conv_reduce"), &l.mean_pool(x), Conv::pointwise(wide, narrow)));
        l.mul(x, &l.sigmoid(&l.conv(&name("conv_expand"), &y, Conv::pointwise(narrow, wide))))
    }
}

impl EfficientNet {
    /// Input pixels to a cell of the last feature grid.
    pub const STRIDE: usize = 32;
    pub const LAST_STAGE: usize = STAGES.len() - 1;

    fn width_and_depth(self) -> (f64, f64) {
        match self {
            Self::B0 => (1.0, 1.0),
            Self::B4 => (1.4, 1.8),
        }
    }

    /// Scaled, then rounded to a multiple of 8 that loses at most a tenth.
    fn channels(self, in_b0: i64) -> i64 {
        let scaled = in_b0 as f64 * self.width_and_depth().0;
        let rounded = (scaled + 4.0) as i64 / 8 * 8;
        if (rounded as f64) < 0.9 * scaled { rounded + 8 } else { rounded }
    }

    pub fn stage_channels(self, stage: usize) -> i64 {
        self.channels(STAGES[stage].3)
    }

    pub fn feature_channels(self) -> i64 {
        self.channels(1280)
    }

    /// From timm's ImageNet weights.
    pub fn pretrained(file: &Path, device: Device) -> Result<Weights> {
        Ok(Weights::new(hub::grey_backbone(file, "conv_stem.weight", "classifier.")?, device))
    }

    /// Whether a parameter belongs to the stem or the first `stages` stages. Zero means not even the stem.
    pub fn is_early(name: &str, stages: usize) -> bool {
        let in_stem = name.starts_with("conv_stem.") || name.starts_with("bn1.");
        (0..stages).any(|stage| in_stem || name.starts_with(&format!("blocks.{stage}.")))
    }

    /// The output of each of the first `count` stages. Every parameter's name starts with `prefix`.
    pub fn stages<L: Layers>(
        self,
        l: &L,
        prefix: &str,
        image: &L::Value,
        count: usize,
    ) -> Vec<L::Value> {
        let mut inputs = self.channels(32);
        let stem = Conv { inputs: 1, outputs: inputs, kernel: 3, stride: 2, groups: 1 };
        let [layer, norm] = ["conv_stem", "bn1"].map(|name| format!("{prefix}{name}"));
        let mut grids = vec![l.silu(l.conv_norm(&layer, &norm, image, stem))];
        for (stage, &(expansion, kernel, stride, _, blocks)) in STAGES[..count].iter().enumerate() {
            let mut x = None;
            for index in 0..(blocks as f64 * self.width_and_depth().1).ceil() as usize {
                let block = Block {
                    name: format!("{prefix}blocks.{stage}.{index}"),
                    inputs,
                    outputs: self.stage_channels(stage),
                    expansion,
                    kernel,
                    stride: if index == 0 { stride } else { 1 },
                    drop_path: DROP_PATH * stage as f64 / (STAGES.len() - 1) as f64,
                };
                x = Some(block.forward(l, x.as_ref().unwrap_or(&grids[stage])));
                inputs = block.outputs;
            }
            grids.extend(x);
        }
        grids.split_off(1)
    }

    pub fn last_stage<L: Layers>(self, l: &L, prefix: &str, image: &L::Value) -> L::Value {
        self.stages(l, prefix, image, STAGES.len()).swap_remove(Self::LAST_STAGE)
    }

    /// `[N, feature_channels, S / 32, S / 32]`, for an image of side S.
    pub fn widened<L: Layers>(self, l: &L, prefix: &str, last_stage: &L::Value) -> L::Value {
        let head = Conv::pointwise(self.stage_channels(Self::LAST_STAGE), self.feature_channels());
        let [layer, norm] = ["conv_head", "bn2"].map(|name| format!("{prefix}{name}"));
        l.silu(l.conv_norm(&layer, &norm, last_stage, head))
    }
}
