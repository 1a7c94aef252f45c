//! The modifiers that the model gives a finding.

use super::{Frontal, Rule, StudyScores};
use crate::findings::{Modifier, Occurrence, Scheme, State};
use crate::graphs::Observation;

/// Of a finding that is present or undecided: those on which all the frontal views that show it
/// agree. A question says only where to look.
pub fn described(
    scheme: &Scheme,
    scores: &StudyScores,
    observation: Observation,
    rule: Rule,
    state: State,
) -> Vec<Modifier> {
    let is_graded = rule.proposes_severity && state == State::Present;
    let modifiers_in = |frontal: &Frontal| {
        [
            frontal.tube(&rule).map(|tube| Modifier::of(tube.word())),
            frontal.side(observation, &rule).filter(|_| rule.proposes_side).map(Modifier::from),
            frontal.severity(observation).filter(|_| is_graded).map(Modifier::from),
            frontal
                .zone(observation)
                .filter(|_| rule.proposes_zone)
                .map(|zone| Modifier::of(zone.word())),
        ]
    };
    let mut agreed =
        Vec::from_iter(modifiers_in(scores.strongest(observation)).into_iter().flatten());
    for frontal in scores.frontals() {
        if [State::Present, state].contains(&rule.state_of_score(frontal.score(observation))) {
            let own = modifiers_in(frontal);
            agreed.retain(|&modifier| own.contains(&Some(modifier)));
        }
    }
    scheme.pruned(rule.finding, Occurrence::new(state, agreed)).modifiers
}
