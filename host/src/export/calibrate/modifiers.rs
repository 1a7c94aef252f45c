//! Which modifiers the classifier may propose: those that validation shows it gets right.

use plainfilm_models::anatomy::{Point, Zone};
use plainfilm_models::findings::{FindingId, Modifier, Scheme, Severity, Side};
use plainfilm_models::graphs::Observation;
use plainfilm_models::reading::Rule;

use crate::metrics::scoring::Scored;
use crate::metrics::statistics::share_at_least;

/// A modifier is proposed when the 95% interval of its precision lies above this.
const MIN_PRECISION: f64 = 0.7;

pub fn with_modifiers(
    rule: Rule,
    scheme: &Scheme,
    observation: Observation,
    studies: &[&Scored],
) -> Rule {
    let id = rule.finding;
    let sides = studies.iter().filter_map(|scored| {
        let side = scored.study.labels[id].side.or_else(|| boxed_side(scored, id))?;
        Some((scored.scores.strongest(observation).side(observation), side))
    });
    let severities = studies.iter().filter_map(|scored| {
        Some((
            scored.scores.strongest(observation).severity(observation),
            scored.study.labels[id].severity?,
        ))
    });
    let zones = studies.iter().filter_map(|scored| {
        Some((scored.scores.strongest(observation).zone(observation), boxed_zone(scored, id)?))
    });
    let takes_zones = Zone::ALL.iter().all(|zone| scheme.takes(id, Modifier::of(zone.word())));
    Rule {
        proposes_side: scheme.is_sided(id) && is_skilled(&Vec::from_iter(sides), Side::ALL),
        proposes_severity: scheme.is_graded(id)
            && is_skilled(&Vec::from_iter(severities), Severity::ALL),
        proposes_zone: takes_zones && is_skilled(&Vec::from_iter(zones), &Zone::ALL),
        ..rule
    }
}

/// Of pairs of a proposal, if one was made, and the truth. The proposals must be precise, and more
/// so than always giving the commonest answer, which takes no skill.
fn is_skilled<T: Copy + PartialEq>(pairs: &[(Option<T>, T)], answers: &[T]) -> bool {
    let count = |answer: &T| pairs.iter().filter(|(_, truth)| truth == answer).count();
    let commonest = answers.iter().map(count).max().unwrap_or(0) as f64 / pairs.len().max(1) as f64;
    let made = pairs.iter().filter(|(proposal, _)| proposal.is_some()).count();
    let right = pairs.iter().filter(|&&(proposal, truth)| proposal == Some(truth)).count();
    share_at_least(right, made) > commonest.max(MIN_PRECISION)
}

fn boxed_side(scored: &Scored, id: FindingId) -> Option<Side> {
    let sides =
        scored.study.boxes_of(id).map(|region| match (region.left < 0.4, region.right > 0.6) {
            (true, false) => Side::Right,
            (false, true) => Side::Left,
            _ => Side::Bilateral,
        });
    sides.reduce(Side::and)
}

/// That of the centre of the finding's first box.
fn boxed_zone(scored: &Scored, id: FindingId) -> Option<Zone> {
    let region = scored.study.boxes_of(id).next()?;
    let centre =
        Point { x: region.left.midpoint(region.right), y: region.top.midpoint(region.bottom) };
    Some(scored.scores.frontals()[0].view.place(centre).zone)
}
