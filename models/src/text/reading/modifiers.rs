//! Gives each modifier in a sentence to the mention that it describes.

use super::clauses::{Clause, Sentence, Standing, VERBS};
use super::mentions::Mention;
use super::{Reading, Statement};
use crate::findings::{
    FindingId, Modifier, ModifierGroup, Occurrence, Severity, Side, State, Summary,
};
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
                    if language.scheme.takes(mention.id, word) && self.holds_now(*mention, at, word)
                    {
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

    /// Whether the modifier at `at` is true of its mention today. A denial keeps all its own.
    fn holds_now(&self, mention: Mention, at: usize, word: Modifier) -> bool {
        // "Increased" says how the heart or a density is, and how an effusion has changed.
        let is_change = |term: &Term| {
            term.modifiers().any(|word| self.language.is_change(word))
                && !(term.words.len() == 1 && term.roles.contains(&Role::Sign(mention.id)))
        };
        let term = &self.terms[at];
        if self.language.is_change(word) && !is_change(term) {
            return false;
        }
        if at == mention.term || !mention.state.is_raised() {
            return true;
        }
        // "Slightly increased" grades the change, and what "must be removed" is still there.
        let grades_change = self.words[term.words.start].ends_with("ly")
            && Severity::from_word(&word).is_some()
            && self
                .terms
                .get(at + 1)
                .is_some_and(|next| next.words.start == term.words.end && is_change(next));
        if grades_change || word == Modifier::RESOLVED {
            return false;
        }
        let group = self.language.scheme.group_holding(mention.id, word);
        let Some(group) = group else { return false };
        // A tube's size is its distance from the carina. That of anything else is its own.
        let is_far = group.needs.is_none()
            && self.is(self.terms[at].words.end, &[Class::Distance])
            && !self.follows(at, Class::Measuring);
        let is_distance = group.millimetres && (is_far || self.follows(at, Class::Amount));
        let is_place = group.locates && !self.language.tips.contains(&word);
        let is_outdated = !is_place && self.is_past(self.clause(at)) || self.is_former(at, group);
        !(is_distance || is_outdated || self.is_denied(mention.term, at))
    }

    fn follows(&self, at: usize, class: Class) -> bool {
        let before = self.word_before(self.terms[at].words.start, &[Class::Adverb]);
        before.is_some_and(|word| self.is(word, &[class]))
    }

    /// The first of "from 8 mm to 14 mm", and the second of "small, previously large".
    fn is_former(&self, at: usize, group: &ModifierGroup) -> bool {
        let start = self.terms[at].words.start;
        let is_lead = |&word: &usize| {
            self.is(word, &[Class::Former]) || !self.is(word, &[Class::Adverb, Class::Measuring])
        };
        let is_rival = |(other, term): (usize, &Term)| {
            other != at && term.modifiers().any(|word| group.holds(word))
        };
        (group.summary == Summary::Highest || group.millimetres)
            && (0..start).rfind(is_lead).is_some_and(|word| self.is(word, &[Class::Former]))
            && self.terms.iter().enumerate().any(is_rival)
    }

    /// "Pneumothorax without tension" and "no tension component to the pneumothorax".
    fn is_denied(&self, mention: usize, at: usize) -> bool {
        let terms = &self.terms;
        let mut phrase =
            (0..at).rev().take_while(|&it| !terms[it].divides() || terms[it].is(&[Cue::Or]));
        let negation = phrase.find(|&it| terms[it].is(&[Cue::Negation, Cue::NegationAfter]));
        negation.is_some_and(|cue| {
            let from = terms[cue].words.end;
            match self.standing(terms[at].words.end - 1, from) {
                // "Not in the stomach" denies the place, and "without a cavity in the left lung" does not.
                Standing::Object(word) => {
                    let is_empty = |it: usize| {
                        self.is(it, VERBS) || self.is(it, &[Class::Adverb, Class::Presence])
                    };
                    mention < cue && (from..word).all(is_empty)
                }
                Standing::Definite => mention < cue,
                Standing::Open => true,
            }
        })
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

    /// The term of the mention that the modifier at `at` describes.
    fn owner(&self, mentions: &[Mention], at: usize) -> Option<usize> {
        let terms = &self.terms;
        let places = || mentions.iter().map(|mention| mention.term);
        let is_sign = terms[at].roles.iter().any(|role| matches!(role, Role::Sign(_)));
        if places().any(|term| term == at) {
            // "Large" in "the heart is large" is no severity, but "borderline" is.
            let is_large = is_sign && terms[at].modifiers().any(|word| word == "severe");
            return (!is_large).then_some(at);
        }
        let (next, previous) = (places().find(|&term| term > at), self.spoken_of(mentions, at));
        let is_joined = |from: usize, to: usize| !terms[from + 1..to].iter().any(Term::divides);
        let is_free = |to: usize| {
            // "The right hemidiaphragm is raised" has the finding's own noun.
            let is_own = |term: &Term| {
                let mut own = mentions.iter().filter(|mention| mention.term == to);
                own.any(|it| {
                    self.language.findings[&it.id].context.occur_in(&self.words[term.words.clone()])
                })
            };
            let is_noun =
                |term: &Term| term.is(&[Cue::Other]) && !term.is_modifier() && !is_own(term);
            !terms[at + 1..to].iter().any(|term| is_noun(term) || term.is(&[Cue::Negation]))
        };
        let takes = |&term: &usize| {
            let mut mentions = mentions.iter().filter(|mention| mention.term == term);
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
            let behind = behind
                .filter(|&term| !self.needs_its_noun(mentions, term, at) || self.stands_alone(at));
            // "Opacity at the left base beside the effusion": a new phrase has begun by the next.
            let is_cut_off = |next: usize| {
                let words = self.between(at, next);
                let opens_phrase = |word: usize| {
                    self.is(word, &[Class::Linking]) && self.is(word + 1, &[Class::Indefinite])
                };
                self.has(words.clone(), VERBS)
                    || self.has(words.clone(), &[Class::Locative, Class::Aside])
                    || words.clone().any(opens_phrase)
            };
            let near_ahead = near_ahead.filter(|&next| behind.is_none() || !is_cut_off(next));
            return near_ahead.filter(takes).or(behind);
        }
        ahead
            .filter(|&next| self.leads_to(at, next, previous))
            .or(previous.filter(|&previous| self.trails(previous, at)))
    }

    /// The mention before `at`. After a verb, that is the subject: "the air around the drain has grown".
    fn spoken_of(&self, mentions: &[Mention], at: usize) -> Option<usize> {
        let mut before =
            mentions.iter().rev().map(|mention| mention.term).filter(|&term| term < at);
        let last = before.next()?;
        let clause = self.clause(last);
        let is_object = self.has(self.terms[last].words.end..self.terms[at].words.end, VERBS)
            && !self.has(clause.words.start..self.terms[last].words.start, VERBS)
            && clause.terms.contains(&at)
            && self.is_given(last);
        Some(
            before
                .find(|&term| is_object && term < last && clause.terms.contains(&term))
                .unwrap_or(last),
        )
    }

    /// "The effusion is small", but not "effusion beside a small lymph node". A place needs no such care.
    fn needs_its_noun(&self, mentions: &[Mention], mention: usize, at: usize) -> bool {
        let mut ids = mentions.iter().filter(|it| it.term == mention).map(|it| it.id);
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
        if self.terms[at].is(&[Cue::NegationAfter]) {
            return true;
        }
        let end = self.terms[at].words.end;
        let next = self.terms.get(at + 1).filter(|next| next.words.start == end);
        match (self.words.get(end), next) {
            (None, _) => true,
            (Some(word), None) => {
                self.language.filler.has_word(word)
                    || self.is(end, VERBS)
                    || self.is(end, &[Class::Adverb])
                    || self.is(end, &[Class::Locative, Class::Aside, Class::Earlier, Class::Now])
            }
            (_, Some(next)) if next.is_modifier() => self.stands_alone(at + 1),
            (_, Some(next)) => !next.is(&[Cue::Other]) && !next.is_site(),
        }
    }

    /// "Left and right effusions" and "small, patchy opacity": modifiers in a list before their noun.
    fn leads_to(&self, at: usize, next: usize, previous: Option<usize>) -> bool {
        let terms = &self.terms;
        let is_list = (at..next).all(|between| {
            let (term, after) = (&terms[between], &terms[between + 1]);
            let is_adjacent = term.words.end == after.words.start;
            match term.divides() {
                true => {
                    // "Shadows in both bases are due to bronchiectasis" places the cause.
                    term.is(&[Cue::Explanation]) && self.is_place(at)
                        || term.is(&[Cue::And, Cue::Or, Cue::Comma])
                            && (after.is_modifier() || after.divides())
                }
                false => is_adjacent || !after.divides() || after.is(&[Cue::Explanation]),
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

    fn is_place(&self, at: usize) -> bool {
        let is_place =
            |word: Modifier| Side::from_word(&word).is_some() || self.language.is_place(word);
        self.terms[at].modifiers().any(is_place)
    }

    /// "The right effusion is larger, whereas the left is smaller".
    fn leaves_out_its_noun(&self, clause: &Clause) -> bool {
        let terms = &self.terms[clause.terms.clone()];
        let is_subject = |term: &Term| {
            term.modifiers().any(|word| Side::from_word(&word).is_some())
                && self.is(term.words.end, VERBS)
        };
        let is_change =
            |word: Modifier| self.language.is_change(word) && word != Modifier::RESOLVED;
        terms.iter().any(is_subject) && terms.iter().flat_map(Term::modifiers).any(is_change)
    }

    /// "Effusion, small, on the left" and "a line with its tip in the SVC".
    fn trails(&self, previous: usize, at: usize) -> bool {
        let terms = &self.terms;
        let start = terms[..at].iter().rposition(Term::divides).unwrap_or(previous);
        let is_noun =
            |term: &Term| (term.is(&[Cue::Other]) || term.is_site()) && !term.is_modifier();
        let is_new_clause = !self.clauses_from(previous).iter().any(|it| it.terms.contains(&at))
            && !self.has(self.clause(at).words.clone(), &[Class::Tip])
            && !self.leaves_out_its_noun(self.clause(at))
            || terms[previous..at].iter().any(|term| term.is(&[Cue::Negation]));
        // "Pneumothorax, the trachea lying to the left".
        let opening = terms[start].words.end;
        let has_own_noun = terms[start].is(&[Cue::Comma])
            && self.is(opening, &[Class::Definite])
            && !self.has(opening..terms[at].words.start, &[Class::Tip])
            && !self.leaves_out_its_noun(self.clause(at));
        !is_new_clause
            && !has_own_noun
            && !terms[start..at].iter().any(is_noun)
            && self.stands_alone(at)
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
