//! Where a sentence speaks of a finding, and whether it asserts, doubts or denies it.

use super::Grammar;
use super::labels::Label;
use super::lexicon::{Cue, Role, Term};
use crate::findings::State;

/// How many words may lie between a sign and its site: "enlargement of the heart".
const MAX_GAP_BEFORE_SITE: usize = 3;
/// And the other way round: "the heart is again seen to be mildly enlarged".
const MAX_GAP_AFTER_SITE: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub place: usize,
    /// The term that names the finding, or that describes its site.
    pub term: usize,
    pub finding: Label,
}

impl Grammar {
    /// The mentions in a sentence, in its order and still without modifiers.
    pub(super) fn mentions(&self, words: &[String], terms: &[Term]) -> Vec<Mention> {
        let mut mentions = Vec::new();
        for (at, term) in terms.iter().enumerate() {
            for &role in term.roles {
                let found = match role {
                    Role::Name(place) => Some((place, at, state(terms, 0, at))),
                    Role::Suggestion(place) => match state(terms, 0, at) {
                        State::Present => Some((place, at, State::Uncertain)),
                        state => Some((place, at, state)),
                    },
                    Role::Hint(place) if self.wordings[place].context.occur_in(words) => {
                        Some((place, at, state(terms, 0, at)))
                    }
                    Role::Denial(place) => ruled_out(terms, at).map(|state| (place, at, state)),
                    Role::Site(place) | Role::WiderSite(place) => described(terms, at, place)
                        .filter(|&(by, _)| {
                            role == Role::Site(place) || terms[by].is(&[Cue::Normal])
                        })
                        .map(|(by, state)| (place, by, state)),
                    _ => None,
                };
                if let Some((place, term, state)) = found {
                    mentions.push(Mention { place, term, finding: state.into() });
                }
            }
        }
        mentions.sort_by_key(|mention| mention.term);
        mentions
    }
}

/// "Clear" and "normal" rule a finding out; "not clear" says nothing definite.
fn ruled_out(terms: &[Term], at: usize) -> Option<State> {
    let negated = terms[..at].last().is_some_and(|before| {
        before.is(&[Cue::Negation]) && before.words.end == terms[at].words.start
    });
    (!negated).then_some(State::Absent)
}

/// The term that describes the site at `site`, and the state that follows from it.
fn described(terms: &[Term], site: usize, place: usize) -> Option<(usize, State)> {
    let describes = |term: &Term| {
        term.is(&[Cue::Normal, Cue::Borderline])
            || term.roles.iter().any(|role| matches!(role, Role::Sign(_)))
    };
    let ends_search = |at: &usize| {
        describes(&terms[*at]) || terms[*at].is(&[Cue::Stop, Cue::With]) || names(&terms[*at])
    };
    let normal = |at: usize| terms[at].is(&[Cue::Normal]);
    let fits = |at: &usize| {
        terms[*at].is(&[Cue::Normal, Cue::Borderline])
            || terms[*at].roles.contains(&Role::Sign(place))
    };

    let before = (0..site).rev().find(ends_search).filter(fits).filter(|&at| leads(terms, at));
    let after = (site + 1..terms.len()).find(ends_search).filter(fits).filter(|&at| {
        let near = terms[at].words.start - terms[site].words.end <= MAX_GAP_AFTER_SITE
            && !terms[site..at].iter().any(|term| term.is(&[Cue::Comma]));
        // "Normal" reaches back over a whole list; a sign does not.
        !leads(terms, at) && (normal(at) || near)
    });
    let adjacent = before.filter(|&at| !terms[at..site].iter().any(Term::divides));
    let by = adjacent.or(after).or(before.filter(|&at| normal(at)))?;

    let state = if normal(by) {
        ruled_out(terms, by)?
    } else if terms[by].is(&[Cue::Borderline]) {
        State::Uncertain
    } else {
        // In "no effusion, the heart is enlarged" the site begins a clause of its own.
        let is_predicate = terms[by].words.start > terms[site].words.end;
        let start = terms[..site].iter().rposition(Term::divides).filter(|_| is_predicate);
        state(terms, start.map_or(0, |at| at + 1), by)
    };
    Some((by, state))
}

