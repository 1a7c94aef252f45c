//! Labels that the network gives to images which have none, where it can be trusted.

use anyhow::Result;
use plainfilm_models::anatomy::{Outlines, Sign};
use plainfilm_models::graphs::ImageClass;
use tch::{Kind, Tensor};

use super::batch;
use super::subject::Subject;
use crate::corpus::anatomy::Content;
use crate::layers::{Torch, Weights};
use crate::networks::anatomy::{AnatomyNetwork, Outputs};
use crate::progress;

pub const BATCH: usize = 16;
/// The least overlap between what is drawn on an image and on its mirror image: heart, then lungs.
const MIN_AGREEMENT: [f32; 3] = [0.86, 0.9, 0.9];
const MIN_FRONTAL_PROBABILITY: f64 = 0.9;

/// As the device would give them to the network.
pub fn unchanged<'a>(subjects: impl Iterator<Item = &'a Subject<'a>>, weights: &Weights) -> Tensor {
    let pixels = subjects.flat_map(|it| it.input.resized(AnatomyNetwork::SIZE).equalised());
    batch::images(pixels, weights.device())
}

pub fn infer(weights: &Weights, images: &Tensor) -> Outputs<Tensor> {
    tch::no_grad(|| AnatomyNetwork.forward(&Torch::inference(weights), images))
}

/// Gives how many of the images now have the network's outlines, and how many were tried.
pub fn label(subjects: &mut [Subject], weights: &Weights) -> Result<[usize; 2]> {
    let is_open = |subject: &&mut Subject| {
        subject.listed.masks.is_none()
            && matches!(subject.listed.content, Content::Frontal | Content::Chest)
    };
    let mut open: Vec<&mut Subject> = subjects.iter_mut().filter(is_open).collect();
    let frontal = ImageClass::UPRIGHT_FRONTAL.index() as i64;
    let bar = progress::bar("outlines", open.len());
    for part in open.chunks_mut(BATCH) {
        let images = unchanged(part.iter().map(|subject| &**subject), weights);
        let [plain, mirrored] =
            [images.shallow_clone(), images.flip([3])].map(|it| infer(weights, &it));
        let lungs_swapped = Tensor::from_slice(&[0_i64, 2, 1]).to(weights.device());
        let second = mirrored.maps.flip([3]).index_select(1, &lungs_swapped);
        let maps = [&plain.maps + &second, plain.maps, second];
        let classes = (plain.classes + mirrored.classes).divide_scalar(2.0).softmax(1, Kind::Float);
        let signs = plain.signs + mirrored.signs;
        for (subject, row) in part.iter_mut().zip(0..) {
            let traced = |maps: &Tensor| {
                anyhow::Ok(Outlines::trace(&Vec::try_from(maps.get(row).flatten(0, -1))?))
            };
            let (mean, first, second) = (traced(&maps[0])?, traced(&maps[1])?, traced(&maps[2])?);
            let agrees =
                (0..3).all(|at| first.each()[at].overlap(second.each()[at]) >= MIN_AGREEMENT[at]);
            let is_listed = subject.listed.content == Content::Frontal;
            let is_frontal =
                is_listed || classes.double_value(&[row, frontal]) > MIN_FRONTAL_PROBABILITY;
            subject.outlines = (is_frontal && agrees && mean.are_plausible()).then_some(mean);
            if !is_listed {
                subject.is_child =
                    (signs.double_value(&[row, Sign::Child as i64]) < 0.0).then_some(false);
            }
        }
        bar.inc(part.len() as u64);
    }
    Ok([open.iter().filter(|subject| subject.outlines.is_some()).count(), open.len()])
}
