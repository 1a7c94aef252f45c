//! How far a denial or a doubt reaches into what follows it.

use super::clauses::{Sentence, Standing, VERBS};
use crate::findings::{Modifier, Severity, Side};
use crate::text::lexicon::{Cue, Term};
use crate::text::syntax::Class;

impl Sentence<'_> {
    /// Whether the finding at `at` lies outside what the cue governs, by the sentence's grammar.
    fn escapes(&self, cue: usize, at: usize) -> Standing {
        let terms = &self.terms;
        let standing = self.standing(terms[at].words.start, terms[cue].words.end);
        // "After insertion of a line and a drain": the second stands as the first does.
        let joint = (cue + 1..at).rfind(|&it| terms[it].divides());
        let is_paired = |&it: &usize| {
            terms[it].is(&[Cue::And])
                || terms[it].is(&[Cue::Or]) && self.is(terms[it].words.end, &[Class::Definite])
        };
        match joint.filter(is_paired).filter(|&it| terms[it - 1].names() && it - 1 > cue) {
            Some(joint) if standing == Standing::Open => self.escapes(cue, joint - 1),
            _ => standing,
        }
    }

    /// "No edema, small effusion" asserts the effusion; "no edema, large effusion or mass" does not.
    pub fn negation_reaches(&self, cue: usize, at: usize) -> bool {
        let terms = &self.terms;
        // The "no" of "Edema: no, effusion" has been spent.
        let is_answer = terms[..cue].last().is_some_and(|term| term.is(&[Cue::Colon, Cue::Dash]))
            && terms[cue + 1].is(&[Cue::Comma]);
        // And so has the "removal of" in "after removal of the drain pneumothorax persists".
        let is_spent = terms[cue].is_resolved()
            && terms[cue + 1..at].iter().rfind(|it| it.names() || it.divides()).is_some_and(|it| {
                !it.divides() && !it.roles.iter().any(|role| terms[at].roles.contains(role))
            });
        // A full stop is missing in "no effusion the lungs are hyperinflated".
        let runs_on = |it: usize| {
            let opens_subject = terms[it].names()
                && self.is(terms[it].words.end, &[Class::Definite])
                && self.has(self.between(it, at), VERBS);
            opens_subject
                || terms[it].is_anatomy()
                    && self.is(terms[it].words.end, VERBS)
                    && terms[cue..it].iter().any(Term::names)
                    && !matches!(self.escapes(cue, it), Standing::Object(_))
        };
        let begins_afresh = |joint: usize| {
            terms[joint].is(&[Cue::Comma, Cue::And, Cue::Dash])
                && !self.is_in_or_list(joint)
                && (self.is_complete(cue, joint) || self.asserts(cue, joint))
        };
        // "A patient with no history has a mass".
        let is_in_subject =
            cue > 0 && terms[cue - 1].is(&[Cue::With]) && self.has(self.between(cue, at), VERBS);
        !is_answer
            && !is_in_subject
            && !is_spent
            && self.escapes(cue, at) == Standing::Open
            && !(cue + 1..at).any(|it| begins_afresh(it) || runs_on(it))
    }

    /// Whether a denial has had its predicate by the joint: "no effusion seen", "heart not enlarged".
    fn is_complete(&self, cue: usize, joint: usize) -> bool {
        let terms = &self.terms;
        let is_predicate = terms[cue + 1].describes()
            && terms[cue + 1].words.end == terms[joint].words.start
            && terms[..cue].iter().any(Term::is_anatomy);
        let noun = (cue + 1..joint).rfind(|&it| terms[it].names());
        is_predicate
            || noun.is_some_and(|noun| self.has(self.between(noun, joint), &[Class::Presence]))
    }

    /// Whether the phrase after a joint says more than an item of a denial's list would.
    fn asserts(&self, cue: usize, joint: usize) -> bool {
        let terms = &self.terms;
        let first = &terms[joint + 1];
        let is_measure = |word: Modifier| {
            Side::from_word(&word).is_some()
                || Severity::from_word(&word).is_some()
                || word.millimetres().is_some()
        };
        let has_article = |word: usize| self.is(word, &[Class::Definite, Class::Indefinite]);
        let mut phrase = terms[joint + 1..].iter().take_while(|term| !term.divides());
        if terms[cue].is_resolved() && terms[joint].is(&[Cue::And]) {
            // "Removal of the tube and the left drain" removes both.
            return phrase.any(|term| term.is(&[Cue::Asserting, Cue::Hedge]))
                || first.modifiers().any(|word| Severity::from_word(&word).is_some());
        }
        // "No vessels at the apex, in keeping with a pneumothorax" explains the lack.
        let explains = first.is(&[Cue::Explanation]) && self.between(joint, joint + 1).is_empty();
        explains
            || first.is(&[Cue::Hedge])
            || first.modifiers().any(is_measure)
            || has_article(terms[joint].words.end) && !has_article(terms[cue].words.end)
            || phrase.any(|term| {
                term.is(&[Cue::Asserting])
                    || term
                        .modifiers()
                        .any(|it| self.language.is_change(it) || self.language.tips.contains(&it))
            })
    }

    /// A hedge passes a comma only in a list: "may represent edema, scarring or pneumonia".
    pub fn hedge_reaches(&self, cue: usize, at: usize) -> bool {
        let terms = &self.terms;
        let comma = (cue..at).rfind(|&joint| terms[joint].is(&[Cue::Comma]));
        let rest = |comma: usize| &terms[comma..self.clause(at).terms.end];
        // "Possible cavity in the mass" does not doubt the mass, as "may be seen in edema" does the edema.
        let is_granted = match self.escapes(cue, at) {
            Standing::Open => self.is(terms[cue].words.start, &[Class::Condition]),
            Standing::Definite => true,
            Standing::Object(word) => {
                self.is(word, &[Class::Aside])
                    || self.has(word..terms[at].words.start, &[Class::Definite])
            }
        };
        !is_granted
            && comma.is_none_or(|comma| rest(comma).iter().any(|it| it.is(&[Cue::Or, Cue::And])))
    }
}
