//! The heart and both lungs of one frontal image, and whether they are shaped like a chest.

use serde::{Deserialize, Serialize};

use super::{Flaw, Outline, Point};
use crate::image::Region;

/// As a share of the lungs' extent along that edge. A lung that only touches it stays below this.
const MAX_RUN_ALONG_AN_EDGE: f32 = 0.1;

/// Left and right are the patient's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    Heart,
    LeftLung,
    RightLung,
}

impl Structure {
    pub const ALL: [Self; 3] = [Self::Heart, Self::LeftLung, Self::RightLung];

    pub fn name(self) -> &'static str {
        ["heart", "left_lung", "right_lung"][self as usize]
    }
}

/// How blurred the least sure of three maps of logits is: from 0 for a sharp edge, to 1.
pub fn doubt(maps: &[f32]) -> f32 {
    let of_map = |logits: &[f32]| {
        let probabilities = logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp()));
        let (squares, total) = probabilities.fold((0.0, 0.0), |(a, b), p| (a + p * p, b + p));
        1.0 - squares / total.max(1.0)
    };
    maps.chunks(maps.len() / 3).map(of_map).fold(0.0, f32::max)
}

/// Left and right are the image's, so `lungs[0]` is the patient's right unless it is mirrored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outlines {
    pub heart: Outline,
    /// From the image's left.
    pub lungs: [Outline; 2],
}

impl Outlines {
    /// From three square maps that are above zero inside: the heart's, then the lungs'.
    pub fn trace(maps: &[f32]) -> Self {
        let length = maps.len() / 3;
        let [heart, first, second] =
            [0, 1, 2].map(|at| Outline::trace(&maps[at * length..][..length]));
        Self { heart, lungs: [first, second] }
    }

    /// In the order of the maps.
    pub fn each(&self) -> [&Outline; 3] {
        [&self.heart, &self.lungs[0], &self.lungs[1]]
    }

    pub fn moved(&self, to: impl Fn(Point) -> Point) -> Self {
        let [heart, first, second] = self.each().map(|outline| outline.moved(&to));
        Self { heart, lungs: [first, second] }
    }

    pub fn mirrored(&self) -> Self {
        let mut mirrored = self.moved(|Point { x, y }| Point { x: 1.0 - x, y });
        mirrored.lungs.reverse();
        mirrored
    }

    /// Around whichever lungs were found.
    pub fn lung_bounds(&self) -> Option<Region> {
        self.lungs.iter().filter_map(Outline::bounds).reduce(Region::joined)
    }

    /// The edges along which a lung runs. The network's signs miss so thin a cut, which can still
    /// take off a costophrenic angle.
    pub fn cuts(&self) -> Vec<Flaw> {
        let Some(lungs) = self.lung_bounds() else { return Vec::new() };
        let runs_along = |is_on_edge: fn(Point) -> bool, extent: f32| {
            let length: f32 = self.lungs.iter().map(|lung| lung.length_along(is_on_edge)).sum();
            length > MAX_RUN_ALONG_AN_EDGE * extent
        };
        [
            (Flaw::ApexCutOff, runs_along(|it| it.y <= 0.0, lungs.width())),
            (Flaw::BaseCutOff, runs_along(|it| it.y >= 1.0, lungs.width())),
            (Flaw::SideCutOff, runs_along(|it| it.x <= 0.0 || it.x >= 1.0, lungs.height())),
        ]
        .into_iter()
        .filter_map(|(flaw, is_cut)| is_cut.then_some(flaw))
        .collect()
    }

    /// Two lungs of like size, side by side, with a heart low between them. The limits are in
    /// shares of the box around the lungs, so they hold at any scale.
    pub fn are_plausible(&self) -> bool {
        let (Some(chest), [Some(heart), Some(first), Some(second)]) =
            (self.lung_bounds(), self.each().map(Outline::bounds))
        else {
            return false;
        };
        let [heart, first, second] = [heart, first, second].map(|bounds| bounds.within(chest));
        let [heart_area, first_area, second_area] =
            self.each().map(|outline| outline.area() / (chest.width() * chest.height()));
        let is_lung = |bounds: Region, area: f32| {
            bounds.top < 0.2 && bounds.height() > 0.6 && bounds.width() > 0.25 && area > 0.11
        };
        is_lung(first, first_area)
            && is_lung(second, second_area)
            && first.right < 0.65
            && second.left > 0.35
            && (0.28..0.9).contains(&heart.width())
            && heart.top > 0.12
            && heart.bottom > 0.65
            && heart_area > 0.55 * heart.width() * heart.height()
    }
}

#[cfg(test)]
impl Outlines {
    /// Lungs from 0.1 to 0.9 across and from 0.2 to 0.8 down, and a heart half as wide.
    pub(crate) fn made_up() -> Self {
        let rectangle = |left, top, right| {
            let corners = [(left, top), (right, top), (right, 0.8), (left, 0.8)];
            Outline::through(corners.map(|(x, y)| Point { x, y }))
        };
        let lungs = [rectangle(0.1, 0.2, 0.4), rectangle(0.6, 0.2, 0.9)];
        Self { heart: rectangle(0.35, 0.5, 0.75), lungs }
    }
}
