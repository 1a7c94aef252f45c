//! From the classifier's scores for each view to one study's findings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::findings::{Finding, FindingId, Findings, Scheme, Severity, Side, State};
use crate::graphs::{Observation, ViewScores};

/// A modifier is proposed only when the network gives it this much.
const MODIFIER_CONFIDENCE: f32 = 0.85;

/// Platt scaling: a line through the log-odds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub slope: f32,
    pub intercept: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    pub absent_below: f32,
    pub present_from: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub finding: FindingId,
    pub calibration: Calibration,
    /// `None` where the classifier has shown no skill.
    pub thresholds: Option<Thresholds>,
    pub proposes_side: bool,
    pub proposes_severity: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decisions {
    /// How much a lateral view counts in the average, a frontal counting 1.
    pub lateral_weight: f32,
    /// In the order of the classifier's outputs.
    pub rules: Vec<Rule>,
    /// `None` if the model has not learnt it.
    pub abnormal: Option<Calibration>,
}

/// A study's views. There is at least one frontal.
#[derive(Clone, Debug)]
pub struct StudyScores {
    frontals: Vec<ViewScores>,
    laterals: Vec<ViewScores>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub findings: Findings,
    pub probabilities: BTreeMap<FindingId, f32>,
    pub abnormal_probability: Option<f32>,
}

pub fn log_odds(probability: f32) -> f32 {
    let probability = probability.clamp(1e-6, 1.0 - 1e-6);
    (probability / (1.0 - probability)).ln()
}

impl Calibration {
    pub const NONE: Self = Self { slope: 0.0, intercept: 0.0 };

    pub fn apply(self, score: f32) -> f32 {
        1.0 / (1.0 + (-(self.slope * log_odds(score) + self.intercept)).exp())
    }
}

impl Rule {
    pub fn state(self, probability: f32) -> State {
        match self.thresholds {
            None => State::NotAssessed,
            Some(thresholds) if probability >= thresholds.present_from => State::Present,
            Some(thresholds) if probability < thresholds.absent_below => State::Absent,
            Some(_) => State::Undecided,
        }
    }
}

impl StudyScores {
    /// `None` without a frontal view. Copies of one image count once.
    pub fn new(frontals: Vec<ViewScores>, laterals: Vec<ViewScores>) -> Option<Self> {
        let distinct = |views: Vec<ViewScores>| {
            let mut kept: Vec<ViewScores> = Vec::new();
            for view in views {
                if kept.iter().all(|other| other.raised != view.raised) {
                    kept.push(view);
                }
            }
            kept
        };
        (!frontals.is_empty())
            .then(|| Self { frontals: distinct(frontals), laterals: distinct(laterals) })
    }

    pub fn frontals(&self) -> &[ViewScores] {
        &self.frontals
    }

    pub fn laterals(&self) -> &[ViewScores] {
        &self.laterals
    }

    /// The weighted mean over views of one observation, before calibration.
    pub fn score(&self, observation: Observation, lateral_weight: f32) -> f32 {
        let sum = |views: &[ViewScores]| {
            views.iter().map(|view| view.raised[observation.row()]).sum::<f32>()
        };
        (sum(&self.frontals) + lateral_weight * sum(&self.laterals))
            / (self.frontals.len() as f32 + lateral_weight * self.laterals.len() as f32)
    }

    /// The side that holds nearly all of the evidence, if one does.
    pub fn side(&self, observation: Observation) -> Option<Side> {
        let on_image_left =
            self.frontal_mean(|view| view.heat[observation.row()].share_in_left_half());
        let sides = [(Side::Right, on_image_left), (Side::Left, 1.0 - on_image_left)];
        sides.into_iter().find(|&(_, share)| share >= MODIFIER_CONFIDENCE).map(|(side, _)| side)
    }

    pub fn severity(&self, observation: Observation) -> Option<Severity> {
        Severity::ALL.iter().copied().find(|&severity| {
            self.frontal_mean(|view| view.severities[observation.row()][severity as usize])
                >= MODIFIER_CONFIDENCE
        })
    }

    fn frontal_mean(&self, value: impl Fn(&ViewScores) -> f32) -> f32 {
        self.frontals.iter().map(value).sum::<f32>() / self.frontals.len() as f32
    }
}

