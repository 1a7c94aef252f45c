//! TS-MRGen's image module: EfficientNet under a finding head.

use plainfilm_models::findings::Scheme;

use super::efficientnet::EfficientNet;
use super::finding_head::{FindingHead, Logits};
use crate::layers::Layers;

#[derive(Clone, Copy, Debug)]
pub struct Classifier {
    pub backbone: EfficientNet,
    pub head: FindingHead,
}

impl Classifier {
    pub fn new(backbone: EfficientNet, scheme: &Scheme) -> Self {
        Self { backbone, head: FindingHead::new(backbone.feature_channels(), scheme) }
    }

    /// `image` is `[N, 1, S, S]`, standardised.
    pub fn forward<L: Layers>(self, l: &L, image: &L::Value) -> Logits<L::Value> {
        self.head.forward(l, self.backbone.features(l, image))
    }
}
