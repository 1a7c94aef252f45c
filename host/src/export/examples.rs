//! The real images on which an exported graph is compared with its network.

use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::image::InputImage;
use tch::Tensor;

use crate::corpus::{self, Split, Study};
use crate::run::Run;

const CHECKED_IMAGES: usize = 8;

/// Images from all over the validation split, each as the one input of a graph that takes `size`.
pub fn examples(run: &Run, studies: &[Study], size: usize) -> Result<Vec<Vec<Tensor>>> {
    examples_as(run, studies, size, InputImage::standardised)
}

/// Likewise, for a graph that takes other `values` of each image.
pub fn examples_as(
    run: &Run,
    studies: &[Study],
    size: usize,
    values: fn(&InputImage) -> Vec<f32>,
) -> Result<Vec<Vec<Tensor>>> {
    let images =
        studies.iter().filter(|study| study.split == Split::Val).flat_map(|study| &study.images);
    let paths: Vec<&Path> = images.map(|image| image.path.as_path()).collect();
    ensure!(!paths.is_empty(), "{} has no validation images", run.data.display());
    let spread: Vec<&Path> =
        paths.iter().step_by(paths.len().div_ceil(CHECKED_IMAGES)).copied().collect();
    let inputs = corpus::read_inputs(&spread, run.image_size())?;
    Ok(inputs
        .iter()
        .map(|input| {
            vec![Tensor::from_slice(&values(&input.resized(size))).view([1, 1, size as i64, -1])]
        })
        .collect())
}
