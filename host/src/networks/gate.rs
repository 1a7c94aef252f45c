//! What kind of image this is, from a small, frozen ImageNet network. Fine-tuning would make it
//! forget the differences between kinds of image that it is not shown.

use plainfilm_models::graphs::ImageClass;

use super::efficientnet::EfficientNet;
use crate::layers::{Layers, Share};

const BACKBONE: EfficientNet = EfficientNet::B0;
/// The last stage is left out: it tells other body parts from chests less well than these.
const STAGES: usize = 6;
/// Each row's brightness in this many bands is a feature too: the backbone hardly minds a negative.
const BANDS: i64 = 8;
const BRIGHTNESS_WIDTH: i64 = GateNetwork::SIZE as i64 * BANDS;
const HIDDEN: i64 = 96;
/// Brings the backbone's features to about unit size.
const FEATURE_SCALE: f32 = 0.2;
const DROPOUT: f64 = 0.2;

pub struct GateNetwork;

impl GateNetwork {
    pub const SIZE: usize = 128;
    pub const LOOKS_PREFIX: &str = "looks.";
    /// For frontal, then lateral views: the layer that whitens the pooled features of chests.
    pub const WHITENINGS: [&str; 2] = ["frontal", "lateral"];

    /// The leading part of the features, which says what is in the image but not where.
    pub fn pooled_width() -> i64 {
        BACKBONE.stage_channels(STAGES - 2) + BACKBONE.stage_channels(STAGES - 1)
    }

    fn grid_width() -> i64 {
        BACKBONE.stage_channels(STAGES - 1) * (Self::SIZE / EfficientNet::STRIDE).pow(2) as i64
    }

    /// `[N, 1, SIZE, SIZE]` to `[N, pooled_width + grid_width + BRIGHTNESS_WIDTH]`.
    pub fn features<L: Layers>(&self, l: &L, image: &L::Value) -> L::Value {
        let grids = BACKBONE.stages(l, "", image, STAGES);
        let pooled = |stage: usize| {
            l.reshape(&l.mean_pool(&grids[stage]), &[BACKBONE.stage_channels(stage)])
        };
        let grid = l.reshape(&grids[STAGES - 1], &[Self::grid_width()]);
        let learnt = l.mul(
            &l.concat(&[&pooled(STAGES - 2), &pooled(STAGES - 1), &grid], 1),
            &l.constant(&[FEATURE_SCALE]),
        );
        let bands = l.reshape(image, &[BRIGHTNESS_WIDTH, Self::SIZE as i64 / BANDS, 1]);
        l.concat(&[&learnt, &l.reshape(&l.mean_pool(&bands), &[BRIGHTNESS_WIDTH])], 1)
    }

    /// Logits of [`ImageClass::ALL`].
    pub fn looks<L: Layers>(&self, l: &L, features: &L::Value) -> L::Value {
        let inputs = Self::pooled_width() + Self::grid_width() + BRIGHTNESS_WIDTH;
        let hidden =
            l.silu(l.linear("looks.hidden", &l.dropout(features.share(), DROPOUT), inputs, HIDDEN));
        l.linear("looks.output", &hidden, HIDDEN, ImageClass::ALL.len() as i64)
    }

    /// `[N, 2]`: squared Mahalanobis distances, per dimension, of the first `width` features.
    pub fn strangeness<L: Layers>(l: &L, features: &L::Value, width: i64) -> L::Value {
        let pooled = l.narrow(features, 1, 0, width);
        let [frontal, lateral] = Self::WHITENINGS.map(|name| l.linear(name, &pooled, width, width));
        let white = l.reshape(&l.concat(&[&frontal, &lateral], 1), &[2, width, 1]);
        l.reshape(&l.mean_pool(&l.mul(&white, &white)), &[2])
    }
}
