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
/// From this age until 18, a chest looks like neither a child's nor an adult's.
const ADOLESCENT_YEARS: f32 = 12.0;

pub struct Subject<'a> {
    pub listed: &'a AnatomyImage,
    pub input: InputImage,
    /// In fractions of the input. Self-training fills in this and the next, where the corpus does not.
    pub outlines: Option<Outlines>,
    pub is_child: Option<bool>,
}

impl<'a> Subject<'a> {
    pub fn is_of_use(listed: &AnatomyImage) -> bool {
        !(listed.is_child() && listed.age_years >= Some(ADOLESCENT_YEARS))
    }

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

    pub fn is_frontal(&self) -> bool {
        self.listed.content == Content::Frontal || self.outlines.is_some()
    }
}
