//! Whether a manifest's text is a report that the labeller can read. Its silence counts as a denial.

use anyhow::{Result, ensure};
use plainfilm_models::text::Language;

use super::entry::Entry;

/// A report that names no finding still has one of these.
const CHEST_WORDS: &str = "abnormal abnormalities abnormality acute cardiac cardiopulmonary chest clear \
    disease findings heart lung lungs mediastinum nad negative normal pleural pulmonary unremarkable";
const ENGLISH_WORDS: &str = "and are is of the there with";
/// Denials in other languages, which the labeller would take for assertions.
const FOREIGN_DENIALS: &str = "aucun aucune bez brak geen ingen kein keine keinen não nessun nessuna ohne pas sans sem senza sin";

/// Clears a text such as "See PACS", and says whether it did.
pub fn drop_placeholder(entry: &mut Entry, language: &Language) -> Result<bool> {
    let text = format!("{}\n\n{}", entry.report, entry.impression);
    if entry.is_exported || text.trim().is_empty() {
        return Ok(false);
    }
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphabetic()).collect();
    let has = |list: &str| list.split(' ').any(|word| words.contains(&word));
    ensure!(
        has(ENGLISH_WORDS) || !has(FOREIGN_DENIALS),
        "the report seems not to be in English, which is all that the labeller reads; give labels and no reports"
    );
    let is_placeholder = !has(CHEST_WORDS) && language.label(&text).stated().next().is_none();
    if is_placeholder {
        (entry.report, entry.impression) = Default::default();
    }
    Ok(is_placeholder)
}
