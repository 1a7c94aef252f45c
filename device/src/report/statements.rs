//! What the coded formats say: one statement for each occurrence of a finding.

use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{FindingId, Occurrence, State};

use super::codes::{self, Code};
use crate::store::revision::Revision;
use crate::wording::capitalised;

pub struct Statement<'a> {
    /// The finding's id, with a number after it for any occurrence but the first.
    pub key: String,
    pub entry: &'a Entry,
    pub occurrence: &'a Occurrence,
    pub state: Code<'static>,
    /// The model's, in percent. Only an unreviewed draft has it.
    pub certainty: Option<f64>,
    /// A signer's own words.
    pub sentence: Option<&'a str>,
    pub is_corrected: bool,
    /// It is what makes the report critical.
    pub is_critical: bool,
}

/// A signed report states only what its text does, or what a person set. `critical` is the site's list.
pub fn of<'a>(revision: &'a Revision, critical: &[FindingId]) -> Vec<Statement<'a>> {
    let is_signed = revision.signer.is_some();
    let corrected = revision.addendum.iter().flat_map(|it| it.corrected.iter().flatten());
    let is_stated = |entry: &&Entry| {
        !is_signed
            || entry.state() == State::Obscured
            || entry.state().is_stated() && (entry.edited || !entry.unworded)
    };
    let entries = revision.coded_findings().into_iter().flat_map(|draft| &draft.findings);
    let mut statements = Vec::new();
    for entry in entries.filter(is_stated) {
        let is_models = !is_signed && !entry.edited && entry.state() != State::NotAssessed;
        let probability = entry.probability.filter(|_| is_models);
        for (number, occurrence) in (1..).zip(entry.finding.occurrences()) {
            statements.extend(codes::state(occurrence.state).map(|state| Statement {
                key: if number == 1 {
                    entry.id.to_string()
                } else {
                    format!("{}-{number}", entry.id)
                },
                entry,
                occurrence,
                state,
                certainty: probability.map(|it| (f64::from(it) * 1000.0).round() / 10.0),
                sentence: occurrence.sentence.as_deref().filter(|_| is_signed),
                is_corrected: corrected.clone().any(|id| *id == entry.id),
                is_critical: revision.critical.is_some()
                    && critical.contains(&entry.id)
                    && !entry.can_wait
                    && occurrence.state.is_raised(),
            }));
        }
    }
    statements
}

impl<'a> Statement<'a> {
    pub fn finding(&self) -> Code<'a> {
        codes::finding(self.entry, self.occurrence)
    }

    /// Each with the concept that it is a value of.
    pub fn modifiers(&self) -> impl Iterator<Item = (Code<'static>, Code<'a>)> + use<'a> {
        let words = self.occurrence.modifiers.iter().filter(|word| word.millimetres().is_none());
        let id = self.entry.id;
        words.map(move |word| codes::modifier(id, word))
    }

    pub fn millimetres(&self) -> Option<(Code<'static>, u16)> {
        Some((codes::length(self.occurrence), self.occurrence.millimetres()?))
    }

    /// HL7's code, which FHIR shares.
    pub fn abnormal_flag(&self) -> Option<&'static str> {
        self.occurrence.state.is_raised().then_some(if self.is_critical { "AA" } else { "A" })
    }
}

/// As in "Pneumothorax: left, 17 mm", or "Pneumothorax: uncertain".
pub fn in_words(entry: &Entry, occurrence: &Occurrence) -> String {
    let modifiers = occurrence.modifiers.iter().map(|word| match word.millimetres() {
        Some(millimetres) => format!("{millimetres} mm"),
        None => codes::modifier(entry.id, word).1.meaning().to_lowercase(),
    });
    let state = (occurrence.state != State::Present).then(|| occurrence.state.to_string());
    let words: Vec<_> = state.into_iter().chain(modifiers).collect();
    let colon = if words.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", capitalised(&entry.name), words.join(", "))
}
