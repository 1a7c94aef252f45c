//! Findings as TS-MRGen sees them: a set of labels, each a finding's state or one of its modifiers.

use std::collections::BTreeSet;

use plainfilm_models::findings::{
    FindingId, Findings, Modifier, Occurrence, Scheme, Severity, Side, State,
};
use plainfilm_models::text::Topic;
use rand::Rng;
use rand::seq::IndexedRandom;

/// The size that RL-DA adds. The decoder never sees the number.
const ANY_SIZE: u16 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    State(FindingId, State),
    Side(FindingId, Side),
    Severity(FindingId, Severity),
    /// Any other modifier. A topic has one finding, and a label for each pair would be too rare to learn.
    Detail(Modifier),
}

pub type FactSet = BTreeSet<Fact>;

impl Fact {
    fn of(id: FindingId, modifier: Modifier) -> Self {
        let side = Side::from_word(&modifier).map(|side| Self::Side(id, side));
        let severity = Severity::from_word(&modifier).map(|grade| Self::Severity(id, grade));
        let size = modifier.millimetres().map(|_| Modifier::size(ANY_SIZE));
        side.or(severity).unwrap_or(Self::Detail(size.unwrap_or(modifier)))
    }
}

fn modifiers(scheme: &Scheme, id: FindingId) -> impl Iterator<Item = Modifier> {
    scheme.groups_of(id).filter(|group| !group.advice).flat_map(|group| {
        group.words.iter().copied().chain(group.millimetres.then(|| Modifier::size(ANY_SIZE)))
    })
}

pub fn all(scheme: &Scheme) -> Vec<Fact> {
    let mut facts = Vec::new();
    for id in scheme.ids() {
        let states = State::ALL.iter().filter(|state| state.is_stated());
        let states = states.map(|&state| Fact::State(id, state));
        for fact in states.chain(modifiers(scheme, id).map(|modifier| Fact::of(id, modifier))) {
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }
    facts
}

pub fn of(findings: &Findings) -> FactSet {
    let mut facts = FactSet::new();
    for (id, finding) in findings.stated() {
        let modifiers = finding.leading().flat_map(|occurrence| &occurrence.modifiers);
        facts.extend(modifiers.map(|&modifier| Fact::of(id, modifier)));
        facts.insert(Fact::State(id, finding.state()));
    }
    facts
}

/// The Clinical Reconstruction Score, when `found` is the reconstructor's.
pub fn f1(given: &FactSet, found: &FactSet) -> f64 {
    match given.len() + found.len() {
        0 => 1.0,
        total => 2.0 * given.intersection(found).count() as f64 / total as f64,
    }
}

/// Without the modifiers.
pub fn states(mut facts: FactSet) -> FactSet {
    facts.retain(|fact| matches!(fact, Fact::State(..)));
    facts
}

/// RL-DA (section 3.5): the topic with one more of the corpus's `labels`. It is drawn uniformly,
/// however rare it is, from those that contradict none and that supplement only what is there.
pub fn augmented(scheme: &Scheme, labels: &FactSet, topic: &Topic, rng: &mut impl Rng) -> Topic {
    let (given, mut additions) = (topic.findings(), Vec::new());
    let is_contradicted = |id: FindingId, state: State| {
        let state_of = |other| if other == id { state } else { given.state(other) };
        let mut pairs = scheme.parts().filter(|&(part, whole)| id == part || id == whole);
        given.state(id) != State::Omitted
            || pairs
                .any(|(part, whole)| state_of(part).is_raised() && state_of(whole) == State::Absent)
    };
    for label in labels {
        if let &Fact::State(id, state) = label
            && !is_contradicted(id, state)
        {
            additions.push((topic.statements.len(), id, Occurrence::new(state, [])));
        }
    }
    let raised = topic.statements.iter().enumerate().filter(|(_, it)| it.1.state.is_raised());
    for (place, (id, occurrence)) in raised {
        let with = |modifier| {
            let mut richer = occurrence.clone();
            let is_open = scheme.group_holding(*id, modifier)?.among(&richer.modifiers).is_none();
            richer.modifiers.push(modifier);
            let fits = is_open && scheme.conflict(*id, &richer).is_none();
            fits.then(|| (place, *id, scheme.completed(*id, &richer)))
        };
        let known = modifiers(scheme, *id).filter(|&word| labels.contains(&Fact::of(*id, word)));
        additions.extend(known.filter_map(with));
    }
    let mut longer = topic.clone();
    if let Some((place, id, occurrence)) = additions.choose(rng).cloned() {
        let replaced = place..topic.statements.len().min(place + 1);
        longer.statements.splice(replaced, [(id, occurrence)]);
    }
    longer
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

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
        assert_eq!(score("cavity=present:9mm", "cavity=present:upper"), 0.5);
    }

    #[test]
    fn augmenting_adds_each_label_that_the_two_rules_allow_equally_often() {
        let (scheme, mut rng) = (Scheme::standard(), ChaCha8Rng::seed_from_u64(1));
        let allowed = ["fracture=present", "edema=absent", "cardiomegaly=present:mild"];
        let barred = ["cardiomegaly=absent", "fracture=present:left", "consolidation=present"];
        let labels = allowed.iter().chain(&barred).flat_map(|line| of(&typed(line))).collect();
        let given = typed("cardiomegaly=present lung_opacity=absent");
        let statements = given.iter().map(|(id, it)| (id, it.occurrences()[0].clone())).collect();
        let (topic, mut counts) = (Topic { statements, may_sweep: false }, BTreeMap::new());
        for _ in 0..900 {
            *counts
                .entry(of(&augmented(&scheme, &labels, &topic, &mut rng).findings()))
                .or_insert(0) += 1;
        }
        assert_eq!(counts.len(), allowed.len(), "{counts:?}");
        for line in allowed {
            let count = counts[&(&of(&given) | &of(&typed(line)))];
            assert!((250..350).contains(&count), "{line}: {count}");
        }
    }
}
