//! Gives each side and severity in a sentence to the finding that it belongs to.

use super::Grammar;
use super::labels::Label;
use super::lexicon::{Cue, Term};
use super::mentions::Mention;
use crate::findings::{Severity, Side};

const SIDES: [(Cue, Side); 3] =
    [(Cue::Left, Side::Left), (Cue::Right, Side::Right), (Cue::Bilateral, Side::Bilateral)];
const SEVERITIES: [(Cue, Severity); 3] = [
    (Cue::Mild, Severity::Mild),
    (Cue::Moderate, Severity::Moderate),
    (Cue::Severe, Severity::Severe),
];

impl Grammar {
    /// Returns whether every modifier found a finding that can carry it.
    pub(super) fn attach_modifiers(&self, terms: &[Term], mentions: &mut [Mention]) -> bool {
        let mut all_attached = true;
        for (at, term) in terms.iter().enumerate() {
            let (side, severity) = (meaning(term, SIDES), meaning(term, SEVERITIES));
            if side.is_none() && severity.is_none() {
                continue;
            }
            let owner = owner(terms, mentions, at);
            let mut attached = false;
            for mention in mentions.iter_mut().filter(|mention| Some(mention.term) == owner) {
                let kind = &self.scheme.kinds()[mention.place];
                let fits = if side.is_some() {
                    self.scheme.is_sided(kind.id)
                } else {
                    self.scheme.is_graded(kind.id)
                };
                if fits && mention.finding.state.is_raised() {
                    add_modifiers(&mut mention.finding, side, severity);
                    attached = true;
                }
            }
            all_attached &= attached;
        }
        self.share_sides(terms, mentions);
        all_attached
    }

    /// In "left opacity, likely atelectasis or scarring", all three are on the left.
    fn share_sides(&self, terms: &[Term], mentions: &mut [Mention]) {
        for next in 1..mentions.len() {
            let (first, second) = (mentions[next - 1], mentions[next]);
            let between = &terms[first.term..second.term];
            let same_thing = between.iter().any(|term| term.is(&[Cue::Explanation, Cue::Or]))
                && !between.iter().any(|term| term.is(&[Cue::Stop, Cue::With]));
            let takes_side = |mention: Mention| {
                self.scheme.is_sided(self.scheme.kinds()[mention.place].id)
                    && mention.finding.state.is_raised()
            };
            if same_thing && takes_side(first) && takes_side(second) {
                mentions[next].finding.side = second.finding.side.or(first.finding.side);
                mentions[next - 1].finding.side = first.finding.side.or(second.finding.side);
            }
        }
    }
}

/// Left and right make bilateral, and the worse severity stands.
pub(super) fn add_modifiers(finding: &mut Label, side: Option<Side>, severity: Option<Severity>) {
    finding.side = finding.side.into_iter().chain(side).reduce(Side::and);
    finding.severity = finding.severity.max(severity);
}

fn meaning<T>(term: &Term, meanings: [(Cue, T); 3]) -> Option<T> {
    meanings.into_iter().find(|(cue, _)| term.is(&[*cue])).map(|(_, value)| value)
}

/// The term of the mention that the modifier at `at` describes.
fn owner(terms: &[Term], mentions: &[Mention], at: usize) -> Option<usize> {
    let mut places = mentions.iter().map(|mention| mention.term);
    let next = places.clone().find(|&term| term > at);
    let previous = places.rfind(|&term| term < at);
    let joined = |from: usize, to: usize| !terms[from + 1..to].iter().any(Term::divides);
    // "Left and right effusions", "effusion on the left and on the right".
    let is_side = |term: &Term| meaning(term, SIDES).is_some();
    let paired = |from: usize, to: usize| {
        let mut joints = (from + 1..to).filter(|&joint| terms[joint].divides());
        joints.all(|joint| {
            terms[joint].is(&[Cue::And, Cue::Comma])
                && (is_side(&terms[joint - 1]) || is_side(&terms[joint + 1]))
                && terms[joint..=to].iter().any(is_side)
        })
    };
    let free = |from: usize, to: usize| !terms[from..to].iter().any(|term| term.is(&[Cue::Other]));

    (next.filter(|&next| joined(at, next) && free(at, next)))
        .or(previous.filter(|&previous| is_side(&terms[at]) && joined(previous, at)))
        .or(next.filter(|&next| paired(at, next) && free(at, next)))
        .or(previous.filter(|&previous| is_side(&terms[at]) && paired(previous, at)))
        // "The effusion is small", but not "effusion beside a small lymph node".
        .or(previous.filter(|&previous| joined(previous, at) && at + 1 == terms.len()))
}
