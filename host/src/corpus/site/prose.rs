//! A manifest's texts that the labeller cannot read.

use anyhow::{Result, ensure};
use plainfilm_models::text::{Language, Legibility};

use super::entry::Entry;

/// Clears a text such as "See PACS", and says whether it did.
pub fn drop_placeholder(entry: &mut Entry, language: &Language) -> Result<bool> {
    let text = format!("{}\n\n{}", entry.report, entry.impression);
    if entry.is_exported || text.trim().is_empty() {
        return Ok(false);
    }
    let legibility = language.legibility(&text);
    ensure!(
        legibility != Legibility::Foreign,
        "the report seems not to be in English, which is all that the labeller reads; give labels and no reports"
    );
    let is_placeholder = legibility == Legibility::Placeholder;
    if is_placeholder {
        (entry.report, entry.impression) = Default::default();
    }
    Ok(is_placeholder)
}
