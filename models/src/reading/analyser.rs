//! From a radiograph to its scores: refuse what is no adult chest, set the rest upright, score it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;

use super::{Analysis, ChestView, MIN_IMAGE_SIDE, Refusal};
use crate::anatomy::{Anatomy, Projection, Sign};
use crate::graphs::{Classifier, Gate, ImageClass};
use crate::image::{Image, InputImage, Region, SURVEY_SIZE, turned};
use crate::radiograph::{self, Origin, Radiograph, ReadError, Tags, ViewPosition};

/// No chest radiograph is more than this much longer one way than the other. Squashing would hide it.
const MAX_ASPECT: f32 = 2.0;
const MIN_DECODED_SIDE: u32 = 512;
/// From this aspect on, an image may be two films side by side. No detector is so long.
const PAIR_ASPECT: f32 = 1.4;
/// A camera tints a film and takes in its surroundings, so the chest fills less of the picture than this.
const PHOTOGRAPHED_AREA: f32 = 0.45;

pub struct Analyser {
    pub gate: Gate,
    pub classifier: Classifier,
    pub input_size: usize,
    pub in_thorax_frame: bool,
}

impl Analyser {
    /// With no more pixels than the networks and a preview need, where that saves time.
    pub fn read(&self, path: &Path) -> Result<Radiograph, ReadError> {
        radiograph::read_reduced(path, self.min_side())
    }

    pub(crate) fn min_side(&self) -> u32 {
        (self.input_size as u32 * 3 / 2).max(MIN_DECODED_SIDE)
    }

    pub fn analyse(&self, radiograph: &Radiograph) -> Result<Analysis> {
        let tags = radiograph.tags.as_ref();
        let refusal =
            tags.and_then(Refusal::from_tags).or(radiograph.colourful.then_some(Refusal::Colour));
        let outcome = match refusal {
            Some(refusal) => Err(refusal),
            None => self.analyse_pixels(radiograph)?,
        };
        let patient = tags.map(|tags| tags.patient.clone()).unwrap_or_default();
        Ok(Analysis { patient, outcome, failure: None })
    }

    /// With the image, if the file has one that can be read. A failure is part of the analysis.
    pub fn analyse_file(&self, path: &Path) -> (Analysis, Option<Radiograph>) {
        self.analyse_read(self.read(path), || radiograph::read_tags(path))
    }

    /// An image that did not read can still have `tags`.
    pub(crate) fn analyse_read(
        &self,
        read: Result<Radiograph, ReadError>,
        tags: impl Fn() -> Result<Option<Tags>, ReadError>,
    ) -> (Analysis, Option<Radiograph>) {
        let analyse = || match read {
            Err(ReadError::NoPixels) => anyhow::Ok((Analysis::without_pixels(tags()?), None)),
            read => {
                let radiograph = read?;
                Ok((self.analyse(&radiograph)?, Some(radiograph)))
            }
        };
        analyse().unwrap_or_else(|error| {
            let failure = Some(format!("{error:#}"));
            (Analysis { failure, ..Analysis::without_pixels(tags().ok().flatten()) }, None)
        })
    }

    fn shows_a_chest(&self, image: &Image, part: Region) -> Result<bool> {
        let input = InputImage::of_part(image, part, SURVEY_SIZE);
        Ok(unfit(image, &input).is_none() && self.gate.check(&input)?.is_chest())
    }

    /// Whether it is long, and each half is a chest.
    fn is_a_pair(&self, image: &Image, whole: Region) -> Result<bool> {
        let aspect = image.width as f32 * whole.width() / (image.height as f32 * whole.height());
        let (x, y) = (whole.left.midpoint(whole.right), whole.top.midpoint(whole.bottom));
        let [first, second] = match aspect.max(aspect.recip()) >= PAIR_ASPECT {
            false => return Ok(false),
            true if aspect > 1.0 => [Region { right: x, ..whole }, Region { left: x, ..whole }],
            true => [Region { bottom: y, ..whole }, Region { top: y, ..whole }],
        };
        Ok(self.shows_a_chest(image, first)? && self.shows_a_chest(image, second)?)
    }

    /// Whether what is about to be cut away as a border holds another chest.
    fn has_chest_beside(&self, image: &Image, whole: Region, kept: Region) -> Result<bool> {
        for part in [
            Region { left: whole.left, right: kept.left, ..kept },
            Region { left: kept.right, right: whole.right, ..kept },
            Region { top: whole.top, bottom: kept.top, ..kept },
            Region { top: kept.bottom, bottom: whole.bottom, ..kept },
        ] {
            let has_room = part.width() * part.height() > 0.5 * kept.width() * kept.height();
            if has_room && self.shows_a_chest(image, part)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn analyse_pixels(&self, radiograph: &Radiograph) -> Result<Result<ChestView, Refusal>> {
        let (image, tags) = (&radiograph.picture, radiograph.tags.as_ref());
        // So that such a gate judges an image alike, whichever classifier comes after it.
        let size = if self.gate.settings.anatomy.is_some() { SURVEY_SIZE } else { self.input_size };
        let mut input = InputImage::of(image, size);
        if self.is_a_pair(image, input.frame)? {
            return Ok(Err(Refusal::SeveralChests));
        }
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
            if self.has_chest_beside(&upright, input.frame, part)? {
                return Ok(Err(Refusal::SeveralChests));
            }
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
        if radiograph.tinted && thorax.width() * thorax.height() < PHOTOGRAPHED_AREA {
            return Ok(Err(Refusal::Photograph));
        }
        let special = tags.and_then(|tags| tags.special_view).filter(|_| !lateral);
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
            let found = Anatomy::new(&outputs, &limits, input.frame, tagged);
            anatomy =
                Some(Box::new(if special.is_some() { found.in_special_view() } else { found }));
        }
        if self.in_thorax_frame || size != self.input_size {
            let frame = if self.in_thorax_frame { thorax } else { input.frame };
            input = InputImage::in_frame(&upright, frame, self.input_size);
        }
        Ok(Ok(ChestView {
            lateral,
            stored_mirrored: tags.is_some_and(|tags| tags.stored_mirrored),
            turns: turned_by,
            frame: input.frame,
            exposed,
            scores: self.classifier.score(&input)?,
            anatomy,
            is_copy: tags.is_some_and(|tags| tags.origin == Origin::Copy),
            special,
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
