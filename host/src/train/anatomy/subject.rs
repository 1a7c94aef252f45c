//! An image in memory, with all that is known of it.

use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::anatomy::Outlines;
use plainfilm_models::image::{InputImage, resample};
use plainfilm_models::radiograph;

use crate::corpus::anatomy::{AnatomyImage, Content};

/// A little above the network's size, so that cropping leaves enough detail.
const KEPT_SIZE: usize = 160;
const MASK_SIZE: usize = 192;
/// A chest grows up by degrees. It counts as half a child's at the first of these ages, and its
/// log-odds fall by one with each of the second, so that the network's also say how young it is.
const HALF_GROWN_YEARS: [f32; 2] = [18.5, 1.8];

pub struct Subject<'a> {
    pub listed: &'a AnatomyImage,
    pub input: InputImage,
    /// In fractions of the input. Self-training fills in this and the next, where the corpus does not.
    pub outlines: Option<Outlines>,
    pub is_child: Option<bool>,
}

impl<'a> Subject<'a> {
    pub fn read(data: &Path, listed: &'a AnatomyImage) -> Result<Self> {
        let read = |path: &Path| {
            let path = data.join(path);
            anyhow::Ok(radiograph::read(&path).with_context(|| path.display().to_string())?.picture)
        };
        let input = InputImage::of(&read(&listed.path)?, KEPT_SIZE);
        let mut maps = Vec::<f32>::new();
        for path in listed.masks.iter().flatten() {
            let mask = resample(&read(path)?, input.frame, MASK_SIZE, MASK_SIZE);
            let half = f32::from(mask.iter().copied().max().unwrap_or(0)) / 2.0;
            maps.extend(mask.into_iter().map(|pixel| f32::from(pixel) - half));
        }
        // Some of the drawn lungs go on behind the heart, and most do not.
        for at in MASK_SIZE.pow(2)..maps.len() {
            maps[at] = maps[at].min(-maps[at % MASK_SIZE.pow(2)]);
        }
        let outlines = listed.masks.is_some().then(|| Outlines::trace(&maps));
        let is_child = (listed.content == Content::Frontal).then(|| listed.is_child());
        Ok(Self { listed, input, outlines, is_child })
    }

    /// From 0 to 1, where that is known.
    pub fn childishness(&self) -> Option<f32> {
        let [half_grown, scale] = HALF_GROWN_YEARS;
        let of_age = |years: f32| 1.0 / (1.0 + ((years - half_grown) / scale).exp());
        self.listed.age_years.map(of_age).or(self.is_child.map(f32::from))
    }

    pub fn is_frontal(&self) -> bool {
        self.listed.content == Content::Frontal || self.outlines.is_some()
    }
}