/// Whether the description at `at` stands before its noun, as in "normal heart size".
fn leads(terms: &[Term], at: usize) -> bool {
    let mut following = terms[at + 1..].iter().filter(|term| !term.is(&[Cue::Left, Cue::Right]));
    following.next().is_some_and(|next| {
        let is_noun = next.is(&[Cue::Other])
            || names(next) && !terms[at].is(&[Cue::Normal])
            || next.roles.iter().any(|role| matches!(role, Role::Site(_) | Role::WiderSite(_)));
        is_noun && next.words.start - terms[at].words.end <= MAX_GAP_BEFORE_SITE
    })
}

fn names(term: &Term) -> bool {
    term.roles
        .iter()
        .any(|role| matches!(role, Role::Name(_) | Role::Suggestion(_) | Role::Hint(_)))
}

/// The state of the finding at `at`, from the cues at or after `start`.
fn state(terms: &[Term], start: usize, at: usize) -> State {
    let ends_clause = |term: &Term| term.is(&[Cue::Stop, Cue::With]);
    let start = terms[start..at].iter().rposition(ends_clause).map_or(start, |stop| start + stop);
    let mut following = terms[at + 1..]
        .iter()
        .take_while(|term| !term.is(&[Cue::Stop, Cue::Comma, Cue::Explanation, Cue::With]));
    let verdict = following.find(|term| term.is(&[Cue::HedgeAfter, Cue::NegationAfter]));

    let negation = (start..at).rfind(|&cue| terms[cue].is(&[Cue::Negation]));
    let hedge = (start..at).rfind(|&cue| terms[cue].is(&[Cue::Hedge]));
    if verdict.is_some_and(|term| term.is(&[Cue::HedgeAfter])) {
        State::Uncertain
    } else if verdict.is_some() || negation.is_some_and(|cue| negation_reaches(terms, cue, at)) {
        State::Absent
    } else if hedge.is_some_and(|cue| hedge_reaches(terms, cue, at)) || is_alternative(terms, at) {
        State::Uncertain
    } else {
        State::Present
    }
}

/// "No edema, small effusion" asserts the effusion; "no edema, large effusion or mass" does not.
fn negation_reaches(terms: &[Term], cue: usize, at: usize) -> bool {
    let qualifiers =
        [Cue::Mild, Cue::Moderate, Cue::Severe, Cue::Left, Cue::Right, Cue::Bilateral, Cue::Hedge];
    !(cue..at).any(|joint| {
        let mut clause = terms[joint..].iter().take_while(|term| !term.is(&[Cue::Stop]));
        terms[joint].is(&[Cue::Comma, Cue::And])
            && terms[joint + 1].is(&qualifiers)
            && !clause.any(|term| term.is(&[Cue::Or]))
    })
}

/// A hedge passes a comma only in a list: "may represent edema, scarring or pneumonia".
fn hedge_reaches(terms: &[Term], cue: usize, at: usize) -> bool {
    let comma = (cue..at).rfind(|&joint| terms[joint].is(&[Cue::Comma]));
    comma.is_none_or(|comma| terms[comma..].iter().any(|term| term.is(&[Cue::Or, Cue::And])))
}

/// Whether the finding is one arm of "atelectasis or scarring".
fn is_alternative(terms: &[Term], at: usize) -> bool {
    let decides = |term: &&Term| term.divides() || term.is(&[Cue::Hedge]);
    let before = terms[..at].iter().rev().find(decides);
    let after = terms[at + 1..].first();
    before.is_some_and(|term| term.is(&[Cue::Or]) && terms[..at].iter().any(names))
        || after.is_some_and(|term| term.is(&[Cue::Or]) && term.words.start == terms[at].words.end)
}
