//! Whether the cues of its clause assert, doubt or deny a mention.

use super::clauses::{Clause, Sentence, Standing, VERBS};
use crate::findings::{Modifier, Severity, Side, State};
use crate::text::language::DevicePositions;
use crate::text::lexicon::{Cue, Role, Term};
use crate::text::syntax::Class;

impl Sentence<'_> {
    /// The state of the finding at `at`, from the cues at or after the term `start`. It is omitted
    /// if the sentence speaks of something other than this image.
    pub fn state(&self, start: usize, at: usize) -> State {
        let (terms, clause) = (&self.terms, self.clause(at));
        let start = start.max(clause.terms.start);
        let start = (start..at).rfind(|&it| terms[it].is(&[Cue::With])).unwrap_or(start);
        let last = |cue: Cue| (start..at).rfind(|&it| terms[it].is(&[cue]));
        let verdict = self.verdict(at);

        if self.is_elsewhere(at) || self.is_supposed(at) {
            State::Omitted
        } else if let Some(state) = verdict.or_else(|| self.explained_away(at)) {
            state
        } else if last(Cue::Negation).is_some_and(|cue| self.negation_reaches(cue, at)) {
            // "No pneumothorax on the prior study" says nothing of this one.
            let mut rest = terms[at..clause.terms.end].iter().take_while(|it| !ends_phrase(it));
            let is_earlier = rest.any(|term| term.is(&[Cue::Earlier])) || self.is_past(clause);
            if is_earlier { State::Omitted } else { State::Absent }
        } else if self.is_past(clause) && self.clauses_from(at).iter().all(|it| self.is_past(it)) {
            State::Omitted
        } else if last(Cue::Hedge).is_some_and(|cue| self.hedge_reaches(cue, at))
            || self.is_alternative(at)
        {
            State::Uncertain
        } else {
            State::Present
        }
    }

    /// Whether the sentence takes the thing at `at` for granted: "no cavity in the mass".
    pub fn is_given(&self, at: usize) -> bool {
        let clause = self.clause(at);
        matches!(
            self.standing(self.terms[at].words.start, clause.words.start),
            Standing::Object(word) if self.has_head(clause, word)
        )
    }

    /// A preposition that opens its clause has none: "after drainage, ...".
    fn has_head(&self, clause: &Clause, preposition: usize) -> bool {
        let joint = self.terms[clause.terms.clone()].iter().rfind(|term| {
            term.words.end <= preposition && term.is(&[Cue::Stop, Cue::Comma, Cue::And])
        });
        let start = joint.map_or(clause.words.start, |term| term.words.end);
        (start..preposition).any(|word| !self.is(word, &[Class::Adverb, Class::Aside]))
    }

    /// Whether a clause tells of an earlier image: "the effusion was large on the prior film".
    pub fn is_past(&self, clause: &Clause) -> bool {
        let has = |classes: &[Class]| self.has(clause.words.clone(), classes);
        // "Was not seen on the prior film" and "was larger than before" tell of a change.
        let changes = |term: &Term| term.modifiers().any(|word| self.language.is_change(word));
        let is_now = |word: usize| {
            self.is(word, &[Class::Now]) || self.is(word, VERBS) && !self.is(word, &[Class::Past])
        };
        has(&[Class::Past])
            && has(&[Class::Earlier])
            && !clause.words.clone().any(is_now)
            && !self.terms[clause.terms.clone()]
                .iter()
                .any(|term| changes(term) && (term.words.len() > 1 || term.is(&[Cue::Negation])))
    }

    /// What is said after the finding: "is not seen", "cannot be excluded", "which has resolved".
    fn verdict(&self, at: usize) -> Option<State> {
        let terms = &self.terms;
        let [own, later @ ..] = self.clauses_from(at) else { return None };
        let is_verdict = |&it: &usize| {
            terms[it].is(&[Cue::HedgeAfter, Cue::NegationAfter]) || self.trails_resolved(at, it)
        };
        let by = match (at + 1..own.terms.end).find(is_verdict) {
            Some(by) => Some(by).filter(|&by| self.is_subject_of(at, by)),
            None => later.iter().find_map(|clause| {
                let by = clause.terms.clone().find(is_verdict)?;
                // "An opacity which is not seen on the lateral view" is still there.
                let is_main_verb = !self.has(own.words.clone(), VERBS)
                    && (!self.is(clause.words.start, &[Class::Pronoun])
                        || self.has(clause.words.start..terms[by].words.start, VERBS));
                let is_alone = !terms[at + 1..by].iter().any(Term::names);
                (is_alone && (is_main_verb || is_resolved(&terms[by]))).then_some(by)
            }),
        }?;
        // "The tube's tip is not seen" denies no tube.
        let is_of_tip = self.has(self.between(at, by), &[Class::Tip]) && !is_resolved(&terms[by]);
        if is_of_tip || self.is_given(at) {
            return None;
        }
        Some(if terms[by].is(&[Cue::HedgeAfter]) { State::Uncertain } else { State::Absent })
    }

    /// "Effusion, now resolved" and "after drain removal".
    fn trails_resolved(&self, at: usize, by: usize) -> bool {
        let terms = &self.terms;
        let is_bare = |word: usize| {
            self.is(word, &[Class::Adverb])
                || terms[at + 1..by].iter().any(|term| {
                    term.words.contains(&word)
                        && (term.is_modifier() || term.is(&[Cue::Comma, Cue::Dash]))
                })
        };
        let mut rest = terms[by + 1..].iter().take_while(|term| !term.divides());
        is_resolved(&terms[by])
            && self.between(at, by).all(is_bare)
            && !rest.any(|term| {
                term.is(&[Cue::ElsewhereAfter]) || term.names() && terms[by].is(&[Cue::Negation])
            })
    }

    fn is_subject_of(&self, at: usize, verdict: usize) -> bool {
        let between = &self.terms[at + 1..verdict];
        if between.iter().any(|term| term.is(&[Cue::Explanation, Cue::With])) {
            return false;
        }
        let own = self.terms[verdict].words.clone();
        // "Edema, effusion and pneumothorax are not seen", but "small effusion, edema is not seen".
        let is_list = self.terms[verdict].is(&[Cue::NegationAfter])
            && self.has(own.start - 1..own.end, &[Class::Plural])
            && between.iter().any(|term| term.is(&[Cue::And, Cue::Or]))
            && !self.terms[..at].last().is_some_and(Term::is_modifier)
            || self.trails_resolved(at, verdict);
        let standing = self.standing(self.terms[at].words.start, self.clause(at).words.start);
        // "After insertion of a drain the pneumothorax has resolved".
        let is_preamble =
            matches!(standing, Standing::Object(_)) && between.iter().any(Term::names);
        !is_preamble && (is_list || !between.iter().any(|term| term.is(&[Cue::Comma])))
    }

    /// "The apparent nodule is a nipple shadow" reports no nodule, and "may be one" doubts it.
    fn explained_away(&self, at: usize) -> Option<State> {
        let terms = &self.terms;
        let end = self.clauses_from(at).last()?.terms.end;
        let mut rest = (at + 1..end).take_while(|&it| !terms[it].names());
        let artefact = rest.find(|&it| terms[it].is(&[Cue::Artefact]))?;
        let passed = [Class::Definite, Class::Indefinite, Class::Adverb];
        let lead = (at + 1..=artefact).rfind(|&it| {
            !terms[it - 1].is_modifier() || terms[it - 1].words.end < terms[it].words.start
        });
        let link = self.word_before(terms[lead.unwrap_or(artefact)].words.start, &passed)?;
        let between = &terms[at + 1..artefact];
        let is_equated = self.is(link, &[Class::Copula])
            || between
                .iter()
                .any(|it| it.words.end > link && it.is(&[Cue::Explanation, Cue::Hedge]));
        let has = |cue: Cue| between.iter().any(|term| term.is(&[cue]));
        let is_doubted = has(Cue::Hedge)
            || has(Cue::Likely)
            || terms.get(artefact + 1).is_some_and(|next| next.is(&[Cue::Or]));
        (is_equated && !has(Cue::Negation) && !self.is_given(at)).then_some(if is_doubted {
            State::Uncertain
        } else {
            State::Omitted
        })
    }

    /// "Recommend a chest drain" reports no drain, but "recommend CT for the nodule" reports a nodule.
    fn is_elsewhere(&self, at: usize) -> bool {
        let terms = &self.terms;
        let decides = [Cue::Elsewhere, Cue::Definite, Cue::Stop, Cue::Comma, Cue::With, Cue::Colon];
        match (self.clause(at).terms.start..at).rfind(|&it| terms[it].is(&decides)) {
            Some(cue) if terms[cue].is(&[Cue::Elsewhere]) => {
                // It has had its object in "recommend a drain for left pneumothorax".
                let object = (cue + 1..at).find(|&it| terms[it].names());
                object.is_none_or(|object| {
                    let words = self.between(object, at);
                    !self.has(words.clone(), VERBS) && !self.has(words, &[Class::Linking])
                })
            }
            Some(cue) if terms[cue].is(&[Cue::Definite]) => false,
            // In "left pneumothorax - drain advised", only the drain is.
            _ => terms.get(at + 1).is_some_and(|next| {
                // A drain that "should be considered" is advice, and a pneumonia a doubt.
                let is_device = |it: &DevicePositions| terms[at].roles.contains(&Role::Name(it.of));
                next.is(&[Cue::ElsewhereAfter])
                    && (!next.is(&[Cue::HedgeAfter])
                        || self.language.positions.iter().any(is_device))
                    && !next.is_modifier()
                    && next.words.start == terms[at].words.end
            }),
        }
    }

    /// "Return if pneumonia develops" reports none, but "if the effusion grows" reports one.
    fn is_supposed(&self, at: usize) -> bool {
        let (terms, word) = (&self.terms, self.terms[at].words.start);
        let opens = |&it: &usize| {
            // Not the "if" of "unclear if".
            self.is(it, &[Class::Condition])
                && !terms.iter().any(|term| term.words.start < it && term.words.contains(&it))
        };
        let Some(condition) = (self.clause(at).words.start..word).rfind(opens) else {
            return false;
        };
        let mut within = (0..at).filter(|&it| terms[it].words.start > condition);
        !self.is_definite(at)
            && !within.any(|it| terms[it].is(&[Cue::Comma]) && !self.is_in_or_list(it))
    }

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
    fn negation_reaches(&self, cue: usize, at: usize) -> bool {
        let terms = &self.terms;
        // The "no" of "Edema: no, effusion" has been spent.
        let is_answer = terms[..cue].last().is_some_and(|term| term.is(&[Cue::Colon, Cue::Dash]))
            && terms[cue + 1].is(&[Cue::Comma]);
        // And so has the "removal of" in "after removal of the drain pneumothorax persists".
        let is_spent = is_resolved(&terms[cue])
            && terms[cue + 1..at].iter().rfind(|it| it.names() || it.divides()).is_some_and(|it| {
                !it.divides() && !it.roles.iter().any(|role| terms[at].roles.contains(role))
            });
        // A full stop is missing in "no effusion the lungs are hyperinflated".
        let runs_on = |it: usize| {
            terms[it].is_anatomy()
                && self.is(terms[it].words.end, VERBS)
                && terms[cue..it].iter().any(Term::names)
                && !matches!(self.escapes(cue, it), Standing::Object(_))
        };
        let begins_afresh = |joint: usize| {
            terms[joint].is(&[Cue::Comma, Cue::And, Cue::Dash])
                && !self.is_in_or_list(joint)
                && (self.is_complete(cue, joint) || self.asserts(cue, joint))
        };
        !is_answer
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
        if is_resolved(&terms[cue]) && terms[joint].is(&[Cue::And]) {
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
    fn hedge_reaches(&self, cue: usize, at: usize) -> bool {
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

    /// Whether the finding is one arm of "atelectasis or scarring".
    fn is_alternative(&self, at: usize) -> bool {
        let terms = &self.terms;
        let decides = |term: &&Term| term.divides() || term.is(&[Cue::Hedge]);
        let before = terms[..at].iter().rev().find(decides);
        let after = terms[at + 1..].first();
        let is_finding = |term: &Term| {
            term.names()
                || term.is_modifier() && term.roles.iter().any(|it| matches!(it, Role::Hint(_)))
        };
        let is_arm = before
            .is_some_and(|it| it.is(&[Cue::Or]) && terms[..at].iter().any(is_finding))
            || after.is_some_and(|it| it.is(&[Cue::Or]) && it.words.start == terms[at].words.end);
        // "No change in the effusion or the edema" doubts neither.
        let is_object = |it: usize| terms[it].names() && self.is_given(it);
        is_arm && !(self.is_definite(at) && (0..=at).any(is_object))
    }

    /// Whether its noun phrase begins with "the" or the like.
    fn is_definite(&self, at: usize) -> bool {
        let ends =
            [Class::Definite, Class::Indefinite, Class::Linking, Class::Locative, Class::Image];
        let joint = self.terms[..at].iter().rfind(|term| term.divides() || term.is(&[Cue::Hedge]));
        let mut phrase = joint.map_or(0, |joint| joint.words.end)..self.terms[at].words.start;
        phrase
            .rfind(|&word| self.is(word, &ends) || self.is(word, VERBS))
            .is_some_and(|word| self.is(word, &[Class::Definite]))
    }
}

fn ends_phrase(term: &Term) -> bool {
    term.is(&[Cue::Comma, Cue::Explanation, Cue::With])
}

fn is_resolved(term: &Term) -> bool {
    term.modifiers().any(|word| word == Modifier::RESOLVED)
}
