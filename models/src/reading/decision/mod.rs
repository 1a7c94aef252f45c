//! From the classifier's scores for each view to one study's findings.

mod described;
mod rule;
mod scores;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::described::described;
pub use self::rule::{Calibration, Rule, Thresholds, log_odds};
pub use self::scores::{Frontal, StudyScores};
use crate::findings::{FindingId, Findings, Occurrence, Scheme, State};
use crate::graphs::Observation;

/// Two findings are readings of one shadow if this much of their evidence lies in the same places.
const SAME_SHADOW_OVERLAP: f32 = 0.5;
/// Or if its peaks are this near, as a share of the image's side.
const SAME_SHADOW_DISTANCE: f32 = 0.2;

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment {
    pub findings: Findings,
    pub probabilities: BTreeMap<FindingId, f32>,
    pub abnormal_probability: Option<f32>,
    /// For each finding in question, the position of the image that shows it most strongly.
    pub shown_by: BTreeMap<FindingId, usize>,
    /// The whole chest was seen, nothing is asked, and nothing but incidental findings asserted.
    pub likely_normal: bool,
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

    /// A finding of the scheme that the classifier lacks is not assessed. Nor is one that it does
    /// not see, but that could lie in a part of the chest that was cut off.
    pub fn assess(&self, scheme: &Scheme, scores: &StudyScores) -> Assessment {
        let score = |observation| scores.score(observation, self.lateral_weight);
        let (flaws, ratio) = (scores.quality(), scores.ratio().map(|(_, lines)| lines));
        let mut found = Assessment {
            findings: scheme.ids().map(|id| (id, State::NotAssessed)).collect(),
            abnormal_probability: self.abnormal.map(|it| it.apply(score(self.any_finding()))),
            ..Assessment::default()
        };
        for (observation, &rule) in self.observations() {
            let (id, probability) = (rule.finding, rule.calibration.apply(score(observation)));
            found.probabilities.insert(id, probability);
            let Some(kind) = scheme.kind(&id) else { continue };
            let state = match rule.state(probability) {
                State::Present if kind.asked_only => State::Undecided,
                state => state,
            };
            let alone = rule.state_of_score(scores.strongest(observation).score(observation));
            // A lateral view can weaken what a frontal shows, but not make it vanish.
            let stays = alone == State::Present || kind.urgent && alone == State::Undecided;
            match state {
                State::Present => found.findings.set(id, state),
                State::Undecided if kind.asked_only => found.findings.set(id, state),
                _ if stays && rule.asks() => found.findings.set(id, State::Undecided),
                _ if stays => found.findings.set(id, State::Omitted),
                State::Absent | State::Omitted if flaws.iter().any(|flaw| flaw.hides(kind)) => {}
                State::Absent if ratio.is_some_and(|it| it.contradicts(kind, state)) => {
                    found.findings.set(id, State::Omitted)
                }
                state => found.findings.set(id, state),
            }
        }
        if self.joins_questions {
            self.join_questions(scheme, scores, &mut found);
        }
        found.findings.reopen_wider(scheme);
        for (observation, &rule) in self.observations() {
            let state = found.findings.state(rule.finding);
            if state.is_in_question() {
                let modifiers = described(scheme, scores, observation, rule, state);
                found.findings.set(rule.finding, Occurrence::new(state, modifiers));
            }
        }

        let in_question = self
            .observations()
            .filter(|(_, rule)| found.findings.state(rule.finding).is_in_question());
        found.shown_by = in_question
            .map(|(observation, rule)| (rule.finding, scores.strongest(observation).image))
            .collect();
        let is_incidental = |id: &FindingId| scheme.kind(id).is_some_and(|kind| kind.incidental);
        found.likely_normal = scores.is_whole
            && !flaws.iter().any(|flaw| flaw.limits_view())
            && found.shown_by.keys().all(is_incidental)
            && found.abnormal_probability.is_some_and(|it| it < self.likely_normal_below);
        found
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

    /// One shadow is one question. Of the kinds of a wider finding that point at the same place,
    /// an urgent one is asked, or else the likeliest. But one that is likelier true than not is
    /// always asked, or a no to the other would lose it. The wider finding yields to its kinds.
    fn join_questions(&self, scheme: &Scheme, scores: &StudyScores, found: &mut Assessment) {
        let Assessment { findings, probabilities, .. } = found;
        let kinds =
            scheme.parts().filter_map(|(id, wider)| Some((id, wider, self.observation_of(id)?)));
        let mut kinds: Vec<_> = kinds.collect();
        let is_urgent = |id: FindingId| scheme.kind(&id).is_some_and(|kind| kind.urgent);
        kinds.sort_by_key(|&(id, ..)| Reverse((is_urgent(id), probabilities[&id].to_bits())));

        // A finding yields to another only if no other frontal view has raised it.
        let is_only_beside = |own: Observation, other: Observation| {
            let (rule, image) = (self.rules[own.row()], scores.strongest(other).image);
            let mut elsewhere = scores.frontals().iter().filter(|frontal| frontal.image != image);
            !elsewhere.any(|frontal| rule.state_of_score(frontal.score(own)).is_in_question())
        };
        let is_one_shadow = |own: Observation, other: Observation| {
            let frontal = scores.strongest(other);
            let (first, second) = (frontal.heat(own), frontal.heat(other));
            let ((x, y), (other_x, other_y)) = (first.peak(), second.peak());
            let is_near = (x - other_x).hypot(y - other_y) <= SAME_SHADOW_DISTANCE;
            is_only_beside(own, other) && (is_near || first.overlap(second) >= SAME_SHADOW_OVERLAP)
        };
        for (rank, &(id, wider, observation)) in kinds.iter().enumerate() {
            let is_asked_as = |&(other, its_wider, its_observation): &(_, _, _)| {
                its_wider == wider
                    && findings.state(other) == State::Undecided
                    && is_one_shadow(observation, its_observation)
            };
            let may_yield =
                probabilities[&id] < 0.5 && scheme.kind(&id).is_some_and(|it| !it.own_question);
            if findings.state(id) == State::Undecided
                && may_yield
                && kinds[..rank].iter().any(is_asked_as)
            {
                findings.set(id, State::Omitted);
            }
        }
        for (id, wider, observation) in kinds {
            let Some(its) = self.observation_of(wider) else { continue };
            let yields = match (findings.state(id), findings.state(wider)) {
                (State::Present, State::Present)
                | (State::Present | State::Undecided, State::Undecided | State::Absent) => {
                    is_only_beside(its, observation)
                }
                (State::Omitted, State::Absent) => self.rules[observation.row()].rules_out(),
                _ => false,
            };
            if yields {
                findings.set(wider, State::Omitted);
            }
        }
    }
}
