//! TS-MRGen's image module: EfficientNet under a finding head.

use plainfilm_models::findings::Scheme;
use tch::{Device, Kind, Tensor};

use super::efficientnet::EfficientNet;
use super::finding_head::{FindingHead, Logits, STATES};
use super::generator::{Layout, cell_by_cell};
use crate::layers::{Conv, Layers, Pool, Share, Weights};

const SOFTENING_SIDE: i64 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Classifier {
    pub backbone: EfficientNet,
    pub head: FindingHead,
    /// Whether it starts with a blur. The finest detail is what resampling and compression change.
    pub softens: bool,
}

impl Classifier {
    pub const SOFTENING: &str = "softening";

    pub fn new(backbone: EfficientNet, scheme: &Scheme) -> Self {
        Self {
            backbone,
            head: FindingHead::new(backbone.feature_channels(), scheme),
            softens: false,
        }
    }

    /// With a blur if the weights have one.
    pub fn fitted_to(self, weights: &Weights) -> Self {
        Self { softens: weights.find(&format!("{}.weight", Self::SOFTENING)).is_some(), ..self }
    }

    pub fn softening(self) -> Self {
        Self { softens: true, ..self }
    }

    /// Gives the first layer a Gaussian of this deviation, in pixels.
    pub fn set_softening(weights: &Weights, deviation: f64) {
        let floats = (Kind::Float, Device::Cpu);
        let offsets = Tensor::arange(SOFTENING_SIDE, floats) - SOFTENING_SIDE / 2;
        let line = ((offsets / deviation).square() / -2.0).softmax(0, Kind::Float);
        let kernel = line.outer(&line).view([1, 1, SOFTENING_SIDE, SOFTENING_SIDE]);
        weights.insert(&format!("{}.weight", Self::SOFTENING), &kernel);
        weights.insert(&format!("{}.bias", Self::SOFTENING), &Tensor::zeros([1], floats));
    }

    /// `image` is `[N, 1, S, S]`, standardised.
    pub fn forward<L: Layers>(self, l: &L, image: &L::Value) -> Logits<L::Value> {
        self.head.forward(l, self.backbone.widened(l, &self.last_stage(l, image)))
    }

    /// Also what TIMER's generator reads, `[N, F]`.
    pub fn with_features<L: Layers>(self, l: &L, image: &L::Value) -> (Logits<L::Value>, L::Value) {
        let grid = self.last_stage(l, image);
        let logits = self.head.forward(l, self.backbone.widened(l, &grid));
        let cells = cell_by_cell(l, &l.halve(&grid, Pool::Mean));
        let features = l.concat(&[&cells, &l.reshape(&logits.states, &[-1])], 1);
        (logits, features)
    }

    /// Of those features, when the last stage has `side` cells each way.
    pub fn layout(self, side: i64) -> Layout {
        Layout {
            cells: ((side + 1) / 2).pow(2),
            channels: self.backbone.stage_channels(EfficientNet::LAST_STAGE),
            logits: self.head.observations * STATES,
        }
    }

    fn last_stage<L: Layers>(self, l: &L, image: &L::Value) -> L::Value {
        let image = match self.softens {
            true => l.conv(Self::SOFTENING, image, Conv::depthwise(1, SOFTENING_SIDE, 1)),
            false => image.share(),
        };
        self.backbone.last_stage(l, &image)
    }
}
