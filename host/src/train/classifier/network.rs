//! The networks that are trained to find things in images: the classifier, and its tuned teacher.

use anyhow::Result;
use plainfilm_models::findings::Scheme;
use tch::{Device, Kind, Tensor};

use crate::data::augment::resized;
use crate::layers::{Torch, Weights};
use crate::networks::classifier::Classifier;
use crate::networks::dinov2::Dinov2;
use crate::networks::finding_head::{FindingHead, Logits};
use crate::recipe::TunedTeacherRecipe;

/// A new head learns this many times as fast as the last of the pretrained layers.
pub const HEAD_PACE: f64 = 10.0;

pub trait FindingNetwork {
    /// `images` is `[N, 1, S, S]`, standardised.
    fn logits(&self, l: &Torch, images: &Tensor) -> Logits<Tensor>;

    /// A parameter's share of the learning rate.
    fn pace(&self, _parameter: &str) -> f64 {
        1.0
    }
}

impl FindingNetwork for Classifier {
    fn logits(&self, l: &Torch, images: &Tensor) -> Logits<Tensor> {
        self.forward(l, images)
    }
}

/// A finding head on a DINOv2. It is far too large for the device.
pub struct TunedTeacher {
    backbone: Dinov2,
    head: FindingHead,
    size: usize,
    layer_decay: f64,
}

impl TunedTeacher {
    /// With its backbone's pretrained weights.
    pub fn pretrained(
        recipe: &TunedTeacherRecipe,
        scheme: &Scheme,
        device: Device,
    ) -> Result<(Self, Weights)> {
        let (backbone, weights) = Dinov2::pretrained(&recipe.pretrained, device)?;
        backbone.check_size(recipe.size)?;
        let blank =
            Tensor::zeros([1, 1, recipe.size as i64, recipe.size as i64], (Kind::Float, device));
        drop(backbone.features(&Torch::inference(&weights), &blank)?);
        Ok((Self::new(backbone, recipe, scheme), weights))
    }

    pub fn new(backbone: Dinov2, recipe: &TunedTeacherRecipe, scheme: &Scheme) -> Self {
        let head = FindingHead::new(backbone.feature_channels(), scheme);
        Self { backbone, head, size: recipe.size, layer_decay: recipe.layer_decay }
    }
}

impl FindingNetwork for TunedTeacher {
    fn logits(&self, l: &Torch, images: &Tensor) -> Logits<Tensor> {
        let grid = self.backbone.features(l, &resized(images, self.size as i64));
        let grid = grid.expect("these parameters gave features when they were loaded");
        self.head.forward(l, "", grid.permute([0, 3, 1, 2]))
    }

    fn pace(&self, parameter: &str) -> f64 {
        match parameter.starts_with(FindingHead::PREFIX) {
            true => HEAD_PACE,
            false => self.layer_decay.powi(self.backbone.layers_above(parameter) as i32),
        }
    }
}
