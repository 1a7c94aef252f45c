//! The images that training may see, each with its study.

use plainfilm_models::image::{InputImage, Region};
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use tch::kind::Element;
use tch::{Device, Kind, Tensor};

use super::cache::ImageCache;
use crate::compute::Transfer;
use crate::corpus::{ImageFile, Split, Study};
use crate::data::loader::ImageLoader;

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub study: &'a Study,
    pub image: &'a ImageFile,
    /// The part of the image that its view shows. It is known only once that is read.
    pub frame: Region,
    /// The side of the thumbnail that it is, or that it is made to look like.
    pub thumbnail_side: Option<u32>,
}

/// Of the training and validation splits. Test images are never opened.
pub struct ImageDataset<'a> {
    pub all: Vec<Sample<'a>>,
    /// In the same order.
    pub loader: ImageLoader<'a>,
}

impl<'a> Sample<'a> {
    pub fn new(study: &'a Study, image: &'a ImageFile) -> Self {
        Self { study, image, frame: Region::WHOLE, thumbnail_side: image.thumbnail_side }
    }

    pub fn is_frontal_of(&self, split: Split) -> bool {
        !self.image.lateral && self.study.split == split
    }
}

impl<'a> ImageDataset<'a> {
    pub fn of(studies: &'a [Study], cache: ImageCache) -> Self {
        let sample = |study: &'a Study| {
            study.images.iter().map(move |it| (Sample::new(study, it), it.path.as_path()))
        };
        let (all, paths) =
            studies.iter().filter(|study| study.split != Split::Test).flat_map(sample).unzip();
        Self { all, loader: ImageLoader::new(paths, cache) }
    }

    pub fn rows(&self, wanted: impl Fn(&Sample) -> bool) -> Vec<usize> {
        (0..self.all.len()).filter(|&row| wanted(&self.all[row])).collect()
    }

    pub fn at(&self, rows: &[usize]) -> Vec<Sample<'a>> {
        rows.iter().map(|&row| self.all[row]).collect()
    }
}

/// `[N, 1, S, S]`, as the device gives them to a network.
pub fn standardised<'a>(views: impl IntoIterator<Item = &'a InputImage>, device: Device) -> Tensor {
    stacked(views, device, InputImage::standardised)
}

/// `[N, 1, S, S]`, each from 0 at its darkest to 1 at its brightest.
pub fn unit_range<'a>(views: impl IntoIterator<Item = &'a InputImage>, device: Device) -> Tensor {
    // Sent in 16 bits, which libtorch has only with a sign.
    let signed = |pixel: &u16| (pixel ^ 0x8000).cast_signed();
    let images = stacked(views, device, |view| view.pixels.iter().map(signed).collect());
    let images = images.to_kind(Kind::Float);
    let lifted = &images - images.amin([2, 3], true);
    &lifted / lifted.amax([2, 3], true).clamp_min(1.0)
}

/// [`InputImage::standardised`], for images that have been changed on the training device.
pub fn standardise(images: &Tensor) -> Tensor {
    let axes = [2, 3].as_slice();
    (images - images.mean_dim(axes, true, Kind::Float))
        / images.std_dim(axes, false, true).clamp_min(1e-5)
}

fn stacked<'a, T: Element + Send>(
    views: impl IntoIterator<Item = &'a InputImage>,
    device: Device,
    values: impl Fn(&InputImage) -> Vec<T> + Sync,
) -> Tensor {
    let image =
        |view: &InputImage| Tensor::from_slice(&values(view)).view([1, view.size as i64, -1]);
    let views = Vec::from_iter(views);
    Tensor::stack(&views.into_par_iter().map(image).collect::<Vec<_>>(), 0).send(device)
}
