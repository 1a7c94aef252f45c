//! From a radiograph to its scores: refuse what is no adult chest, set the rest upright, score it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;

use super::{Analysis, ChestView, MIN_IMAGE_SIDE, Refusal};
use crate::anatomy::{Anatomy, Projection, Sign};
use crate::graphs::{Classifier, Gate, ImageClass};
use crate::image::{Image, InputImage, SURVEY_SIZE, turned};
use crate::radiograph::{self, Radiograph, ReadError, Tags, ViewPosition};

/// No chest radiograph is more than this much longer one way than the other. Squashing would hide it.
const MAX_ASPECT: f32 = 2.0;
const MIN_DECODED_SIDE: u32 = 512;

pub struct Analyser {
    pub gate: Gate,
    pub classifier: Classifier,
    pub input_size: usize,
    pub in_thorax_frame: bool,
}

impl Analyser {
    /// With no more pixels than the networks and a preview need, where that saves time.
    pub fn read(&self, path: &Path) -> Result<Radiograph, ReadError> {
        radiograph::read_reduced(path, (self.input_size as u32 * 3 / 2).max(MIN_DECODED_SIDE))
    }

    pub fn analyse(&self, radiograph: &Radiograph) -> Result<Analysis> {
        let tags = radiograph.tags.as_ref();
        let refusal =
            tags.and_then(Refusal::from_tags).or(radiograph.colourful.then_some(Refusal::Colour));
        let outcome = match refusal {
            Some(refusal) => Err(refusal),
            None => self.analyse_pixels(&radiograph.picture, tags)?,
        };
        let patient = tags.map(|tags| tags.patient.clone()).unwrap_or_default();
        Ok(Analysis { patient, outcome, failure: None })
    }

    /// With the image, if the file has one that can be read. A failure is part of the analysis.
    pub fn analyse_file(&self, path: &Path) -> (Analysis, Option<Radiograph>) {
        let analyse = || match self.read(path) {
            Err(ReadError::NoPixels) => {
                anyhow::Ok((Analysis::without_pixels(radiograph::read_tags(path)?), None))
            }
            read => {
                let radiograph = read?;
                Ok((self.analyse(&radiograph)?, Some(radiograph)))
            }
        };
        analyse().unwrap_or_else(|error| (Analysis::failed(path, format!("{error:#}")), None))
    }

    fn analyse_pixels(
        &self,
        image: &Image,
        tags: Option<&Tags>,
    ) -> Result<Result<ChestView, Refusal>> {
        let size = if self.in_thorax_frame { SURVEY_SIZE } else { self.input_size };
        let mut input = InputImage::of(image, size);
        if let Some(refusal) = unfit(image, &input) {
            return Ok(Err(refusal));
        }
        let mut verdict = self.gate.check(&input)?;
        let (mut upright, mut turned_by) = (Cow::Borrowed(image), 0);
        if let ImageClass::Chest { turns: turns @ 1.., .. } = verdict.class {
            // The turned image must then pass as an upright one in its own right.
            (input, turned_by) = (input.turned(turns), turns);
            upright = Cow::Owned(turned(image.clone(), turns));
            verdict = self.gate.check(&input)?;
        }
        let chest = verdict.anatomy.as_ref().and_then(|it| it.outlines.lung_bounds());
        if let Some(part) = chest.and_then(|chest| input.within_labelled_border(chest)) {
            input = InputImage::of_part(&upright, part, size);
            if let Some(refusal) = unfit(&upright, &input) {
                return Ok(Err(refusal));
            }
            verdict = self.gate.check(&input)?;
        }
        let lateral = match verdict.class {
            ImageClass::Chest { lateral, .. } if verdict.is_chest() => lateral,
            ImageClass::Negative if self.gate.check(&input.inverted())?.is_chest() => {
                return Ok(Err(Refusal::Negative));
            }
            _ => return Ok(Err(Refusal::NotChest)),
        };
        let (exposed, thorax) = (Some(input.frame), verdict.thorax(input.frame));
        let mut anatomy = None;
        if let Some((outputs, limits)) = verdict.anatomy.zip(self.gate.settings.anatomy) {
            // A child's age in the tags was refused before, so any that is left is an adult's.
            let has_age = tags.is_some_and(|tags| tags.age_years.is_some());
            if !has_age && limits.is_shown(Sign::Child, outputs.signs) {
                return Ok(Err(Refusal::LooksLikeChild));
            }
            let tagged = match tags.and_then(|tags| tags.view_position) {
                Some(ViewPosition::Pa) => Some(Projection::Pa),
                Some(ViewPosition::Ap) => Some(Projection::Ap),
                Some(ViewPosition::Lateral) | None => None,
            };
            anatomy = Some(Box::new(Anatomy::new(&outputs, &limits, input.frame, tagged)));
        }
        if self.in_thorax_frame {
            input = InputImage::in_frame(&upright, thorax, self.input_size);
        }
        Ok(Ok(ChestView {
            lateral,
            stored_mirrored: tags.is_some_and(|tags| tags.stored_mirrored),
            turns: turned_by,
            frame: input.frame,
            exposed,
            scores: self.classifier.score(&input)?,
            anatomy,
        }))
    }
}

fn unfit(image: &Image, input: &InputImage) -> Option<Refusal> {
    let width = image.width as f32 * input.frame.width();
    let height = image.height as f32 * input.frame.height();
    if input.pixels.iter().all(|&pixel| pixel.abs_diff(input.pixels[0]) <= 2) {
        Some(Refusal::Blank)
    } else if width.min(height) < MIN_IMAGE_SIDE {
        Some(Refusal::TooSmall)
    } else {
        (width.max(height) > MAX_ASPECT * width.min(height)).then_some(Refusal::NotChest)
    }
}
