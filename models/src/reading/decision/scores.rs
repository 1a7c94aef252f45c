//! The classifier's scores for all of a study's views, and how they are joined.

use std::collections::HashSet;

use crate::anatomy::{Evidence, Flaw, RatioLines, Zone};
use crate::findings::{Severity, Side};
use crate::graphs::{HeatMap, Observation, ViewScores};
use crate::reading::ChestView;

/// A modifier is proposed only when the network gives it this much.
const MODIFIER_CONFIDENCE: f32 = 0.85;

/// A study's distinct views. There is at least one frontal.
#[derive(Clone, Debug)]
pub struct StudyScores {
    frontals: Vec<Frontal>,
    laterals: Vec<ViewScores>,
    /// False if an image of the study could not be read, or was refused.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub struct Frontal {
    /// Its position among the study's images.
    pub image: usize,
    pub view: ChestView,
}

impl StudyScores {
    /// From each image's view, or `None` for one that was left out. Copies of one image count once.
    /// `None` without a frontal view.
    pub fn new<'a>(images: impl IntoIterator<Item = Option<&'a ChestView>>) -> Option<Self> {
        let mut own = Self { frontals: Vec::new(), laterals: Vec::new(), is_whole: true };
        let mut seen = HashSet::new();
        for (image, view) in images.into_iter().enumerate() {
            let Some(view) = view else { continue };
            let bits: Vec<u32> = view.scores.raised.iter().map(|score| score.to_bits()).collect();
            match (seen.insert((view.lateral, bits)), view.lateral) {
                (false, _) => {}
                (true, false) => own.frontals.push(Frontal { image, view: view.clone() }),
                (true, true) => own.laterals.push(view.scores.clone()),
            }
        }
        (!own.frontals.is_empty()).then_some(own)
    }

    pub fn frontals(&self) -> &[Frontal] {
        &self.frontals
    }

    pub fn laterals(&self) -> &[ViewScores] {
        &self.laterals
    }

    /// The frontal view that scores highest.
    pub fn strongest(&self, observation: Observation) -> &Frontal {
        // Reversed, so that a tie goes to the first.
        let frontals = self.frontals.iter().rev();
        frontals
            .max_by(|a, b| a.score(observation).total_cmp(&b.score(observation)))
            .expect("there is a frontal")
    }

    /// Before calibration. A second frontal may be of another moment, such as after a drain was
    /// put in, so frontals are never averaged. The strongest is weighed with the laterals' mean.
    pub fn score(&self, observation: Observation, lateral_weight: f32) -> f32 {
        let frontal = self.strongest(observation).score(observation);
        if self.laterals.is_empty() {
            return frontal;
        }
        let laterals = self.laterals.iter().map(|view| view.raised[observation.row()]);
        let lateral = laterals.sum::<f32>() / self.laterals.len() as f32;
        (frontal + lateral_weight * lateral) / (1.0 + lateral_weight)
    }

    /// That of the first frontal view that has one, with the position of its image.
    pub fn ratio(&self) -> Option<(usize, RatioLines)> {
        self.frontals.iter().find_map(|it| Some((it.image, it.view.ratio_lines()?)))
    }

    pub fn quality(&self) -> Vec<Flaw> {
        Flaw::common(self.frontals.iter().map(|frontal| frontal.view.quality()))
    }
}

impl Frontal {
    pub fn score(&self, observation: Observation) -> f32 {
        self.view.scores.raised[observation.row()]
    }

    pub fn heat(&self, observation: Observation) -> &HeatMap {
        &self.view.scores.heat[observation.row()]
    }

    fn evidence(&self, observation: Observation) -> Evidence {
        self.view.share_of_evidence(self.heat(observation))
    }

    /// The side that holds nearly all of the evidence, if one does.
    pub fn side(&self, observation: Observation) -> Option<Side> {
        let Evidence { right, left, .. } = self.evidence(observation);
        confident([Side::Right, Side::Left], [right, left])
    }

    pub fn zone(&self, observation: Observation) -> Option<Zone> {
        confident(Zone::ALL, self.evidence(observation).zones)
    }

    pub fn severity(&self, observation: Observation) -> Option<Severity> {
        confident(Severity::ALL.iter().copied(), self.view.scores.severities[observation.row()])
    }
}

fn confident<T>(
    choices: impl IntoIterator<Item = T>,
    shares: impl IntoIterator<Item = f32>,
) -> Option<T> {
    choices
        .into_iter()
        .zip(shares)
        .find(|(_, share)| *share >= MODIFIER_CONFIDENCE)
        .map(|found| found.0)
}
