//! Which mention a modifier describes.

use super::clauses::{Sentence, VERBS};
use super::mentions::Mention;
use crate::findings::{Modifier, Severity, Side, Summary};
use crate::text::lexicon::{Cue, Role, Term};
use crate::text::syntax::Class;

impl Sentence<'_> {
    /// The term of the mention that the modifier at `at` describes.
    pub fn owner(&self, mentions: &[Mention], at: usize) -> Option<usize> {
        let terms = &self.terms;
        let places = || mentions.iter().map(|mention| mention.term);
        let is_sign = terms[at].roles.iter().any(|role| matches!(role, Role::Sign(_)));
        if places().any(|term| term == at) {
            // "Large" in "the heart is large" is no severity, but "borderline" is.
            let is_grade = |word: Modifier| Severity::from_word(&word).is_some();
            let is_large =
                is_sign && terms[at].words.len() == 1 && terms[at].modifiers().any(is_grade);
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
        // "The effusion pushes the heart to the right".
        let is_of_organ = self.is(terms[at].words.start, &[Class::Linking])
            && terms[..at].last().is_some_and(Term::is_anatomy);
        let behind = behind.filter(|&term| !(is_of_organ && terms[term].names()));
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
                    || self.has(words.clone(), &[Class::Locative, Class::Aside, Class::Now])
                    || words.clone().any(opens_phrase)
            };
            let near_ahead = near_ahead.filter(|&next| behind.is_none() || !is_cut_off(next));
            return near_ahead.filter(takes).or(behind);
        }
        ahead
            .filter(|&next| self.leads_to(at, next, previous) || self.is_fronted(at, next))
            .or(previous.filter(|&previous| self.trails(previous, at)))
    }

    /// The other mentions that a change is said of: "the edema and the effusion have improved", and
    /// "improvement in the edema and the effusion".
    pub fn fellows(&self, mentions: &[Mention], at: usize, owner: usize) -> Vec<usize> {
        let (terms, clause) = (&self.terms, self.clause(owner));
        if !terms[at].modifiers().any(|word| self.language.is_change(word)) {
            return Vec::new();
        }
        let is_list = |first: usize, last: usize| {
            let mut joints = terms[first..last].iter().filter(|term| term.divides());
            joints.clone().all(|term| term.is(&[Cue::And, Cue::Comma]))
                && joints.next_back().is_some_and(|term| term.is(&[Cue::And]))
                && !self.has(self.between(first, last), VERBS)
        };
        let is_fellow = |&other: &usize| match owner < at {
            true => {
                other < owner
                    && self.has(terms[owner].words.end..terms[at].words.end, &[Class::Plural])
                    && !self.has(clause.words.start..terms[other].words.start, VERBS)
                    && is_list(other, owner)
            }
            false => {
                other > owner
                    && self.is(terms[at].words.end - 1, &[Class::Linking, Class::Locative])
                    && !terms[owner..other].iter().any(|term| term.is(&[Cue::Asserting]))
                    && is_list(owner, other)
            }
        };
        let others = mentions.iter().map(|mention| mention.term);
        others.filter(|other| clause.terms.contains(other)).filter(is_fellow).collect()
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
        let end = self.terms[at].words.end;
        if self.terms[at].is(&[Cue::NegationAfter]) || self.is(end - 1, &[Class::Now]) {
            return true;
        }
        let next = self.terms.get(at + 1).filter(|next| next.words.start == end);
        match (self.words.get(end), next) {
            (None, _) => true,
            (Some(word), None) => {
                self.language.filler.has_word(word)
                    || word.ends_with("ly")
                        && self.is(self.terms[at].words.start.wrapping_sub(1), VERBS)
                    || self.is(end, VERBS)
                    || self.is(end, &[Class::Adverb, Class::Linking])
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

    /// "In the right upper lobe there is a nodule".
    fn is_fronted(&self, at: usize, next: usize) -> bool {
        let terms = &self.terms;
        let start = terms[..at].iter().rfind(|term| term.divides()).map_or(0, |it| it.words.end);
        let mut joints = terms[at..next].iter().filter(|it| it.divides() && !it.is(&[Cue::Comma]));
        let is_there = |joint: &Term| {
            self.is(joint.words.end - 1, VERBS) && !self.has(start..joint.words.start, VERBS)
        };
        self.is_place(at)
            && self.is(start, &[Class::Locative])
            && joints.next().is_some_and(is_there)
            && joints.next().is_none()
    }

    fn is_place(&self, at: usize) -> bool {
        let is_place =
            |word: Modifier| Side::from_word(&word).is_some() || self.language.is_place(word);
        self.terms[at].modifiers().any(is_place)
    }

    /// "Effusion, small, on the left" and "a line with its tip in the SVC".
    fn trails(&self, previous: usize, at: usize) -> bool {
        let terms = &self.terms;
        let start = terms[..at].iter().rposition(Term::divides).unwrap_or(previous);
        let is_noun =
            |term: &Term| (term.is(&[Cue::Other]) || term.is_site()) && !term.is_modifier();
        let is_new_clause = !self.clauses_from(previous).iter().any(|it| it.terms.contains(&at))
            && !self.has(self.clause(at).words.clone(), &[Class::Tip])
            || terms[previous..at].iter().any(|term| term.is(&[Cue::Negation]));
        // "Pneumothorax, the trachea lying to the left".
        let opening = terms[start].words.end;
        let has_own_noun = terms[start].is(&[Cue::Comma])
            && self.is(opening, &[Class::Definite])
            && !self.is(opening + 1, VERBS)
            && !self.has(opening..terms[at].words.start, &[Class::Tip]);
        !is_new_clause
            && !has_own_noun
            && !terms[start..at].iter().any(is_noun)
            && self.stands_alone(at)
    }
}
