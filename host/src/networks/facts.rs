//! Findings as TS-MRGen sees them: a set of labels, each a finding's state or one of its modifiers.

use std::collections::BTreeSet;

use plainfilm_models::findings::{FindingId, Findings, Modifier, Scheme, Severity, Side, State};
use plainfilm_models::text::{Language, Topic};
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

/// RL-DA: one more label, drawn uniformly from those that contradict none and that supplement only
/// what is there. That is a further modifier for an occurrence, or a further denial beside others.
pub fn augmented(language: &Language, topic: &Topic, rng: &mut impl Rng) -> Topic {
    let (scheme, (id, occurrence)) = (language.scheme(), &topic.statements[0]);
    let candidates: Vec<Topic> = if topic.is_denial() {
        let denied = || topic.statements.iter().map(|&(id, _)| id);
        let mut others = language.denied_with(*id);
        others
            .retain(|other| denied().len() < Topic::MAX_DENIALS && denied().all(|id| id != *other));
        let with = |other| {
            let ids = scheme.ids().filter(|&id| id == other || denied().any(|own| own == id));
            Topic::denying(ids, topic.may_sweep)
        };
        others.into_iter().map(with).collect()
    } else {
        let with = |modifier| {
            let mut richer = occurrence.clone();
            let is_open = scheme.group_holding(*id, modifier)?.among(&richer.modifiers).is_none();
            richer.modifiers.push(modifier);
            let fits = is_open && scheme.conflict(*id, &richer).is_none();
            fits.then(|| Topic::of(*id, scheme.completed(*id, &richer)))
        };
        modifiers(scheme, *id).filter_map(with).collect()
    };
    candidates.choose(rng).unwrap_or(topic).clone()
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::Edits;
    use plainfilm_models::text::STANDARD_LANGUAGE;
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
    fn augmenting_adds_every_label_that_the_two_rules_allow_and_no_other() {
        let language = Language::parse(STANDARD_LANGUAGE, &Scheme::standard()).unwrap();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut reached = |line: &str| {
            let findings = typed(line);
            let (id, finding) = findings.iter().next().unwrap();
            let topic = Topic::of(id, finding.occurrences()[0].clone());
            let draws = (0..200).map(|_| of(&augmented(&language, &topic, &mut rng).findings()));
            draws.collect::<BTreeSet<_>>()
        };
        let sets = |lines: &[String]| lines.iter().map(|line| of(&typed(line))).collect();
        let changes = ["new", "unchanged", "improved", "worse"];
        assert_eq!(
            reached("cardiomegaly=present:mild"),
            sets(&changes.map(|change| format!("cardiomegaly=present:mild:{change}")))
        );
        let others = ["consolidation", "pleural_effusion"];
        assert_eq!(
            reached("pneumothorax=absent"),
            sets(&others.map(|other| format!("pneumothorax=absent {other}=absent")))
        );
    }
}
