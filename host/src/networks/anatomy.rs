//! The gate and the outlines on one trunk: the first three stages of ResNet-18 (He et al. 2016),
//! with timm's parameter names, under a feature pyramid (Lin et al. 2017).

use std::path::Path;

use anyhow::Result;
use plainfilm_models::anatomy::Sign;
use plainfilm_models::graphs::ImageClass;
use tch::Device;

use super::hub;
use crate::layers::{Conv, Layers, Pool, Share, Weights};

const TRUNK_CHANNELS: [i64; 3] = [64, 128, 256];
/// Of the pyramid's level over each stage of the trunk.
const PYRAMID_CHANNELS: [i64; 3] = [32, 64, 96];
/// Of a further stage, whose cells each see the whole image.
const CONTEXT_CHANNELS: i64 = 192;
/// Each of those cells gives the heads this many values, so that they know what lies where.
const CELL_CHANNELS: i64 = 32;
const HIDDEN: i64 = 256;
const DROPOUT: f64 = 0.1;

pub struct AnatomyNetwork;

pub struct Outputs<V> {
    /// `[N, 10]`: logits of [`ImageClass::ALL`].
    pub classes: V,
    /// `[N, 8]`, by [`Sign`].
    pub signs: V,
    /// `[N, 3, MAP_SIZE, MAP_SIZE]`: logits of the heart, and of the lungs from the image's left.
    pub maps: V,
    /// `[N, POOLED_WIDTH]`: what is in the image, but not where.
    pub pooled: V,
}

impl AnatomyNetwork {
    pub const SIZE: usize = 128;
    pub const MAP_SIZE: usize = Self::SIZE / 2;
    pub const POOLED_WIDTH: i64 = TRUNK_CHANNELS[2];
    /// Of the parameters that ImageNet does not supply.
    pub const PREFIX: &str = "anatomy.";

    pub fn pretrained(file: &Path, device: Device) -> Result<Weights> {
        let mut tensors = hub::grey_backbone(file, "conv1.weight", "fc.")?;
        tensors.retain(|(name, _)| !name.starts_with("layer4."));
        Ok(Weights::new(tensors, device))
    }

    /// The stem and the first stage find edges, which need no training, and would double its cost.
    pub fn is_frozen(parameter: &str) -> bool {
        ["conv1.", "bn1.", "layer1."].iter().any(|prefix| parameter.starts_with(prefix))
    }

    /// From `[N, 1, SIZE, SIZE]`, equalised.
    pub fn forward<L: Layers>(&self, l: &L, image: &L::Value) -> Outputs<L::Value> {
        let stem = Conv { inputs: 1, outputs: TRUNK_CHANNELS[0], kernel: 7, stride: 2, groups: 1 };
        let mut x = l.relu(&l.halve(&l.conv_norm("conv1", "bn1", image, stem), Pool::Max));
        let (mut inputs, mut stages) = (stem.outputs, Vec::new());
        for (stage, outputs) in TRUNK_CHANNELS.into_iter().enumerate() {
            x = basic_block(l, &format!("layer{}.0", stage + 1), &x, inputs, outputs);
            x = basic_block(l, &format!("layer{}.1", stage + 1), &x, outputs, outputs);
            stages.push(x.share());
            inputs = outputs;
        }
        let context = basic_block(l, "anatomy.context", &x, inputs, CONTEXT_CHANNELS);
        let cells_across = Self::SIZE as i64 / 32;

        let pooled = l.reshape(&l.mean_pool(&x), &[Self::POOLED_WIDTH]);
        let cell_width = CELL_CHANNELS * cells_across.pow(2);
        let cells = unit(l, "cells", &context, Conv::pointwise(CONTEXT_CHANNELS, CELL_CHANNELS));
        let summary = l.reshape(&l.mean_pool(&context), &[CONTEXT_CHANNELS]);
        let features = l.concat(&[&pooled, &summary, &l.reshape(&cells, &[cell_width])], 1);
        let width = Self::POOLED_WIDTH + CONTEXT_CHANNELS + cell_width;
        let hidden =
            l.relu(&l.linear("anatomy.hidden", &l.dropout(features, DROPOUT), width, HIDDEN));

        let (mut level, mut inputs, mut side) = (context, CONTEXT_CHANNELS, cells_across);
        for (stage, outputs) in PYRAMID_CHANNELS.into_iter().enumerate().rev() {
            let above = unit(l, &format!("above{stage}"), &level, Conv::pointwise(inputs, outputs));
            let above = unfolded(l, &l.concat(&[&above; 4], 1), outputs, side);
            let beside = Conv::pointwise(TRUNK_CHANNELS[stage], outputs);
            let joined = l.add(&above, &unit(l, &format!("beside{stage}"), &stages[stage], beside));
            level = unit(l, &format!("level{stage}"), &joined, three_by_three(outputs, outputs));
            (inputs, side) = (outputs, 2 * side);
        }
        let maps = l.conv("anatomy.maps", &level, three_by_three(inputs, 4 * 3));
        Outputs {
            classes: l.linear("anatomy.classes", &hidden, HIDDEN, ImageClass::ALL.len() as i64),
            signs: l.linear("anatomy.signs", &hidden, HIDDEN, Sign::ALL.len() as i64),
            maps: unfolded(l, &maps, 3, side),
            pooled,
        }
    }
}

fn three_by_three(inputs: i64, outputs: i64) -> Conv {
    Conv { kernel: 3, ..Conv::pointwise(inputs, outputs) }
}

/// A convolution, its batch norm and a ReLU.
fn unit<L: Layers>(l: &L, name: &str, x: &L::Value, conv: Conv) -> L::Value {
    l.relu(&l.conv_norm(&format!("anatomy.{name}.conv"), &format!("anatomy.{name}.bn"), x, conv))
}

/// It halves the grid where it changes the channels.
fn basic_block<L: Layers>(l: &L, name: &str, x: &L::Value, inputs: i64, outputs: i64) -> L::Value {
    let conv = |layer: &str, norm: &str, x: &L::Value, conv: Conv| {
        l.conv_norm(&format!("{name}.{layer}"), &format!("{name}.{norm}"), x, conv)
    };
    let stride = if inputs == outputs { 1 } else { 2 };
    let y = l.relu(&conv("conv1", "bn1", x, Conv { stride, ..three_by_three(inputs, outputs) }));
    let y = conv("conv2", "bn2", &y, three_by_three(outputs, outputs));
    let shortcut = match stride {
        1 => x.share(),
        _ => conv(
            "downsample.0",
            "downsample.1",
            x,
            Conv { stride, ..Conv::pointwise(inputs, outputs) },
        ),
    };
    l.relu(&l.add(&y, &shortcut))
}

/// A pixel shuffle: `[N, 4 * channels, side, side]` to `[N, channels, 2 * side, 2 * side]`.
fn unfolded<L: Layers>(l: &L, x: &L::Value, channels: i64, side: i64) -> L::Value {
    let blocks = l.reshape(&l.permute(x, &[0, 2, 3, 1]), &[side, side, 2, 2 * channels]);
    let rows = l.reshape(&l.permute(&blocks, &[0, 1, 3, 2, 4]), &[2 * side, 2 * side, channels]);
    l.permute(&rows, &[0, 3, 1, 2])
}
