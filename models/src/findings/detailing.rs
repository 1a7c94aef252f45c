//! Giving an occurrence a modifier, or taking one away, so that it stays valid.

use super::{FindingId, Modifier, ModifierGroup, Occurrence, Scheme, State};

impl Scheme {
    /// Each word takes the place of any that it cannot stand beside. That raises the occurrence,
    /// unless it has resolved.
    pub fn with_words(&self, id: FindingId, old: &Occurrence, words: &[Modifier]) -> Occurrence {
        let companions = words.iter().filter_map(|&word| self.companion(id, word));
        let sized = Occurrence::new(State::Present, words.iter().copied());
        // A nodule that is measured again may be a mass.
        let by_size = self.groups_of(id).filter(|group| group.among(&old.modifiers).is_some());
        let by_size = by_size.filter_map(|group| group.by_size.and(group.implied_by(&sized)));
        let all = words.iter().copied().chain(companions).chain(by_size);
        let all: Vec<_> = all.chain(old.modifiers.iter().copied()).collect();
        let mut modifiers: Vec<_> = self.groups_of(id).filter_map(|it| it.among(&all)).collect();

        let locates = |word: &Modifier| {
            *word == Modifier::RESOLVED
                || self.group_holding(id, *word).is_some_and(|it| it.locates)
        };
        let is_resolved = words.iter().any(|word| *word == Modifier::RESOLVED)
            || old.is_resolved() && !words.is_empty() && words.iter().all(locates);
        let state = match old.state {
            _ if is_resolved => State::Absent,
            State::Uncertain => State::Uncertain,
            _ => State::Present,
        };
        modifiers.retain(|word| is_resolved || *word != Modifier::RESOLVED);
        // Words for a finding that is there do not suit one that is not.
        let sentence = old.sentence.clone().filter(|_| state.is_raised() == old.state.is_raised());
        self.pruned(id, Occurrence { state, modifiers, sentence })
    }

    /// With the word goes all that depends on it.
    pub fn without_word(&self, id: FindingId, old: &Occurrence, word: Modifier) -> Occurrence {
        let stays = |&other: &Modifier| other != word && self.companion(id, other) != Some(word);
        let modifiers = old.modifiers.iter().copied().filter(stays).collect();
        self.pruned(id, Occurrence { modifiers, ..old.clone() })
    }

    /// Whether two occurrences agree in each of the chosen groups of which both have a modifier.
    pub fn agree(
        &self,
        id: FindingId,
        pair: [&Occurrence; 2],
        is_chosen: impl Fn(&ModifierGroup) -> bool,
    ) -> bool {
        let [first, second] = pair.map(|one| self.completed(id, one).modifiers);
        let groups = self.groups_of(id).filter(|group| is_chosen(group));
        groups.filter_map(|it| it.among(&first).zip(it.among(&second))).all(|(a, b)| a == b)
    }

    /// The word that has to stand beside this one: the lingula is on the left.
    fn companion(&self, id: FindingId, word: Modifier) -> Option<Modifier> {
        let group = self.group_holding(id, word)?;
        group.implies.get(&word).copied().or(group.needs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Edit;

    #[test]
    fn a_word_displaces_only_what_it_cannot_stand_beside() {
        let scheme = Scheme::standard();
        for (old, word, expected) in [
            ("consolidation=present:right:mild", "lingula", "present:left:mild:lingula"),
            ("consolidation=uncertain:left:lingula", "right", "uncertain:right"),
            ("lung_lesion=present:12mm:nodule:{A spot.}", "45mm", "present:45mm:mass:{A spot.}"),
            ("pneumothorax=undecided:right", "mild", "present:right:mild"),
            ("pneumothorax=absent:{None now.}", "left", "present:left"),
            ("pleural_effusion=present:left:mild", "resolved", "absent:left:resolved"),
            ("pleural_effusion=absent:left:resolved", "right", "absent:right:resolved"),
            ("pleural_effusion=absent:left:resolved", "mild", "present:left:mild"),
            ("support_devices=present:above_carina:40mm", "stomach", "present:stomach"),
        ] {
            let Edit { id, finding } = Edit::parse(&scheme, old).unwrap();
            let new = scheme.with_words(id, &finding.occurrences()[0], &[Modifier::of(word)]);
            assert_eq!(new.to_string(), expected, "{old} {word}");
        }
    }
}
