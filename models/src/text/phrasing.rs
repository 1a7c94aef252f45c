//! Our own sentences for each finding, filled in from the language's templates.

use super::{Language, LanguageError};
use crate::findings::{Finding, Findings, Severity, Side, State};

#[derive(Clone, Debug)]
pub(super) struct Templates {
    pub present: Vec<String>,
    pub uncertain: Vec<String>,
    pub absent: Vec<String>,
}

impl Language {
    /// Sentences that say just this finding; none if its state is not one that prose states.
    /// The first is the one used for repair and in the impression.
    pub fn phrasings(&self, place: usize, finding: Finding) -> Vec<Vec<String>> {
        self.templates(place, finding.state).iter().map(|text| self.fill(text, finding)).collect()
    }

    /// Every way in which prose can state the finding at `place`: each stated state, with each
    /// side and severity that the scheme allows.
    pub fn statements(&self, place: usize) -> Vec<Finding> {
        let kind = &self.scheme.kinds()[place];
        let sides = Side::ALL.iter().copied().filter(|_| kind.sided).map(Some);
        let severities = Severity::ALL.iter().copied().filter(|_| kind.graded).map(Some);
        let mut statements = vec![State::Absent.into()];
        for state in [State::Present, State::Uncertain] {
            for side in sides.clone().chain([None]) {
                for severity in severities.clone().chain([None]) {
                    statements.push(Finding { state, side, severity });
                }
            }
        }
        statements
    }

    pub(super) fn first_phrasing(&self, place: usize, finding: Finding) -> Option<Vec<String>> {
        self.templates(place, finding.state).first().map(|text| self.fill(text, finding))
    }

    /// Repair has nothing to fall back on, so a language whose repairs are wrong is refused.
    pub(super) fn check_repairs(&self) -> Result<(), LanguageError> {
        for (place, kind) in self.scheme.kinds().iter().enumerate() {
            for finding in self.statements(place) {
                let mut alone: Findings =
                    self.wordings.iter().map(|_| State::Undecided.into()).collect();
                alone[place] = finding;
                let words = self.first_phrasing(place, finding).unwrap_or_default();
                if !self.permits(&alone, &words) {
                    return Err(LanguageError::WrongPhrasing {
                        finding: format!("{}={finding}", kind.id),
                        sentence: words.join(" "),
                    });
                }
            }
        }
        Ok(())
    }

    fn templates(&self, place: usize, state: State) -> &[String] {
        let templates = &self.wordings[place].templates;
        match state {
            State::Present => &templates.present,
            State::Uncertain => &templates.uncertain,
            State::Absent => &templates.absent,
            State::Omitted | State::Undecided | State::NotAssessed => &[],
        }
    }

    fn fill(&self, template: &str, finding: Finding) -> Vec<String> {
        // Braces alternate with plain text, so every second piece is a slot.
        let pieces = template.split(['{', '}']).enumerate();
        let text: String = pieces
            .map(|(at, piece)| if at % 2 == 1 { self.slot(piece, finding) } else { piece })
            .collect();
        text.split_whitespace().map(String::from).collect()
    }

    fn slot<'a>(&'a self, slot: &'a str, finding: Finding) -> &'a str {
        if let Some((one, many)) = slot.split_once('/') {
            if finding.side == Some(Side::Bilateral) { many } else { one }
        } else if slot == "side" {
            finding.side.map_or("", Side::word)
        } else if let Some(words) = self.grades.get(slot) {
            finding.severity.map_or("", |severity| &words[severity as usize])
        } else {
            slot
        }
    }
}
