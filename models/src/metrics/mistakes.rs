//! A report's clinical mistakes: findings that it invents, misses or puts in the wrong place.

use std::collections::BTreeSet;

use crate::findings::{FindingId, Findings, Modifier, Scheme, Side, State};

use super::tally::Tally;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mistakes {
    /// Of the present findings.
    pub findings: Tally,
    /// Those in both reports, which give them different sides or different places.
    pub misplaced: usize,
    /// Of the present findings, and of each side and place that is given to one.
    pub located: Tally,
}

/// Each word with the name of its group, such as "side" or "place". Bilateral is left and right.
fn locations<'a>(
    scheme: &'a Scheme,
    findings: &Findings,
    id: FindingId,
) -> BTreeSet<(&'a str, Modifier)> {
    let present = findings[id].occurrences().iter().filter(|one| one.state == State::Present);
    let words =
        present.flat_map(|one| &one.modifiers).flat_map(|&word| match Side::from_word(&word) {
            Some(Side::Bilateral) => vec![Side::Left.into(), Side::Right.into()],
            _ => vec![word],
        });
    let named = |word| {
        Some((&*scheme.groups_of(id).find(|group| group.locates && group.holds(word))?.name, word))
    };
    words.filter_map(named).collect()
}

impl Mistakes {
    pub fn of(scheme: &Scheme, written: &Findings, reference: &Findings) -> Self {
        let mut own = Self::default();
        for id in scheme.ids() {
            let [is_said, is_true] = [written, reference].map(|it| it.state(id) == State::Present);
            let [said, expected] = [written, reference].map(|it| locations(scheme, it, id));
            own.findings.add(is_true, is_said);
            own.located.add(is_true, is_said);
            said.union(&expected)
                .for_each(|it| own.located.add(expected.contains(it), said.contains(it)));
            // A place that only one of the two gives is vaguer, and not wrong.
            let is_contradicted =
                |(group, _): &(&str, _)| expected.iter().any(|(its, _)| its == group);
            own.misplaced += usize::from(said.difference(&expected).any(is_contradicted));
        }
        own
    }

    pub fn add(&mut self, other: Self) {
        self.findings = Tally::total([self.findings, other.findings]);
        self.located = Tally::total([self.located, other.located]);
        self.misplaced += other.misplaced;
    }
}

#[cfg(test)]
mod tests {
    use crate::findings::Edits;

    use super::*;

    #[test]
    fn a_wrong_side_or_place_is_a_mistake_and_a_missing_one_only_lowers_the_f1() {
        let scheme = Scheme::standard();
        let typed = |line| {
            Edits::parse_list(&scheme, line).unwrap().applied_to(&scheme, &Findings::default())
        };
        let reference = typed("atelectasis=present:left:lower edema=absent");
        for (written, invented, missed, misplaced, f1) in [
            ("atelectasis=present:left:lower:mild", 0, 0, 0, 1.0),
            ("atelectasis=present", 0, 0, 0, 0.5),
            ("atelectasis=present:right:upper", 0, 0, 1, 1.0 / 3.0),
            ("atelectasis=present:bilateral:lower", 0, 0, 1, 6.0 / 7.0),
            ("edema=present", 1, 1, 0, 0.0),
        ] {
            let found = Mistakes::of(&scheme, &typed(written), &reference);
            let counts = (found.findings.invented, found.findings.missed, found.misplaced);
            assert_eq!(
                (counts, found.located.f1()),
                ((invented, missed, misplaced), Some(f1)),
                "{written}"
            );
        }
    }
}
