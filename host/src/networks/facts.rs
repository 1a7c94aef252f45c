//! Findings as TS-MRGen sees them: a set of labels, each a state, a side or a severity of one finding.

use std::collections::BTreeSet;

use plainfilm_models::findings::{Finding, FindingId, Findings, Scheme, Severity, Side, State};
use rand::Rng;
use rand::seq::IndexedRandom;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    State(State),
    Side(Side),
    Severity(Severity),
}

/// A finding, and something said of it.
pub type FindingFact = (FindingId, Fact);
pub type FactSet = BTreeSet<FindingFact>;

pub fn all(scheme: &Scheme) -> Vec<FindingFact> {
    let mut labels = Vec::new();
    for id in scheme.ids() {
        let states = State::ALL.iter().copied().filter(|state| state.is_stated()).map(Fact::State);
        let sides = Side::ALL.iter().copied().filter(|_| scheme.is_sided(id)).map(Fact::Side);
        let grades =
            Severity::ALL.iter().copied().filter(|_| scheme.is_graded(id)).map(Fact::Severity);
        labels.extend(states.chain(sides).chain(grades).map(|fact| (id, fact)));
    }
    labels
}

pub fn of(findings: &Findings) -> FactSet {
    let facts = |(id, finding): (FindingId, &Finding)| {
        let (state, side, severity) = (finding.state(), finding.side(), finding.severity());
        let facts = [Some(Fact::State(state)), side.map(Fact::Side), severity.map(Fact::Severity)];
        facts.into_iter().flatten().map(move |fact| (id, fact))
    };
    findings.stated().flat_map(facts).collect()
}

/// The Clinical Reconstruction Score, when `found` is the reconstructor's.
pub fn f1(given: &FactSet, found: &FactSet) -> f64 {
    match given.len() + found.len() {
        0 => 1.0,
        total => 2.0 * given.intersection(found).count() as f64 / total as f64,
    }
}

/// RL-DA: one more label, drawn uniformly from those that contradict none (a finding has one
/// state, side and severity) and that supplement only what is there (a modifier needs its finding).
pub fn augmented(scheme: &Scheme, findings: &Findings, rng: &mut impl Rng) -> Findings {
    let added = |(id, fact): FindingFact| {
        let given = &findings[id];
        let (mut own_state, mut own_side, mut own_grade) =
            (given.state(), given.side(), given.severity());
        let fits = match fact {
            Fact::State(state) => !std::mem::replace(&mut own_state, state).is_stated(),
            Fact::Side(side) => own_state.is_raised() && own_side.replace(side).is_none(),
            Fact::Severity(grade) => own_state.is_raised() && own_grade.replace(grade).is_none(),
        };
        fits.then(|| (id, Finding::with(own_state, own_side, own_grade)))
    };
    let candidates: Vec<_> = all(scheme).into_iter().filter_map(added).collect();
    let mut findings = findings.clone();
    if let Some((id, finding)) = candidates.choose(rng) {
        findings.set(*id, finding.clone());
    }
    findings
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::Edits;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn typed(line: &str) -> Findings {
        let scheme = Scheme::standard();
        Edits::parse_list(&scheme, line).unwrap().applied_to(&scheme, &Findings::default())
    }

    #[test]
    fn the_score_counts_states_and_modifiers() {
        let score = |a, b| f1(&of(&typed(a)), &of(&typed(b)));
        assert_eq!(score("", ""), 1.0);
        assert_eq!(score("edema=present", "edema=absent"), 0.0);
        assert_eq!(score("edema=present:left", "edema=present:right"), 0.5);
    }

    #[test]
    fn augmenting_adds_every_label_that_the_two_rules_allow_and_no_other() {
        let scheme = Scheme::standard();
        let given = typed("edema=present:left fracture=absent");
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut added = FactSet::new();
        for _ in 0..2000 {
            let labels = of(&augmented(&scheme, &given, &mut rng));
            assert!(labels.is_superset(&of(&given)) && labels.len() == 4);
            added.extend(labels.difference(&of(&given)));
        }
        let [edema, fracture] = ["edema", "fracture"].map(FindingId::of);
        let allowed = |&(id, fact): &FindingFact| match fact {
            Fact::State(_) => id != edema && id != fracture,
            Fact::Side(_) => false,
            Fact::Severity(_) => id == edema,
        };
        assert_eq!(added, all(&scheme).into_iter().filter(allowed).collect());
    }
}
