//! The known-answer image. It is a mean of many training images, so it shows no patient.

use anyhow::{Result, ensure};
use plainfilm_models::bundle::KnownAnswer;
use plainfilm_models::image::InputImage;

use crate::corpus::{self, Reader, Split, Study};

const CANDIDATES: usize = 600;
const IMAGES: usize = 64;
/// With fewer, one patient could be made out.
const MIN_IMAGES: usize = 16;

/// From NIH, whose images are free to pass on, unless the run has too few. Averaging only the
/// images that lie nearest to the mean of all keeps the outlines sharp. It has no answers yet.
pub fn composite(studies: &[Study], size: usize) -> Result<KnownAnswer> {
    let mut training: Vec<&Study> =
        studies.iter().filter(|study| study.split == Split::Train).collect();
    // A bundle travels, so it holds a hospital's own pixels only if there are no others.
    if training.iter().any(|study| study.source.reader != Reader::Site) {
        training.retain(|study| study.source.reader != Reader::Site);
    }
    training.retain(|study| study.images.iter().all(|image| image.thumbnail_side.is_none()));
    training.sort_by_key(|study| &study.patient);
    training.dedup_by_key(|study| &study.patient);
    let is_free = |study: &&Study| matches!(study.source.reader, Reader::Nih | Reader::NihRsna);
    if training.iter().copied().filter(is_free).count() >= MIN_IMAGES {
        training.retain(is_free);
    }
    let frontals =
        training.iter().filter_map(|study| study.images.iter().find(|image| !image.lateral));
    let paths: Vec<_> = frontals.take(CANDIDATES).map(|image| image.path.as_path()).collect();
    ensure!(
        paths.len() >= MIN_IMAGES,
        "the sample image needs training images of {MIN_IMAGES} patients; train on more studies"
    );

    let mut images: Vec<Vec<f32>> =
        corpus::read_inputs(&paths, size)?.iter().map(InputImage::standardised).collect();
    let centre = mean(&images);
    images.sort_by_cached_key(|image| {
        image.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum::<f32>() as u64
    });
    images.truncate(IMAGES);
    let blend = mean(&images);
    let (low, high) = blend
        .iter()
        .fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let pixels =
        blend.iter().map(|value| (255.0 * (value - low) / (high - low)).round() as u8).collect();
    Ok(KnownAnswer {
        images: images.len(),
        pixels,
        probabilities: Default::default(),
        report: None,
    })
}

fn mean(images: &[Vec<f32>]) -> Vec<f32> {
    (0..images[0].len())
        .map(|pixel| images.iter().map(|image| image[pixel]).sum::<f32>() / images.len() as f32)
        .collect()
}
