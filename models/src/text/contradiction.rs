//! Holding what a person typed against the findings.

use std::slice;

use serde::{Deserialize, Serialize};

use super::labels::{Label, Labels};
use super::shorthand::plain_sentences;
use super::{Grammar, prose};
use crate::findings::{Finding, FindingId, Severity, Side, State};

/// A clause of these words alone, with one of the first, calls the whole study normal.
const ALL_IS_WELL: [&str; 2] = [
    "negative normal unremarkable nad wnl",
    "a an and ap appearance appearances appears are cardiopulmonary chest cxr essentially exam examination \
     film findings for age frontal is lateral limits of pa portable radiograph radiographs study the this \
     views within x-ray xray",
];
/// Likewise, for one that denies any disease.
const NOTHING_IS_WRONG: [&str; 2] = [
    "no without",
    "abnormalities abnormality active acute are cardiac cardiopulmonary chest demonstrated detected disease \
     evidence evident finding findings identified in intrathoracic is noted of or pathology process pulmonary \
     radiographic seen significant the there thoracic",
];
/// A sentence with one of these is not about what this study shows.
const ELSEWHERE: &str =
    "history recommend recommended advise advised mimic mimics mimicking simulating";
/// A denial with one of these denies only a kind or an earlier state of its finding.
const QUALIFIERS: &str = "tension new increasing enlarging worsening prior previous";

/// The study store keeps these, so a change needs a migration there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Contradiction {
    pub sentence: String,
    pub finding: FindingId,
    /// What the sentence makes of it.
    pub said: Finding,
}

impl Grammar {
    /// An undecided finding has none: it is checked once it is decided.
    pub fn contradictions(&self, findings: &Labels, text: &str) -> Vec<Contradiction> {
        let mut found = Vec::new();
        for words in plain_sentences(text).iter().filter(|words| !uses(words, ELSEWHERE)) {
            // What follows "other" or "otherwise" denies only what has not been said.
            let excepted = words.iter().position(|word| word == "other" || word == "otherwise");
            let before = &words[..excepted.unwrap_or(words.len())];
            let (labels, denied) = (self.label_sentence(words), self.denied(before, findings));
            for (place, kind) in self.scheme.kinds().iter().enumerate() {
                let said = match labels[place] {
                    said if said.state.is_raised() => said,
                    _ if denied.contains(&place) => State::Absent.into(),
                    _ => continue,
                };
                if clashes(said, findings[place], before) {
                    let sentence = prose(slice::from_ref(words));
                    found.push(Contradiction { sentence, finding: kind.id, said: said.into() });
                }
            }
        }
        // A raised kind already says that there is the wider finding.
        found.retain(|one| {
            let explains = |(part, wider): (usize, usize)| {
                self.scheme.kinds()[wider].id == one.finding
                    && findings[part].state.is_raised()
                    && !findings[wider].state.is_raised()
            };
            !(one.said.state().is_raised() && self.parts().any(explains))
        });
        found
    }

    /// The findings that a sentence denies by name, and the raised ones that it sweeps away.
    fn denied(&self, words: &[String], findings: &Labels) -> Vec<usize> {
        let (kinds, labels) = (self.scheme.kinds(), self.label_sentence(words));
        let is_named = |place: usize| labels[place].state == State::Absent;
        let mut swept = self.swept(words);
        let kinds_of_denied =
            self.parts().filter(|&(part, wider)| is_named(wider) && kinds[part].urgent);
        swept.extend(kinds_of_denied.map(|(part, _)| part));
        // After a comma, a bare "normal" belongs to what came before.
        let clauses =
            words.split(|word| word == ",").filter(|clause| clause.len() > 1 || words.len() == 1);
        for clause in
            clauses.filter(|it| consists_of(it, ALL_IS_WELL) || consists_of(it, NOTHING_IS_WRONG))
        {
            swept.extend(
                (0..kinds.len())
                    .filter(|&place| kinds[place].urgent || !uses(clause, "acute active")),
            );
        }
        let is_swept = |place: usize| swept.contains(&place) && findings[place].state.is_raised();
        (0..kinds.len()).filter(|&place| is_named(place) || is_swept(place)).collect()
    }
}

fn uses(words: &[String], list: &str) -> bool {
    words.iter().any(|word| list.split(' ').any(|listed| listed == word))
}

fn consists_of(words: &[String], [keys, fillers]: [&str; 2]) -> bool {
    uses(words, keys) && words.chunks(1).all(|word| uses(word, keys) || uses(word, fillers))
}

/// A finding that is omitted is left to the person's own words.
fn clashes(said: Label, known: Label, words: &[String]) -> bool {
    match (said.state, known.state) {
        (_, State::Undecided | State::Omitted) | (State::Absent, State::Absent) => false,
        (State::Absent, _) => !is_narrower(words, known),
        _ => {
            let sides = said.side.zip(known.side);
            said.state != known.state
                || sides.is_some_and(|(said, known)| said != known && known != Side::Bilateral)
                || said.severity.zip(known.severity).is_some_and(|(said, known)| said != known)
        }
    }
}

/// "No left effusion" leaves a right one standing, and "no large effusion" a small one.
fn is_narrower(denial: &[String], known: Label) -> bool {
    let text = format!("{} ", denial.join(" "));
    let names = |side: Side| {
        [format!("no {side}"), format!("of {side}")].iter().any(|phrase| text.contains(phrase))
            || text.ends_with(&format!("on the {side} "))
    };
    let is_other_side = match known.side {
        Some(Side::Left) => names(Side::Right) && !uses(denial, "left"),
        Some(Side::Right) => names(Side::Left) && !uses(denial, "right"),
        _ => false,
    };
    let is_larger = text.contains("no large") && known.severity != Some(Severity::Severe);
    known.state.is_raised() && (is_other_side || is_larger || uses(denial, QUALIFIERS))
}
