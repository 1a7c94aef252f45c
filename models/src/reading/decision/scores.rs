//! The classifier's scores for all of a study's views, and how they are joined.

use std::collections::HashSet;

use super::Rule;
use crate::anatomy::{Evidence, Flaw, RatioLines, Zone};
use crate::findings::{Severity, Side};
use crate::graphs::{HeatMap, Observation, Tube, ViewScores};
use crate::reading::ChestView;

/// A zone or a severity is proposed only when the network gives it this much.
const MODIFIER_CONFIDENCE: f32 = 0.85;
/// However high the score, less evidence than this is what spills over from the other lung.
const LEAST_SHARE_OF_A_SIDE: f32 = 0.3;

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

    pub fn heat(&self, observation: Observation) -> Option<&HeatMap> {
        self.view.scores.heat.get(observation.row())
    }

    fn evidence(&self, observation: Observation) -> Option<Evidence> {
        Some(self.view.share_of_evidence(self.heat(observation)?))
    }

    /// Each lung is scored by itself. A score pools the evidence by its exponentials, so the odds
    /// of one lung alone are its share of the whole image's.
    pub fn side(&self, observation: Observation, rule: &Rule) -> Option<Side> {
        let Evidence { right, left, .. } = self.evidence(observation)?;
        let (score, weaker) = (self.score(observation), right.min(left));
        let alone = score * weaker / (score * weaker + 1.0 - score).max(f32::EPSILON);
        if weaker >= LEAST_SHARE_OF_A_SIDE && rule.calibration.apply(alone) >= rule.sides.both_from
        {
            return Some(Side::Bilateral);
        }
        let stronger = if right > left { Side::Right } else { Side::Left };
        (right.max(left) >= rule.sides.one_from).then_some(stronger)
    }

    /// The likeliest of those that the rule would name.
    pub fn tube(&self, rule: &Rule) -> Option<Tube> {
        let scored = Tube::ALL.into_iter().zip(&self.view.scores.tubes);
        let named = scored
            .filter(|&(tube, &score)| rule.tubes_from[tube as usize].is_some_and(|it| score >= it));
        named.max_by(|a, b| a.1.total_cmp(b.1)).map(|(tube, _)| tube)
    }

    pub fn zone(&self, observation: Observation) -> Option<Zone> {
        confident(Zone::ALL, self.evidence(observation)?.zones)
    }

    pub fn severity(&self, observation: Observation) -> Option<Severity> {
        confident(
            Severity::ALL.iter().copied(),
            *self.view.scores.severities.get(observation.row())?,
        )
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