impl Decisions {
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

    /// A finding of the scheme that the classifier lacks is not assessed.
    pub fn assess(&self, scheme: &Scheme, scores: &StudyScores) -> Assessment {
        let score = |observation| scores.score(observation, self.lateral_weight);
        let mut findings: Findings = scheme.ids().map(|id| (id, State::NotAssessed)).collect();
        let mut probabilities = BTreeMap::new();
        for (observation, rule) in self.observations() {
            let probability = rule.calibration.apply(score(observation));
            let finding = match rule.state(probability) {
                State::Present => Finding::with(
                    State::Present,
                    scores.side(observation).filter(|_| rule.proposes_side),
                    scores.severity(observation).filter(|_| rule.proposes_severity),
                ),
                state => state.into(),
            };
            findings.set(rule.finding, finding);
            probabilities.insert(rule.finding, probability);
        }
        findings.reopen_wider(scheme);
        let abnormal_probability =
            self.abnormal.map(|calibration| calibration.apply(score(self.any_finding())));
        Assessment { findings, probabilities, abnormal_probability }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graphs::HeatMap;

    const UNCHANGED: Calibration = Calibration { slope: 1.0, intercept: 0.0 };

    fn rule() -> Rule {
        Rule {
            finding: FindingId::of("edema"),
            calibration: UNCHANGED,
            thresholds: Some(Thresholds { absent_below: 0.1, present_from: 0.6 }),
            proposes_side: true,
            proposes_severity: false,
        }
    }

    /// All evidence lies in the image's left half.
    fn view(id: &str, score: f32) -> ViewScores {
        let scheme = Scheme::standard();
        let count = scheme.kinds().len() + 1;
        let mut raised = vec![0.01; count];
        raised[scheme.position(id).unwrap()] = score;
        let heat = HeatMap::from_evidence(2, &[9.0, 0.0, 0.0, 0.0]);
        ViewScores {
            raised,
            severities: vec![[1.0, 0.0, 0.0]; count],
            heat: vec![heat; count],
            features: None,
        }
    }

    fn assess(
        rule: Rule,
        frontal: ViewScores,
        laterals: Vec<ViewScores>,
        id: &str,
    ) -> (String, f32) {
        let scheme = Scheme::standard();
        let rules = scheme.ids().map(|finding| Rule { finding, ..rule }).collect();
        let scores = StudyScores::new(vec![frontal], laterals).unwrap();
        let found =
            Decisions { lateral_weight: 0.5, rules, abnormal: None }.assess(&scheme, &scores);
        let id = FindingId::new(id).unwrap();
        (found.findings[id].to_string(), found.probabilities[&id])
    }

    #[test]
    fn a_score_falls_below_between_or_above_the_thresholds() {
        let state =
            |rule, score| assess(rule, view("pneumothorax", score), vec![], "pneumothorax").0;
        assert_eq!(state(rule(), 0.05), "absent");
        assert_eq!(state(rule(), 0.3), "undecided");
        assert_eq!(state(rule(), f32::NAN), "undecided");
        assert_eq!(state(rule(), 0.9), "present:right");
        assert_eq!(
            state(Rule { proposes_side: false, proposes_severity: true, ..rule() }, 0.9),
            "present:mild"
        );
        assert_eq!(state(Rule { thresholds: None, ..rule() }, 0.0), "not_assessed");
    }

    #[test]
    fn distinct_views_are_averaged_by_weight_and_laterals_alone_are_no_study() {
        let (_, probability) =
            assess(rule(), view("edema", 0.2), vec![view("edema", 0.8); 2], "edema");
        assert!((probability - 0.4).abs() < 1e-5);
        assert!(StudyScores::new(vec![], vec![view("edema", 0.8)]).is_none());
    }

    #[test]
    fn opacity_is_not_denied_while_one_of_its_kinds_is_in_question() {
        let opacity =
            |score| assess(rule(), view("consolidation", score), vec![], "lung_opacity").0;
        assert_eq!([0.05, 0.3, 0.9].map(opacity), ["absent", "undecided", "undecided"]);
    }
}
