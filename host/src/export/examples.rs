//! The real images on which an exported graph is compared with its network.

use std::path::Path;

use anyhow::{Result, ensure};
use tch::{Device, Tensor};

use crate::corpus::{self, Split, Study};
use crate::data::dataset;
use crate::run::Run;

const CHECKED_IMAGES: usize = 8;

/// Images from all over the validation split, each as the one input of a graph that takes `size`.
pub fn examples(run: &Run, studies: &[Study], size: usize) -> Result<Vec<Vec<Tensor>>> {
    let images =
        studies.iter().filter(|study| study.split == Split::Val).flat_map(|study| &study.images);
    let paths: Vec<&Path> = images.map(|image| image.path.as_path()).collect();
    ensure!(!paths.is_empty(), "{} has no validation images", run.data.display());
    let spread: Vec<&Path> =
        paths.iter().step_by(paths.len().div_ceil(CHECKED_IMAGES)).copied().collect();
    let inputs = corpus::read_inputs(&spread, run.image_size())?;
    Ok(inputs
        .iter()
        .map(|input| vec![dataset::standardised([&input.resized(size)], Device::Cpu)])
        .collect())
}
