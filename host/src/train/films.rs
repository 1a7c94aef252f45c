//! The images that training may see, each with its study, preprocessed and held in memory.

use anyhow::Result;
use plainfilm_models::view::View;
use tch::{Device, Kind, Tensor};

use crate::corpus::{self, Split, Study};

pub struct Film<'a> {
    pub study: &'a Study,
    pub lateral: bool,
    pub view: View,
}

impl Film<'_> {
    pub fn is_frontal_of(&self, split: Split) -> bool {
        !self.lateral && self.study.split == split
    }
}

/// The training and validation splits. Test images are never opened.
pub fn read(studies: &[Study], size: usize) -> Result<Vec<Film<'_>>> {
    let studies = studies.iter().filter(|study| study.split != Split::Test);
    let images: Vec<_> =
        studies.flat_map(|study| study.images.iter().map(move |image| (study, image))).collect();
    let paths: Vec<_> = images.iter().map(|(_, image)| image.path.as_path()).collect();
    let films = images.into_iter().zip(corpus::read_views(&paths, size)?);
    Ok(films.map(|((study, image), view)| Film { study, lateral: image.lateral, view }).collect())
}

/// `[N, 1, S, S]`, as the device gives them to a network.
pub fn standardised<'a>(views: impl IntoIterator<Item = &'a View>, device: Device) -> Tensor {
    stacked(views, device, View::standardised)
}

/// `[N, 1, S, S]`, each from 0 at its darkest to 1 at its brightest.
pub fn unit_range<'a>(views: impl IntoIterator<Item = &'a View>, device: Device) -> Tensor {
    let images =
        stacked(views, device, |view| view.pixels.iter().map(|&pixel| f32::from(pixel)).collect());
    let lifted = &images - images.amin([2, 3], true);
    &lifted / lifted.amax([2, 3], true).clamp_min(1.0)
}

/// [`View::standardised`], for images that have been changed on the training device.
pub fn standardise(images: &Tensor) -> Tensor {
    let axes = [2, 3].as_slice();
    (images - images.mean_dim(axes, true, Kind::Float))
        / images.std_dim(axes, false, true).clamp_min(1e-5)
}

fn stacked<'a>(
    views: impl IntoIterator<Item = &'a View>,
    device: Device,
    values: impl Fn(&View) -> Vec<f32>,
) -> Tensor {
    let image = |view: &View| Tensor::from_slice(&values(view)).view([1, view.size as i64, -1]);
    Tensor::stack(&views.into_iter().map(image).collect::<Vec<_>>(), 0).to(device)
}
