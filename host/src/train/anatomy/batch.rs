//! Examples as tensors, and how far the network's outputs are from their labels.

use plainfilm_models::anatomy::Sign;
use serde_json::{Map, Value, json};
use tch::{Device, Kind, Reduction, Tensor};

use super::example::Example;
use crate::compute::Transfer;
use crate::networks::anatomy::{AnatomyNetwork, Outputs};

const SIZE: usize = AnatomyNetwork::SIZE;
const PIXEL_WEIGHT: f64 = 4.0;
const OVERLAP_WEIGHT: f64 = 3.0;
/// Added above and below in Dice's coefficient, for a structure that is nearly all cut off.
const OVERLAP_SMOOTHING: f64 = 30.0;
/// Corpora have a few wrong labels, which this keeps from being learnt by heart.
const LABEL_SMOOTHING: f64 = 0.01;

fn weight(sign: Sign) -> f32 {
    match sign {
        Sign::Child | Sign::CutTop | Sign::CutBottom => 1.0,
        Sign::Mirrored => 0.7,
        Sign::Anteroposterior | Sign::CutLeft | Sign::CutRight => 0.5,
        Sign::Tilt => 0.3,
    }
}

pub struct Batch {
    pub images: Tensor,
    /// `[N, 10]`: 1 for each class that the image may be of.
    classes: Tensor,
    /// `[N, 8]`, like the next, which is 1 where this is known.
    signs: Tensor,
    known_signs: Tensor,
    /// The examples that have outlines, and their maps.
    outlined: Tensor,
    maps: Tensor,
}

/// `[N, 1, SIZE, SIZE]`.
pub fn images(pixels: impl Iterator<Item = f32>, device: Device) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(pixels)).view([-1, 1, SIZE as i64, SIZE as i64]).send(device)
}

impl Batch {
    pub fn of(examples: &[Example], device: Device) -> Self {
        let rows = |values: Vec<f32>| {
            Tensor::from_slice(&values).view([examples.len() as i64, -1]).send(device)
        };
        let signs = || examples.iter().flat_map(|example| example.signs);
        let (mut outlined, mut masks) = (Vec::new(), Vec::new());
        for (row, example) in examples.iter().enumerate() {
            if let Some(outlines) = &example.outlines {
                outlined.push(row as i64);
                outlines.each().iter().for_each(|outline| masks.extend(outline.mask(SIZE, SIZE)));
            }
        }
        let masks =
            Tensor::from_slice(&masks).view([outlined.len() as i64, 3, SIZE as i64, SIZE as i64]);
        let side = AnatomyNetwork::MAP_SIZE as i64;
        Self {
            images: images(examples.iter().flat_map(|it| it.pixels.iter().copied()), device),
            classes: rows(examples.iter().flat_map(|it| it.classes).map(f32::from).collect()),
            signs: rows(signs().map(Option::unwrap_or_default).collect()),
            known_signs: rows(signs().map(|sign| f32::from(sign.is_some())).collect()),
            outlined: Tensor::from_slice(&outlined).send(device),
            maps: masks.send(device).to_kind(Kind::Float).adaptive_avg_pool2d([side, side]) / 255.0,
        }
    }

    fn map_logits(&self, outputs: &Outputs<Tensor>) -> Tensor {
        outputs.maps.index_select(0, &self.outlined).to_kind(Kind::Float).contiguous()
    }

    /// `[outlined, 3]`.
    fn overlaps(&self, maps: &Tensor) -> Tensor {
        let sum = |x: Tensor| x.sum_dim_intlist([2, 3].as_slice(), false, Kind::Float);
        (sum(maps * &self.maps) * 2.0 + OVERLAP_SMOOTHING)
            / (sum(maps + &self.maps) + OVERLAP_SMOOTHING)
    }

    pub fn loss(&self, outputs: &Outputs<Tensor>) -> Tensor {
        let cross_entropy = |logits: &Tensor, targets: &Tensor| {
            logits.binary_cross_entropy_with_logits::<Tensor>(targets, None, None, Reduction::None)
        };
        let log_shares = outputs.classes.log_softmax(1, Kind::Float);
        let allowed = (&log_shares + (&self.classes - 1.0) * 1e4).logsumexp([1], false);
        let classes =
            -(allowed.sum(Kind::Float) + log_shares.sum(Kind::Float) * LABEL_SMOOTHING / 10.0);

        let device = self.signs.device();
        let by_sign =
            |value: fn(Sign) -> f32| Tensor::from_slice(&Sign::ALL.map(value)).send(device);
        let smoothed = &self.signs * (1.0 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 2.0;
        let distance = outputs.signs.smooth_l1_loss(&self.signs, Reduction::None, 0.5);
        let signs = cross_entropy(&outputs.signs, &smoothed)
            .where_self(&by_sign(|sign| f32::from(sign != Sign::Tilt)).gt(0.5), &distance);
        let signs = (signs * &self.known_signs * by_sign(weight)).sum(Kind::Float);

        let logits = self.map_logits(outputs);
        let pixels = cross_entropy(&logits, &self.maps).sum(Kind::Float)
            / AnatomyNetwork::MAP_SIZE.pow(2) as f64;
        let missed = (-self.overlaps(&logits.sigmoid()) + 1.0).sum(Kind::Float);
        let maps = (pixels * PIXEL_WEIGHT + missed * OVERLAP_WEIGHT) / 3.0;
        (classes + signs + maps) / self.images.size()[0] as f64
    }

    /// For each figure, its sum over the examples and how many it was taken on.
    fn sums(&self, outputs: &Outputs<Tensor>) -> Vec<(String, [Tensor; 2])> {
        let figure = |name: &str, values: Tensor, counted: Tensor| {
            (name.to_lowercase(), [(values * &counted).sum(Kind::Float), counted.sum(Kind::Float)])
        };
        let right = self.classes.gather(1, &outputs.classes.argmax(1, true), false);
        let mut sums = vec![figure("class", right.shallow_clone(), right.ones_like())];
        for sign in Sign::ALL {
            let [found, wanted, known] = [&outputs.signs, &self.signs, &self.known_signs]
                .map(|it| it.select(1, sign as i64));
            let values = match sign {
                Sign::Tilt => (found - wanted).abs() * f64::from(Sign::TILT_DEGREES),
                _ => found.gt(0.0).eq_tensor(&wanted.gt(0.5)),
            };
            sums.push(figure(&format!("{sign:?}"), values, known));
        }
        let overlaps = self.overlaps(&self.map_logits(outputs).gt(0.0).to_kind(Kind::Float));
        let is_there = self.maps.sum_dim_intlist([2, 3].as_slice(), false, Kind::Float).gt(0.0);
        for (name, first, count) in [("heart", 0, 1), ("lungs", 1, 2)] {
            sums.push(figure(
                name,
                overlaps.narrow(1, first, count),
                is_there.narrow(1, first, count),
            ));
        }
        sums
    }
}

/// Accuracies, the tilt's mean error in degrees, and Dice's coefficients.
pub fn figures(
    batches: &[Batch],
    forward: impl Fn(&Tensor) -> Outputs<Tensor>,
) -> Map<String, Value> {
    let mut totals = std::collections::BTreeMap::<String, [f64; 2]>::new();
    for (name, sums) in batches.iter().flat_map(|batch| batch.sums(&forward(&batch.images))) {
        let total = totals.entry(name).or_default();
        *total = [0, 1].map(|at| total[at] + sums[at].double_value(&[]));
    }
    totals.into_iter().map(|(name, [sum, count])| (name, json!(sum / count))).collect()
}
