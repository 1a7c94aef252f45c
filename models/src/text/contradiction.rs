//! Holding what a person typed against the findings.

use std::slice;

use serde::{Deserialize, Serialize};

use super::{Language, prose, sentences};
use crate::findings::{Finding, Findings, Side, State};

/// A sentence of these words alone, with one of the first, calls the whole study normal.
const ALL_IS_WELL: [&str; 2] = [
    "negative normal unremarkable nad wnl",
    ", a an appearance appearances appears are cardiopulmonary chest cxr essentially exam examination \
     film findings for age is limits of radiograph radiographs study the this within x-ray xray",
];
/// Likewise, for one that denies any disease.
const NOTHING_IS_WRONG: [&str; 2] = [
    "no without",
    ", abnormalities abnormality active acute cardiopulmonary chest disease evidence finding findings \
     identified in intrathoracic is of or pathology process radiographic seen significant the there",
];

/// The study store keeps these, so a change needs a migration there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contradiction {
    pub sentence: String,
    /// The finding's id.
    pub finding: String,
    /// What the sentence makes of it.
    pub said: Finding,
}

impl Language {
    /// An undecided finding has none: it is checked once it is decided.
    pub fn contradictions(&self, findings: &Findings, text: &str) -> Vec<Contradiction> {
        let mut found = Vec::new();
        for words in sentences(text) {
            let (labels, swept) = (self.label_sentence(&words), self.swept(&words));
            let is_acute_only = words.iter().any(|word| word == "acute" || word == "active");
            let denies_all =
                [ALL_IS_WELL, NOTHING_IS_WRONG].iter().any(|it| consists_of(&words, it));
            let excepts = words.iter().any(|word| word == "otherwise" || word == "other");
            for (place, kind) in self.scheme.kinds().iter().enumerate() {
                let is_swept =
                    swept.contains(&place) || denies_all && (kind.urgent || !is_acute_only);
                let is_denied = is_swept && findings[place].state.is_raised();
                let said = match labels[place] {
                    said if said.state.is_stated() => said,
                    _ if is_denied => State::Absent.into(),
                    _ => continue,
                };
                let is_exception = excepts && said.state == State::Absent;
                if clashes(said, findings[place], &words) && !is_exception {
                    let sentence = prose(slice::from_ref(&words));
                    found.push(Contradiction { sentence, finding: kind.id.clone(), said });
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
            !(one.said.state.is_raised() && self.scheme.parts().any(explains))
        });
        found
    }
}

fn consists_of(words: &[String], [keys, fillers]: &[&str; 2]) -> bool {
    let is_in = |list: &str, word: &String| list.split(' ').any(|listed| listed == word);
    words.iter().any(|word| is_in(keys, word))
        && words.iter().all(|word| is_in(keys, word) || is_in(fillers, word))
}

fn clashes(said: Finding, known: Finding, words: &[String]) -> bool {
    match (said.state, known.state) {
        (_, State::Undecided) | (State::Absent, State::Absent | State::Omitted) => false,
        // "No left effusion" leaves a right one standing.
        (State::Absent, _) => {
            let names = |side: Side| words.iter().any(|word| word.starts_with(side.word()));
            let other = match known.side {
                Some(Side::Left) => names(Side::Right) && !names(Side::Left),
                Some(Side::Right) => names(Side::Left) && !names(Side::Right),
                _ => false,
            };
            !other
        }
        _ => {
            let sides = said.side.zip(known.side);
            said.state != known.state
                || sides.is_some_and(|(said, known)| said != known && known != Side::Bilateral)
                || said.severity.zip(known.severity).is_some_and(|(said, known)| said != known)
        }
    }
}
