//! From mentions and their modifiers to occurrences.

use super::clauses::{Sentence, Standing};
use super::mentions::Mention;
use super::{Reading, Statement};
use crate::findings::{FindingId, Modifier, ModifierGroup, Occurrence, State, Summary};
use crate::text::lexicon::{Cue, Role, Term};
use crate::text::syntax::Class;

impl Sentence<'_> {
    pub fn add_statements(&self, mentions: &[Mention], reading: &mut Reading) {
        let (language, terms) = (self.language, &self.terms);
        // For each mention, its modifiers phrase by phrase.
        let mut phrases = vec![Vec::<(usize, Modifier)>::new(); mentions.len()];
        for (at, term) in terms.iter().enumerate().filter(|(_, term)| term.is_modifier()) {
            let is_advice = |word: &Modifier| language.advice.contains(word);
            if let Some(advice) = term.modifiers().find(is_advice) {
                reading.advice.push(advice);
                continue;
            }
            let (owner, mut is_taken) = (self.owner(mentions, at), false);
            let phrase = terms[..at].iter().filter(|term| term.divides()).count();
            for (own, mention) in phrases.iter_mut().zip(mentions) {
                for word in term.modifiers().filter(|_| Some(mention.term) == owner) {
                    let group = language.scheme.group_holding(mention.id, word);
                    if group.is_some_and(|group| self.holds_now(*mention, at, word, group)) {
                        own.push((phrase, word));
                        is_taken = true;
                    }
                }
            }
            let has_other_role = term.roles.iter().any(|role| !matches!(role, Role::Modifier(_)));
            reading.is_muddled |= !is_taken && !has_other_role;
        }

        let mut all: Vec<Vec<Occurrence>> = Vec::new();
        for (mention, own) in mentions.iter().zip(&phrases) {
            let lists = self.split_into_occurrences(mention.id, own, &mut reading.is_muddled);
            all.push(lists.into_iter().map(|list| Occurrence::new(mention.state, list)).collect());
        }
        self.share_places(mentions, &mut all);
        for (at, (mention, occurrences)) in mentions.iter().zip(all).enumerate() {
            let (id, before) = (mention.id, &terms[..mention.term]);
            let excepts = before.iter().any(|term| term.is(&[Cue::Except]));
            let is_given = mention.state == State::Present && self.is_given(mention.term);
            let is_of_organ = mention.is_of_organ;
            for said in occurrences.into_iter().filter(|said| said.state != State::Omitted) {
                reading.implied.extend(self.misplacement(mentions, at, &said));
                reading.statements.push(Statement { id, said, excepts, is_given, is_of_organ });
            }
        }
    }

    /// "Large right and small left effusions" are two, but "left and right effusions" are one.
    fn split_into_occurrences(
        &self,
        id: FindingId,
        modifiers: &[(usize, Modifier)],
        is_muddled: &mut bool,
    ) -> Vec<Vec<Modifier>> {
        if modifiers.is_empty() {
            return vec![Vec::new()];
        }
        let groups = self.language.scheme.groups_of(id);
        let is_side = |group: &ModifierGroup| group.summary == Summary::LastWord;
        let is_place = |group: &ModifierGroup| group.locates && !is_side(group);
        let one_of_each = |words: &[Modifier]| -> Vec<Modifier> {
            let summary = |group: &ModifierGroup| match group.millimetres {
                true => group.among(words),
                false => group.summarise(words.iter().copied()).or(group.among(words)),
            };
            groups.clone().filter_map(summary).collect()
        };
        let mut all = vec![Vec::new()];
        for phrase in modifiers.chunk_by(|a, b| a.0 == b.0) {
            let phrase: Vec<_> = phrase.iter().map(|&(_, word)| word).collect();
            let (new, last) = (one_of_each(&phrase), all.last_mut().expect("there is one"));
            *is_muddled |= new.len() < phrase.len() || new.iter().any(|word| last.contains(word));
            // Of the places along a tube's course, the last is its tip.
            let tips = &self.language.tips;
            if new.iter().any(|word| tips.contains(word)) {
                let count = last.len();
                last.retain(|word| !tips.contains(word));
                *is_muddled |= last.len() < count;
            }
            let differs = |group: &ModifierGroup| {
                group.among(last).zip(group.among(&new)).is_some_and(|(old, new)| old != new)
            };
            let is_apart =
                groups.clone().any(|group| differs(group) && !is_side(group) && !group.millimetres);
            if is_apart {
                let shared = groups.clone().filter(|it| !is_place(it) && it.among(&new).is_none());
                let shared: Vec<_> = shared.filter_map(|group| group.among(last)).collect();
                all.push(one_of_each(&[new, shared].concat()));
            } else {
                *last = one_of_each(&[&last[..], &new].concat());
            }
        }
        all
    }

    /// In "left basal opacity, likely atelectasis or scarring", all three are at the left base.
    fn share_places(&self, mentions: &[Mention], occurrences: &mut [Vec<Occurrence>]) {
        let scheme = &self.language.scheme;
        for next in 1..mentions.len() {
            let (first, second) = (mentions[next - 1], mentions[next]);
            let between = &self.terms[first.term..second.term];
            let is_equated = self.has(self.between(first.term, second.term), &[Class::Copula])
                && !between.iter().any(Term::divides)
                && self.standing(self.terms[second.term].words.start, 0) == Standing::Open;
            let is_same_thing = (is_equated
                || between.iter().any(|term| term.is(&[Cue::Explanation, Cue::Or])))
                && !between.iter().any(|term| term.is(&[Cue::With]))
                && self.clauses_from(first.term).iter().any(|it| it.terms.contains(&second.term));
            if !(is_same_thing && first.state.is_raised() && second.state.is_raised()) {
                continue;
            }
            for (from, to) in [(next - 1, next), (next, next - 1)] {
                let ([given], [_]) = (&occurrences[from][..], &occurrences[to][..]) else {
                    continue;
                };
                let (given, own) = (given.modifiers.clone(), &mut occurrences[to][0].modifiers);
                for group in scheme.groups_of(mentions[to].id).filter(|group| group.locates) {
                    let shared = group.among(&given).filter(|_| group.among(own).is_none());
                    own.extend(shared);
                }
            }
        }
    }
}
