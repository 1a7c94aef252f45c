//! From one finding's score to its probability and its state.

use serde::{Deserialize, Serialize};

use crate::findings::{FindingId, State};
use crate::graphs::Tube;

/// Platt scaling: a line through the log-odds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub slope: f32,
    pub intercept: f32,
}

/// Probabilities, in rising order. Between the first two, the model says nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    pub absent_below: f32,
    pub undecided_from: f32,
    pub present_from: f32,
}

/// From each lung's part in a finding to its side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideLimits {
    /// It is bilateral if the weaker lung by itself has this probability.
    pub both_from: f32,
    /// Otherwise it is on the stronger side, if that has this share of the evidence.
    pub one_from: f32,
}

/// Those of a bundle that states none.
impl Default for SideLimits {
    fn default() -> Self {
        Self { both_from: Thresholds::NEVER, one_from: 0.85 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub finding: FindingId,
    pub calibration: Calibration,
    /// `None` where the classifier has shown no skill.
    pub thresholds: Option<Thresholds>,
    pub proposes_side: bool,
    pub proposes_severity: bool,
    pub proposes_zone: bool,
    #[serde(default)]
    pub sides: SideLimits,
    /// The score from which each [`Tube`] is named, if it ever is.
    #[serde(default)]
    pub tubes_from: [Option<f32>; Tube::ALL.len()],
}

pub fn log_odds(probability: f32) -> f32 {
    let probability = probability.clamp(1e-6, 1.0 - 1e-6);
    (probability / (1.0 - probability)).ln()
}

impl Calibration {
    pub const UNCHANGED: Self = Self { slope: 1.0, intercept: 0.0 };

    pub fn apply(self, score: f32) -> f32 {
        1.0 / (1.0 + (-(self.slope * log_odds(score) + self.intercept)).exp())
    }
}

impl Thresholds {
    /// No probability reaches it.
    pub const NEVER: f32 = 2.0;
}

impl Rule {
    /// For a finding that has not been validated.
    pub fn not_assessed(finding: FindingId) -> Self {
        Self {
            finding,
            calibration: Calibration::UNCHANGED,
            thresholds: None,
            proposes_side: false,
            proposes_severity: false,
            proposes_zone: false,
            sides: SideLimits::default(),
            tubes_from: Default::default(),
        }
    }

    /// False if no study had a label for the finding, so that its score means nothing.
    pub fn is_validated(self) -> bool {
        self.thresholds.is_some() || self.calibration != Calibration::UNCHANGED
    }

    pub fn state(self, probability: f32) -> State {
        match self.thresholds {
            None => State::NotAssessed,
            Some(thresholds) if probability >= thresholds.present_from => State::Present,
            Some(thresholds) if probability < thresholds.absent_below => State::Absent,
            Some(thresholds) if probability < thresholds.undecided_from => State::Omitted,
            Some(_) => State::Undecided,
        }
    }

    pub fn state_of_score(self, score: f32) -> State {
        self.state(self.calibration.apply(score))
    }

    /// Whether it ever asks, which it does not about an incidental finding.
    pub(crate) fn asks(self) -> bool {
        self.thresholds.is_some_and(|it| it.undecided_from < it.present_from)
    }

    pub(crate) fn rules_out(self) -> bool {
        self.thresholds.is_some_and(|it| it.absent_below > 0.0)
    }
}
