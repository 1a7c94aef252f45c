//! ResNet-101 (He et al. 2016) over one grey channel, with timm's parameter names under a prefix.

use std::path::Path;

use anyhow::Result;
use tch::Device;

use super::hub;
use crate::layers::{Conv, Layers, Pool, Share, Weights};

const BLOCKS: [usize; 4] = [3, 4, 23, 3];
const EXPANSION: i64 = 4;

pub struct ResNet;

impl ResNet {
    pub const PREFIX: &str = "resnet.";
    pub const CHANNELS: i64 = 2048;

    /// From timm's ImageNet weights.
    pub fn pretrained(file: &Path, device: Device) -> Result<Weights> {
        let tensors = hub::grey_backbone(file, "conv1.weight", "fc.")?.into_iter();
        let prefixed = tensors.map(|(name, tensor)| (format!("{}{name}", Self::PREFIX), tensor));
        Ok(Weights::new(prefixed, device))
    }

    /// `[N, 1, S, S]` to `[N, CHANNELS, S / 32, S / 32]`.
    pub fn features<L: Layers>(l: &L, image: &L::Value) -> L::Value {
        let stem = Conv { inputs: 1, outputs: 64, kernel: 7, stride: 2, groups: 1 };
        let [conv, norm] = ["conv1", "bn1"].map(|layer| format!("{}{layer}", Self::PREFIX));
        let mut x = l.halve(&l.relu(&l.conv_norm(&conv, &norm, image, stem)), Pool::Max);
        let mut inputs = stem.outputs;
        for (stage, blocks) in BLOCKS.into_iter().enumerate() {
            let width = stem.outputs << stage;
            for block in 0..blocks {
                let name = format!("{}layer{}.{block}", Self::PREFIX, stage + 1);
                let stride = if stage > 0 && block == 0 { 2 } else { 1 };
                x = bottleneck(l, &name, &x, inputs, width, stride);
                inputs = EXPANSION * width;
            }
        }
        x
    }
}

fn bottleneck<L: Layers>(
    l: &L,
    name: &str,
    x: &L::Value,
    inputs: i64,
    width: i64,
    stride: i64,
) -> L::Value {
    let conv = |layer: &str, norm: &str, x: &L::Value, conv: Conv| {
        l.conv_norm(&format!("{name}.{layer}"), &format!("{name}.{norm}"), x, conv)
    };
    let outputs = EXPANSION * width;
    let y = l.relu(&conv("conv1", "bn1", x, Conv::pointwise(inputs, width)));
    let y = l.relu(&conv(
        "conv2",
        "bn2",
        &y,
        Conv { kernel: 3, stride, ..Conv::pointwise(width, width) },
    ));
    let y = conv("conv3", "bn3", &y, Conv::pointwise(width, outputs));
    let shortcut = match inputs == outputs {
        true => x.share(),
        false => conv(
            "downsample.0",
            "downsample.1",
            x,
            Conv { stride, ..Conv::pointwise(inputs, outputs) },
        ),
    };
    l.relu(&l.add(&y, &shortcut))
}
