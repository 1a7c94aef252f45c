//! Which modifiers the classifier may propose: those that validation shows it gets right.

use plainfilm_models::anatomy::{Point, Zone};
use plainfilm_models::findings::{FindingId, Modifier, Scheme, Severity, Side};
use plainfilm_models::graphs::Observation;
use plainfilm_models::reading::{Decisions, Frontal, Rule};

use crate::metrics::scoring::Scored;
use crate::metrics::statistics::share_at_least;

/// A modifier is proposed when the 95% interval of its precision lies above this.
const MIN_PRECISION: f64 = 0.7;
/// A finding that relies on the other findings' skill needs so many proposals of its own.
const MIN_OWN_PROPOSALS: usize = 4;

/// How a modifier's proposals fared on the studies that have the truth.
#[derive(Clone, Copy, Default)]
struct Proposals {
    made: usize,
    right: usize,
    /// The share of the commonest answer, which it takes no skill to give.
    commonest: f64,
}

/// A proposal, if one was made, and the truth.
type Pair<T> = (Option<T>, T);

impl Proposals {
    fn of<T: Copy + PartialEq>(pairs: &[Pair<T>], answers: &[T]) -> Self {
        let count = |answer: &T| pairs.iter().filter(|(_, truth)| truth == answer).count();
        Self {
            made: pairs.iter().filter(|(proposal, _)| proposal.is_some()).count(),
            right: pairs.iter().filter(|&&(proposal, truth)| proposal == Some(truth)).count(),
            commonest: answers.iter().map(count).max().unwrap_or(0) as f64
                / pairs.len().max(1) as f64,
        }
    }

    fn shows_skill(self) -> bool {
        share_at_least(self.right, self.made) > self.commonest.max(MIN_PRECISION)
    }

    /// Every finding's side is read from its evidence in the same way, and few have enough cases
    /// to show skill alone. So skill over `all` of them counts for one whose own cases agree.
    fn shows_skill_with(self, all: Self) -> bool {
        let agrees =
            self.made >= MIN_OWN_PROPOSALS && self.right as f64 >= MIN_PRECISION * self.made as f64;
        self.shows_skill() || agrees && all.shows_skill()
    }
}

/// The rules, each with the modifiers that it may propose.
pub fn with_modifiers(decisions: &Decisions, scheme: &Scheme, studies: &[&Scored]) -> Vec<Rule> {
    let sides_of = |(observation, rule): (Observation, &Rule)| {
        let side = |frontal: &Frontal| frontal.side(observation);
        let sided = if scheme.is_sided(rule.finding) { studies } else { &[] };
        pairs(sided, observation, rule, side, |it| it.study.side_of(rule.finding))
    };
    let sides = Vec::from_iter(decisions.observations().map(sides_of));
    let all_sides = Proposals::of(&sides.concat(), Side::ALL);
    let rule = |((observation, rule), sides): ((Observation, &Rule), &Vec<_>)| {
        let id = rule.finding;
        let severity = |frontal: &Frontal| frontal.severity(observation);
        let severities =
            pairs(studies, observation, rule, severity, |it| it.study.labels[id].severity);
        let zone = |frontal: &Frontal| frontal.zone(observation);
        let zones = pairs(studies, observation, rule, zone, |it| boxed_zone(it, id));
        let takes_zones = Zone::ALL.iter().all(|zone| scheme.takes(id, Modifier::of(zone.word())));
        Rule {
            proposes_side: Proposals::of(sides, Side::ALL).shows_skill_with(all_sides),
            proposes_severity: scheme.is_graded(id)
                && Proposals::of(&severities, Severity::ALL).shows_skill(),
            proposes_zone: takes_zones && Proposals::of(&zones, &Zone::ALL).shows_skill(),
            ..*rule
        }
    };
    decisions.observations().zip(&sides).map(rule).collect()
}

/// Of the studies in which the model sees the finding, since it describes no other.
fn pairs<T>(
    studies: &[&Scored],
    observation: Observation,
    rule: &Rule,
    proposal: impl Fn(&Frontal) -> Option<T>,
    truth: impl Fn(&Scored) -> Option<T>,
) -> Vec<Pair<T>> {
    let pair = |scored: &&Scored| {
        let (frontal, truth) = (scored.scores.strongest(observation), truth(scored)?);
        let is_seen = rule.state_of_score(frontal.score(observation)).is_in_question();
        is_seen.then(|| (proposal(frontal), truth))
    };
    studies.iter().filter_map(pair).collect()
}

/// That of the centre of the finding's first box.
fn boxed_zone(scored: &Scored, id: FindingId) -> Option<Zone> {
    let region = scored.study.boxes_of(id).next()?;
    let centre =
        Point { x: region.left.midpoint(region.right), y: region.top.midpoint(region.bottom) };
    Some(scored.scores.frontals()[0].view.place(centre).zone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_finding_shares_the_skill_of_the_others_only_if_its_own_cases_agree() {
        let made = |right, made| Proposals { made, right, commonest: 0.5 };
        let (skilled, unskilled) = (made(88, 100), made(72, 100));
        assert!(!made(5, 5).shows_skill() && made(5, 5).shows_skill_with(skilled));
        assert!(!made(5, 5).shows_skill_with(unskilled));
        assert!(!made(3, 5).shows_skill_with(skilled));
        assert!(!made(3, 3).shows_skill_with(skilled));
        assert!(made(40, 42).shows_skill_with(unskilled));
    }

    #[test]
    fn always_giving_the_commonest_answer_is_no_skill() {
        let pairs = [[(Some(Zone::Lower), Zone::Lower); 95].as_slice(), &[(None, Zone::Upper)]];
        assert!(!Proposals::of(&pairs.concat(), &Zone::ALL).shows_skill());
    }
}
