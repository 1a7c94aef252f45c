//! Giving an occurrence a modifier, or taking one away, so that it stays valid.

use super::{FindingId, Modifier, ModifierGroup, Occurrence, Scheme, State};

impl Scheme {
    /// Each word takes the place of any that it cannot stand beside. That raises the occurrence,
    /// unless it has resolved.
    pub fn with_words(&self, id: FindingId, old: &Occurrence, words: &[Modifier]) -> Occurrence {
        let known = [words, &old.modifiers].concat();
        let companions = words.iter().filter_map(|&word| self.companion(id, word, &known));
        let sized = Occurrence::new(State::Present, words.iter().copied());
        // A nodule that is measured again may be a mass.
        let by_size = self.groups_of(id).filter(|group| group.among(&old.modifiers).is_some());
        let by_size = by_size.filter_map(|group| group.by_size.and(group.implied_by(&sized)));
        let all = words.iter().copied().chain(companions).chain(by_size);
        let outdated = self.outdated_by(id, old, words);
        let kept = old.modifiers.iter().copied().filter(|word| !outdated.contains(word));
        let all: Vec<_> = all.chain(kept).collect();
        let mut modifiers: Vec<_> = self.groups_of(id).filter_map(|it| it.among(&all)).collect();

        let locates = |word: &Modifier| {
            *word == Modifier::RESOLVED
                || self.group_holding(id, *word).is_some_and(|it| it.locates)
        };
        let is_resolved = words.iter().any(|word| *word == Modifier::RESOLVED)
            || old.is_resolved() && !words.is_empty() && words.iter().all(locates);
        let own_state = |word: &Modifier| self.group_holding(id, *word)?.states.get(word).copied();
        let state = match words.iter().find_map(own_state).unwrap_or(old.state) {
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
        let stays = |&other: &Modifier| {
            other != word && self.companion(id, other, &old.modifiers) != Some(word)
        };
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
    fn companion(&self, id: FindingId, word: Modifier, known: &[Modifier]) -> Option<Modifier> {
        let group = self.group_holding(id, word)?;
        let needed = known.iter().copied().find(|&own| group.needed().any(|it| it == own));
        group.implies.get(&word).copied().or(needed).or(group.needed().next())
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
            ("support_devices=present:right", "endotracheal_tube", "present:endotracheal_tube"),
            (
                "support_devices=present:picc:right_atrium:withdraw:by_3cm",
                "svc",
                "present:picc:svc",
            ),
            ("support_devices=present:picc:withdraw", "svc", "present:picc:svc:withdraw"),
            (
                "support_devices=present:above_carina:10mm:withdraw",
                "40mm",
                "present:above_carina:40mm",
            ),
            ("support_devices=present:port", "jugular", "present:port:jugular"),
            ("fracture=present:clavicle", "rib_5", "present:rib:rib_5"),
            ("fracture=present:rib:rib_3:to_rib_5", "rib_6", "present:rib:rib_6"),
            ("tuberculosis=present:in_keeping_with", "suspicious_for", "uncertain:suspicious_for"),
            ("pneumothorax=present:mild:trace", "severe", "present:severe"),
        ] {
            let Edit { id, finding } = Edit::parse(&scheme, old).unwrap();
            let new = scheme.with_words(id, &finding.occurrences()[0], &[Modifier::of(word)]);
            assert_eq!(new.to_string(), expected, "{old} {word}");
        }
    }
}
