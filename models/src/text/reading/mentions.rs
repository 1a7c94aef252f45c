//! Where a sentence speaks of a finding.

use super::states::state;
use crate::findings::{FindingId, State};
use crate::text::Language;
use crate::text::lexicon::{Cue, Role, Term};

/// How many words may lie between a sign and its site: "enlargement of the heart".
const MAX_GAP_BEFORE_SITE: usize = 3;
/// And the other way round: "the heart is again seen to be mildly enlarged".
const MAX_GAP_AFTER_SITE: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub id: FindingId,
    /// The term that names the finding, or that describes its site.
    pub term: usize,
    /// Omitted if it is only a heading, or is not about this image.
    pub state: State,
}

impl Language {
    /// The mentions in a sentence, in its order.
    pub(super) fn mentions(&self, words: &[String], terms: &[Term]) -> Vec<Mention> {
        let mut mentions: Vec<Mention> = Vec::new();
        for (at, term) in terms.iter().enumerate() {
            let named =
                |id| self.answer(words, terms, (id, at)).unwrap_or_else(|| state(terms, 0, at));
            for &role in term.roles {
                let found = match role {
                    Role::Name(id) => Some((id, at, named(id))),
                    Role::Suggestion(id) => match named(id) {
                        State::Present => Some((id, at, State::Uncertain)),
                        state => Some((id, at, state)),
                    },
                    Role::Hint(id)
                        if !mentions.iter().any(|earlier| self.is_kind_of(earlier.id, id)) =>
                    {
                        self.is_hinted(words, terms, (id, at)).then(|| (id, at, named(id)))
                    }
                    Role::Denial(id) => ruled_out(terms, at).map(|state| (id, at, state)),
                    Role::Site(id) | Role::WiderSite(id) => described(terms, at, id)
                        .filter(|&(by, _)| role == Role::Site(id) || terms[by].is(&[Cue::Normal]))
                        .map(|(by, state)| (id, by, state)),
                    _ => None,
                };
                // One word may describe two sites of one finding.
                let is_new =
                    |&(id, term, _): &_| !mentions.iter().any(|it| (it.id, it.term) == (id, term));
                if let Some((id, term, state)) = found.filter(is_new) {
                    mentions.push(Mention { id, term, state });
                }
            }
        }
        mentions.sort_by_key(|mention| mention.term);
        self.recast(terms, &mut mentions);
        mentions
    }

    fn is_kind_of(&self, part: FindingId, wider: FindingId) -> bool {
        part == wider || self.scheme.kind(&part).is_some_and(|kind| kind.part_of == Some(wider))
    }

    /// A hint needs its context in the same clause, and must not be describing another finding.
    fn is_hinted(&self, words: &[String], terms: &[Term], (id, at): (FindingId, usize)) -> bool {
        let ends_clause = |term: &&Term| term.is(&[Cue::Comma, Cue::With, Cue::Stop]);
        let start = terms[..at].iter().rfind(ends_clause).map_or(0, |term| term.words.end);
        let end = terms[at..].iter().find(ends_clause).map_or(words.len(), |term| term.words.start);
        let next = terms[at + 1..].iter().find(|term| !term.is_modifier() || term.names());
        let context = &self.findings[&id].context;
        let is_adjective = next.is_some_and(|next| {
            next.names()
                && !context.occur_in(&words[next.words.clone()])
                && next.words.start - terms[at].words.end <= MAX_GAP_BEFORE_SITE
        });
        !is_adjective && context.occur_in(&words[start..end])
    }

    /// A "calcified left nodule" is a granuloma, and a tube that "is misplaced" a misplaced tube.
    fn recast(&self, terms: &[Term], mentions: &mut [Mention]) {
        for (at, term) in terms.iter().enumerate() {
            for role in term.roles {
                let Role::Recast(id) = *role else { continue };
                let from = self.entry(id).recasts.as_ref().map(|recast| recast.finding);
                let is_joined = |mention: &&mut Mention| {
                    let between = &terms[mention.term.min(at)..mention.term.max(at)];
                    Some(mention.id) == from && !between.iter().any(Term::divides)
                };
                let nearest = mentions.iter_mut().filter(is_joined);
                let Some(mention) = nearest.min_by_key(|it| it.term.abs_diff(at)) else { continue };
                // "The tube is not misplaced" still reports a tube.
                match (mention.term < at).then(|| state(terms, mention.term, at)) {
                    Some(State::Absent) => {}
                    Some(State::Uncertain) => (mention.id, mention.state) = (id, State::Uncertain),
                    _ => mention.id = id,
                }
            }
        }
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
fn described(terms: &[Term], site: usize, id: FindingId) -> Option<(usize, State)> {
    let is_sign = |term: &Term| term.roles.iter().any(|role| matches!(role, Role::Sign(_)));
    let normal = |at: usize| terms[at].is(&[Cue::Normal]);
    let describes =
        |at: usize| terms[at].is(&[Cue::Normal, Cue::Borderline]) || is_sign(&terms[at]);
    let ends_search =
        |&at: &usize| describes(at) || terms[at].is(&[Cue::Stop, Cue::With]) || terms[at].names();
    let fits = |&at: &usize| {
        terms[at].is(&[Cue::Normal, Cue::Borderline]) || terms[at].roles.contains(&Role::Sign(id))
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
    let is_noun = |term: &Term| {
        term.is(&[Cue::Other]) || term.is_site() || term.names() && !terms[at].is(&[Cue::Normal])
    };
    let is_passed =
        |term: &&Term| !is_noun(term) && (term.is_modifier() || term.is(&[Cue::Definite]));
    let next = terms[at + 1..].iter().find(|term| !is_passed(term));
    next.is_some_and(|next| {
        let is_heading =
            terms.iter().any(|it| it.words.start == next.words.end && it.is(&[Cue::Colon]));
        is_noun(next)
            && !is_heading
            && next.words.start - terms[at].words.end <= MAX_GAP_BEFORE_SITE
    })
}
