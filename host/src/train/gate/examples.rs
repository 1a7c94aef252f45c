//! The gate's examples, all made from chest images: upright, turned, inverted, and cut to pieces.

use plainfilm_models::graphs::ImageClass;
use plainfilm_models::image::{InputImage, Region};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use tch::{Device, Kind, Tensor};

use crate::corpus::SourceId;
use crate::data::augment::{Framing, augmented};
use crate::data::dataset::{self, ImageDataset};
use crate::layers::{Torch, Weights};
use crate::networks::gate::GateNetwork;
use crate::progress;

const BATCH: usize = 16;

#[derive(Clone, Copy)]
pub struct Origin {
    pub class: ImageClass,
    pub source: SourceId,
    /// The image as the device would see it.
    pub unchanged: bool,
}

pub struct Examples {
    /// One row for each origin.
    pub features: Tensor,
    pub origins: Vec<Origin>,
}

impl Examples {
    pub fn of(
        samples: &ImageDataset,
        rows: &[usize],
        weights: &Weights,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let device = weights.device();
        let bar = progress::bar("features", rows.len());
        let (mut features, mut origins) = (Vec::new(), Vec::new());
        for (batch, whole) in samples.loader.in_batches(rows, BATCH) {
            let batch = samples.at(batch);
            let mut add = |images: Tensor, unchanged: bool, class: &dyn Fn(bool) -> ImageClass| {
                features.push(
                    GateNetwork
                        .features(&Torch::inference(weights), &dataset::standardise(&images)),
                );
                origins.extend(batch.iter().map(|sample| Origin {
                    class: class(sample.image.lateral),
                    source: sample.study.source,
                    unchanged,
                }));
            };
            let views: Vec<InputImage> =
                whole.iter().map(|view| view.resized(GateNetwork::SIZE)).collect();
            add(dataset::standardised(&views, device), true, &|lateral| ImageClass::Chest {
                lateral,
                turns: 0,
            });
            for turns in [0, rng.random_range(1..4)] {
                // rot90 turns anticlockwise, so as many clockwise turns undo it.
                add(changed(&views, device).rot90(turns as i64, [2, 3]), false, &|lateral| {
                    ImageClass::Chest { lateral, turns }
                });
            }
            let turns = rng.random_range(-3..4).max(0);
            add(-changed(&views, device).rot90(turns, [2, 3]), false, &|_| ImageClass::Negative);
            for part in [piece, cut_off, without_apices] {
                let cropped = |view: &InputImage| {
                    InputImage::in_frame(&view.image(), part(rng), GateNetwork::SIZE)
                };
                let parts = Vec::from_iter(whole.iter().map(cropped));
                add(changed(&parts, device), false, &|_| ImageClass::Other);
            }
            bar.inc(batch.len() as u64);
        }
        Self { features: Tensor::cat(&features, 0), origins }
    }

    /// The pooled features of some examples.
    pub fn rows(&self, wanted: impl Fn(&Origin) -> bool) -> Tensor {
        let rows: Vec<bool> = self.origins.iter().map(wanted).collect();
        let pooled = self.features.narrow(1, 0, GateNetwork::pooled_width());
        pooled.index(&[Some(Tensor::from_slice(&rows).to(self.features.device()))])
    }

    /// Each example's place in [`ImageClass::ALL`].
    pub fn classes(&self) -> Tensor {
        let class = |origin: &Origin| origin.class.index() as i32;
        let classes: Vec<i32> = self.origins.iter().map(class).collect();
        Tensor::from_slice(&classes).to(self.features.device()).to_kind(Kind::Int64)
    }
}

fn changed(views: &[InputImage], device: Device) -> Tensor {
    augmented(
        &dataset::unit_range(views, device),
        &Framing::random(views.len(), device),
        GateNetwork::SIZE,
    )
}

/// Under half of the image one way, which makes a shoulder, a spine or an upper abdomen of it.
fn piece(rng: &mut ChaCha8Rng) -> Region {
    let (narrow, wide) = (rng.random_range(0.25..0.45), rng.random_range(0.3..0.98));
    let (width, height): (f32, f32) = if rng.random() { (narrow, wide) } else { (wide, narrow) };
    let (left, top) = (rng.random_range(0.0..0.99 - width), rng.random_range(0.0..0.99 - height));
    Region { left, top, right: left + width, bottom: top + height }
}

/// A draft would deny a pneumothorax that is not in the picture.
fn without_apices(rng: &mut ChaCha8Rng) -> Region {
    Region { top: rng.random_range(0.27..0.45), ..Region::WHOLE }
}

/// Without the bases or a lung.
fn cut_off(rng: &mut ChaCha8Rng) -> Region {
    match rng.random_range(0..4) {
        0 | 1 => Region { bottom: rng.random_range(0.42..0.58), ..Region::WHOLE },
        2 => Region { left: rng.random_range(0.32..0.55), ..Region::WHOLE },
        _ => Region { right: rng.random_range(0.45..0.68), ..Region::WHOLE },
    }
}
