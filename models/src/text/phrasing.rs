//! Our own sentences for each finding, filled in from the language's templates.

use super::labels::{Label, Labels};
use super::{Grammar, LanguageError, sentences};
use crate::findings::{Finding, Severity, Side, State};

#[derive(Clone, Debug)]
pub(super) struct Templates {
    pub present: Vec<String>,
    pub uncertain: Vec<String>,
    pub absent: Vec<String>,
}

impl Grammar {
    /// Sentences that say just this finding; none if its state is not one that prose states.
    /// The first is the one used for repair and in the impression.
    pub fn phrasings(&self, place: usize, finding: Label) -> Vec<Vec<String>> {
        self.templates(place, finding.state).iter().map(|text| self.fill(text, finding)).collect()
    }

    /// Every way in which prose can state the finding at `place`: each stated state, with each
    /// side and severity that the scheme allows.
    pub fn statements(&self, place: usize) -> Vec<Label> {
        let kind = &self.scheme.kinds()[place];
        let sides = Side::ALL.iter().copied().filter(|_| self.scheme.is_sided(kind.id)).map(Some);
        let severities =
            Severity::ALL.iter().copied().filter(|_| self.scheme.is_graded(kind.id)).map(Some);
        let mut statements = vec![State::Absent.into()];
        for state in [State::Present, State::Uncertain] {
            for side in sides.clone().chain([None]) {
                for severity in severities.clone().chain([None]) {
                    statements.push(Label { state, side, severity });
                }
            }
        }
        statements
    }

    pub(super) fn first_phrasing(&self, place: usize, finding: Label) -> Option<Vec<String>> {
        self.templates(place, finding.state).first().map(|text| self.fill(text, finding))
    }

    /// Sentences that deny several findings at once, as radiologists do.
    pub fn denial_lists(&self) -> Vec<Vec<String>> {
        let mut denials = Vec::new();
        for names in &self.denial_lists {
            let mut subsets = vec![Vec::new()];
            for name in names {
                let longer = subsets.iter().map(|subset| [subset, &[name.as_str()][..]].concat());
                subsets.extend(longer.collect::<Vec<_>>());
            }
            for subset in subsets {
                if let Some((last, others @ [_, ..])) = subset.split_last() {
                    denials.extend(sentences(&format!("no {} or {last}", others.join(", "))));
                }
            }
        }
        denials.retain(|words| self.is_writable(words));
        denials
    }

    /// The sentence that mends a draft in which the finding at `place` is missing or wrong.
    pub fn repair(&self, findings: &Labels, place: usize) -> Option<Vec<String>> {
        let remainder = self.remainder(findings, place).map(<[String]>::to_vec);
        remainder.or_else(|| self.first_phrasing(place, findings[place]))
    }

    /// Repair has nothing to fall back on, so a language whose repairs are wrong is refused.
    pub(super) fn check_repairs(&self) -> Result<(), LanguageError> {
        for (place, kind) in self.scheme.kinds().iter().enumerate() {
            let undecided = self.statements(place).into_iter().map(|own| (own, State::Undecided));
            for (finding, others) in undecided.chain([(State::Absent.into(), State::Present)]) {
                let mut findings: Labels = self.wordings.iter().map(|_| others.into()).collect();
                findings[place] = finding;
                let words = self.repair(&findings, place).unwrap_or_default();
                if !self.permits(&findings, &words) {
                    return Err(LanguageError::WrongPhrasing {
                        finding: format!("{}={}", kind.id, Finding::from(finding)),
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

    fn fill(&self, template: &str, finding: Label) -> Vec<String> {
        // Braces alternate with plain text, so every second piece is a slot.
        let pieces = template.split(['{', '}']).enumerate();
        let text: String = pieces
            .map(|(at, piece)| if at % 2 == 1 { self.slot(piece, finding) } else { piece.into() })
            .collect();
        text.split_whitespace().map(String::from).collect()
    }

    fn slot(&self, slot: &str, finding: Label) -> String {
        let by_number = |one, many| if finding.side == Some(Side::Bilateral) { many } else { one };
        if let Some((one, many)) = slot.split_once('/') {
            by_number(one, many).into()
        } else if let Some(ending) = slot.strip_prefix("side") {
            finding
                .side
                .map(|side| [side.word(), by_number(ending, "")].concat())
                .unwrap_or_default()
        } else if let Some(words) = self.grades.get(slot) {
            finding.severity.map(|severity| words[severity as usize].clone()).unwrap_or_default()
        } else {
            slot.into()
        }
    }
}
