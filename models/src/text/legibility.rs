//! Whether a text is a report that the labeller can read. That matters, since its silence counts as a denial.

use super::Language;

/// A report that names no finding still has one of these.
const CHEST_WORDS: &str = "abnormal abnormalities abnormality acute cardiac cardiopulmonary chest clear \
    disease findings heart lung lungs mediastinum nad negative normal pleural pulmonary unremarkable";
const ENGLISH_WORDS: &str = "and are is of the there with";
/// Denials in other languages, which the labeller would take for assertions.
const FOREIGN_DENIALS: &str = "aucun aucune bez brak geen ingen kein keine keinen não nessun nessuna ohne pas sans sem senza sin";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Legibility {
    Report,
    /// It says nothing about the chest, as "See PACS" does.
    Placeholder,
    Foreign,
}

impl Language {
    pub fn legibility(&self, text: &str) -> Legibility {
        let lower = text.to_lowercase();
        let words: Vec<&str> = lower.split(|c: char| !c.is_alphabetic()).collect();
        let has = |list: &str| list.split(' ').any(|word| words.contains(&word));
        if !has(ENGLISH_WORDS) && has(FOREIGN_DENIALS) {
            Legibility::Foreign
        } else if has(CHEST_WORDS) || self.label(text).stated().next().is_some() {
            Legibility::Report
        } else {
            Legibility::Placeholder
        }
    }
}
