//! The thresholds and calibration from which `rules` makes one study's findings.

mod described;
mod rule;
mod scores;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::described::described;
pub use self::rule::{Calibration, Rule, SideLimits, Thresholds, log_odds};
pub use self::scores::{Frontal, StudyScores};
use crate::findings::{FindingId, Findings, RuleName};
use crate::graphs::Observation;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decisions {
    /// How much the lateral views count in a score, the frontal counting 1.
    pub lateral_weight: f32,
    /// In the order of the classifier's outputs.
    pub rules: Vec<Rule>,
    /// `None` if the model has not learnt it.
    pub abnormal: Option<Calibration>,
    /// A study can be likely normal only if its probability of any finding is below this.
    pub likely_normal_below: f32,
    /// Whether a shadow that could be several findings is asked about only once.
    pub joins_questions: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub findings: Findings,
    pub probabilities: BTreeMap<FindingId, f32>,
    pub abnormal_probability: Option<f32>,
    /// For each finding in question, the position of the image that shows it most strongly.
    pub shown_by: BTreeMap<FindingId, usize>,
    /// The whole chest was seen, nothing is asked, and nothing but incidental findings asserted.
    pub likely_normal: bool,
    /// For each finding, the rules that changed it, in order.
    pub because: BTreeMap<FindingId, Vec<RuleName>>,
}

impl Decisions {
    /// For a classifier of these findings that has not been validated yet.
    pub fn uncalibrated(findings: impl Iterator<Item = FindingId>) -> Self {
        let rules = findings.map(Rule::not_assessed).collect();
        Self {
            lateral_weight: 0.0,
            rules,
            abnormal: None,
            likely_normal_below: 0.0,
            joins_questions: true,
        }
    }

    /// Each finding's rule, with its row in the classifier's outputs.
    pub fn observations(&self) -> impl Iterator<Item = (Observation, &Rule)> {
        (0..).map(Observation::of_finding).zip(&self.rules)
    }

    pub fn observation_of(&self, id: FindingId) -> Option<Observation> {
        self.rules.iter().position(|rule| rule.finding == id).map(Observation::of_finding)
    }

    pub fn any_finding(&self) -> Observation {
        Observation::any_finding(self.rules.len())
    }

    /// The findings in question that one of the study's frontal views shows and another does not.
    pub fn shown_by_only_some(
        &self,
        scores: &StudyScores,
        found: &Assessment,
    ) -> Vec<(FindingId, usize)> {
        let of = |(observation, rule): (Observation, &Rule)| {
            let image = *found.shown_by.get(&rule.finding)?;
            let state = |frontal: &Frontal| rule.state_of_score(frontal.score(observation));
            let strongest = state(scores.strongest(observation));
            let differs = scores.frontals().iter().any(|frontal| state(frontal) != strongest);
            (strongest.is_in_question() && differs).then_some((rule.finding, image))
        };
        self.observations().filter_map(of).collect()
    }
}
