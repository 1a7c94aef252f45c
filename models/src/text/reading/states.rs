//! Whether the cues around a mention assert, doubt or deny it.

use crate::findings::{Severity, Side, State};
use crate::text::lexicon::{Cue, Term};

/// The state of the finding at `at`, from the cues at or after `start`. It is omitted if the
/// sentence speaks of something other than this image.
pub(super) fn state(terms: &[Term], start: usize, at: usize) -> State {
    let ends_clause = |term: &Term| term.is(&[Cue::Stop, Cue::With]);
    let start = terms[start..at].iter().rposition(ends_clause).map_or(start, |stop| start + stop);
    let following = terms[at + 1..]
        .iter()
        .take_while(|term| !term.is(&[Cue::Stop, Cue::Comma, Cue::Explanation, Cue::With]));
    let follows = |cue: Cue| following.clone().any(|term| term.is(&[cue]));
    let verdict = following.clone().find(|term| term.is(&[Cue::HedgeAfter, Cue::NegationAfter]));
    let negation = (start..at).rfind(|&cue| terms[cue].is(&[Cue::Negation]));
    let hedge = (start..at).rfind(|&cue| terms[cue].is(&[Cue::Hedge]));

    if is_elsewhere(terms, at) {
        State::Omitted
    } else if verdict.is_some_and(|term| term.is(&[Cue::HedgeAfter])) {
        State::Uncertain
    } else if verdict.is_some() || negation.is_some_and(|cue| negation_reaches(terms, cue, at)) {
        // "No pneumothorax on the prior study" says nothing of this one.
        if follows(Cue::Earlier) && verdict.is_none() { State::Omitted } else { State::Absent }
    } else if hedge.is_some_and(|cue| hedge_reaches(terms, cue, at)) || is_alternative(terms, at) {
        State::Uncertain
    } else {
        State::Present
    }
}

/// "Recommend a chest drain" reports no drain, but "recommend CT for the nodule" reports a nodule.
fn is_elsewhere(terms: &[Term], at: usize) -> bool {
    let decides = [Cue::Elsewhere, Cue::Definite, Cue::Stop, Cue::Comma, Cue::With, Cue::Colon];
    match terms[..at].iter().rfind(|term| term.is(&decides)) {
        Some(term) if term.is(&[Cue::Elsewhere]) => true,
        Some(term) if term.is(&[Cue::Definite]) => false,
        // In "left pneumothorax - drain advised", only the drain is.
        _ => terms.get(at + 1).is_some_and(|next| {
            next.is(&[Cue::ElsewhereAfter])
                && !next.is_modifier()
                && next.words.start == terms[at].words.end
        }),
    }
}

/// "No edema, small effusion" asserts the effusion; "no edema, large effusion or mass" does not.
fn negation_reaches(terms: &[Term], cue: usize, at: usize) -> bool {
    let asserts = |term: &Term| {
        term.is(&[Cue::Hedge, Cue::Asserting])
            || term.modifiers().any(|word| {
                Side::from_word(&word).is_some()
                    || Severity::from_word(&word).is_some()
                    || word.millimetres().is_some()
            })
    };
    // The "no" of "Edema: no, effusion" has been spent.
    let is_answer = terms[..cue].last().is_some_and(|term| term.is(&[Cue::Colon, Cue::Dash]))
        && terms[cue + 1].is(&[Cue::Comma]);
    !is_answer
        && !(cue..at).any(|joint| {
            let mut clause = terms[joint..].iter().take_while(|term| !term.is(&[Cue::Stop]));
            terms[joint].is(&[Cue::Comma, Cue::And, Cue::Dash])
                && asserts(&terms[joint + 1])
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
    before.is_some_and(|term| term.is(&[Cue::Or]) && terms[..at].iter().any(Term::names))
        || after.is_some_and(|term| term.is(&[Cue::Or]) && term.words.start == terms[at].words.end)
}
