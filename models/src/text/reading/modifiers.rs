//! Gives each modifier in a sentence to the mention that it describes.

use super::mentions::Mention;
use super::{Reading, Statement};
use crate::findings::{FindingId, Modifier, ModifierGroup, Occurrence, State, Summary};
use crate::text::Language;
use crate::text::lexicon::{Cue, Role, Term};

/// One sentence, with its terms and the mentions among them.
struct Sentence<'a> {
    language: &'a Language,
    words: &'a [String],
    terms: &'a [Term<'a>],
    mentions: &'a [Mention],
}

impl Language {
    pub(super) fn add_statements(
        &self,
        words: &[String],
        terms: &[Term],
        mentions: &[Mention],
        reading: &mut Reading,
    ) {
        let sentence = Sentence { language: self, words, terms, mentions };
        // For each mention, its modifiers phrase by phrase.
        let mut phrases = vec![Vec::<(usize, Modifier)>::new(); mentions.len()];
        for (at, term) in terms.iter().enumerate().filter(|(_, term)| term.is_modifier()) {
            let is_advice = |word: &Modifier| self.advice.contains(word);
            if let Some(advice) = term.modifiers().find(is_advice) {
                reading.advice.push(advice);
                continue;
            }
            let (owner, mut is_taken) = (sentence.owner(at), false);
            let phrase = terms[..at].iter().filter(|term| term.divides()).count();
            for (own, mention) in phrases.iter_mut().zip(mentions) {
                for word in term.modifiers().filter(|_| Some(mention.term) == owner) {
                    if self.scheme.takes(mention.id, word) {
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
        sentence.share_places(&mut all);
        for (mention, occurrences) in mentions.iter().zip(all) {
            let (id, before) = (mention.id, &terms[..mention.term]);
            let excepts = before.iter().any(|term| term.is(&[Cue::Except]));
            let said = occurrences.into_iter().filter(|said| said.state != State::Omitted);
            reading.statements.extend(said.map(|said| Statement { id, said, excepts }));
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
        let groups = self.scheme.groups_of(id);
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
}

impl Sentence<'_> {
    /// The term of the mention that the modifier at `at` describes.
    fn owner(&self, at: usize) -> Option<usize> {
        let terms = self.terms;
        let places = || self.mentions.iter().map(|mention| mention.term);
        let is_sign = terms[at].roles.iter().any(|role| matches!(role, Role::Sign(_)));
        if places().any(|term| term == at) {
            // "Large" in "the heart is large" is no severity, but "borderline" is.
            let is_large = is_sign && terms[at].modifiers().any(|word| word == "severe");
            return (!is_large).then_some(at);
        }
        let (next, previous) =
            (places().find(|&term| term > at), places().rfind(|&term| term < at));
        let is_joined = |from: usize, to: usize| !terms[from + 1..to].iter().any(Term::divides);
        let is_free = |to: usize| {
            let is_noun = |term: &Term| term.is(&[Cue::Other]) && !term.is_modifier();
            !terms[at + 1..to].iter().any(|term| is_noun(term) || term.is(&[Cue::Negation]))
        };
        let takes = |&term: &usize| {
            let mut mentions = self.mentions.iter().filter(|mention| mention.term == term);
            mentions
                .any(|it| terms[at].modifiers().any(|word| self.language.scheme.takes(it.id, word)))
        };
        let is_heading = |term: usize| terms.get(term + 1).is_some_and(|it| it.is(&[Cue::Colon]));
        let answers_previous = previous.is_some_and(is_heading) && next.is_none_or(is_heading);

        let ahead = next.filter(|&next| !answers_previous && is_free(next));
        let (near_ahead, behind) = (
            ahead.filter(|&next| is_joined(at, next)),
            previous.filter(|&previous| is_joined(previous, at)),
        );
        if near_ahead.is_some() || behind.is_some() {
            let behind =
                behind.filter(|&term| !self.needs_its_noun(term, at) || self.stands_alone(at));
            return near_ahead.filter(takes).or(behind);
        }
        ahead
            .filter(|&next| self.leads_to(at, next, previous))
            .or(previous.filter(|&previous| self.trails(previous, at)))
    }

    /// "The effusion is small", but not "effusion beside a small lymph node". A place needs no such care.
    fn needs_its_noun(&self, mention: usize, at: usize) -> bool {
        let mut ids = self.mentions.iter().filter(|it| it.term == mention).map(|it| it.id);
        ids.any(|id| {
            let groups = self.terms[at]
                .modifiers()
                .filter_map(|word| self.language.scheme.group_holding(id, word));
            groups
                .into_iter()
                .any(|group| group.summary == Summary::Highest || !group.notable.is_empty())
        })
    }

    /// Whether no noun of its own follows the modifier.
    fn stands_alone(&self, at: usize) -> bool {
        let end = self.terms[at].words.end;
        let next = self.terms.get(at + 1).filter(|next| next.words.start == end);
        match (self.words.get(end), next) {
            (None, _) => true,
            (Some(word), None) => self.language.filler.has_word(word),
            (_, Some(next)) if next.is_modifier() => self.stands_alone(at + 1),
            (_, Some(next)) => !next.is(&[Cue::Other]) && !next.is_site(),
        }
    }

    /// "Left and right effusions" and "small, patchy opacity": modifiers in a list before their noun.
    fn leads_to(&self, at: usize, next: usize, previous: Option<usize>) -> bool {
        let terms = self.terms;
        let is_list = (at..next).all(|between| {
            let (term, after) = (&terms[between], &terms[between + 1]);
            let is_adjacent = term.words.end == after.words.start;
            match term.divides() {
                true => {
                    term.is(&[Cue::And, Cue::Or, Cue::Comma])
                        && (after.is_modifier() || after.divides())
                }
                false => is_adjacent || !after.divides(),
            }
        });
        // After another finding, a list must begin afresh: "edema and left and right effusions".
        let start = terms[..at].iter().rposition(|term| !term.is_modifier()).map_or(0, |at| at + 1);
        let is_fresh = start > 0
            && terms[start - 1].divides()
            && terms[start - 1].words.end == terms[start].words.start;
        let has_comma = terms[at..next].iter().any(|term| term.is(&[Cue::Comma]));
        is_list && (previous.is_none() || is_fresh && !has_comma)
    }

    /// "Effusion, small, on the left" and "a line with its tip in the SVC".
    fn trails(&self, previous: usize, at: usize) -> bool {
        let terms = self.terms;
        let start = terms[..at].iter().rposition(Term::divides).unwrap_or(previous);
        let is_noun =
            |term: &Term| (term.is(&[Cue::Other]) || term.is_site()) && !term.is_modifier();
        let is_new_clause = terms[previous..at].iter().any(|term| {
            term.is(&[Cue::Stop, Cue::Negation]) && self.words[term.words.start] != "which"
        });
        !is_new_clause && !terms[start..at].iter().any(is_noun) && self.stands_alone(at)
    }

    /// In "left basal opacity, likely atelectasis or scarring", all three are at the left base.
    fn share_places(&self, occurrences: &mut [Vec<Occurrence>]) {
        let scheme = &self.language.scheme;
        for next in 1..self.mentions.len() {
            let (first, second) = (self.mentions[next - 1], self.mentions[next]);
            let between = &self.terms[first.term..second.term];
            let is_same_thing = between.iter().any(|term| term.is(&[Cue::Explanation, Cue::Or]))
                && !between.iter().any(|term| term.is(&[Cue::Stop, Cue::With]));
            if !(is_same_thing && first.state.is_raised() && second.state.is_raised()) {
                continue;
            }
            for (from, to) in [(next - 1, next), (next, next - 1)] {
                let ([given], [_]) = (&occurrences[from][..], &occurrences[to][..]) else {
                    continue;
                };
                let (given, own) = (given.modifiers.clone(), &mut occurrences[to][0].modifiers);
                for group in scheme.groups_of(self.mentions[to].id).filter(|group| group.locates) {
                    let shared = group.among(&given).filter(|_| group.among(own).is_none());
                    own.extend(shared);
                }
            }
        }
    }
}
