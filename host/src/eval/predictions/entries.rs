//! The entries of a predictions file: JSON, JSON Lines or a table.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Deserializer, Value};

use crate::corpus::table::{Row, Table, plain};

const MAX_FILE_BYTES: u64 = 1 << 30;
pub const ID_KEYS: [&str; 3] = ["id", "image_id", "study_id"];
pub const REPORT_KEYS: [&str; 4] = ["report", "hypothesis", "caption", "prediction"];
pub const REFERENCE: &str = "reference";

pub struct Entry {
    /// By their [`plain`] names.
    cells: HashMap<String, String>,
    /// The images of a line of `plainfilm draft --json`, which has no id.
    pub files: Vec<String>,
}

impl Entry {
    /// The first of these cells that is not empty.
    pub fn first_of(&self, keys: &[&str]) -> Option<&str> {
        let cells = keys.iter().filter_map(|key| self.cells.get(&plain(key)));
        cells.map(|text| text.trim()).find(|text| !text.is_empty())
    }

    /// An entry that brings its own reference needs no id, and goes by its number.
    pub fn id(&self, number: usize) -> Option<String> {
        let numbered = || self.cells.contains_key(REFERENCE).then(|| number.to_string());
        self.first_of(&ID_KEYS).map(str::to_owned).or_else(numbered)
    }
}

pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let size = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.len();
    ensure!(size <= MAX_FILE_BYTES, "{} is over {} MiB", path.display(), MAX_FILE_BYTES >> 20);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if matches!(extension.to_str(), Some("json" | "jsonl" | "ndjson")) {
        return from_json(path).with_context(|| path.display().to_string());
    }
    let table = Table::read_with_prose(
        path,
        &["id|reference"],
        &[&REPORT_KEYS[..], &[REFERENCE]].concat(),
    )?;
    let entry = |row: Row| {
        // With no id to check, a stray line would pass for a reference that got an empty report.
        let is_whole = !row.text("id").is_empty() || row.values().count() > 1;
        ensure!(is_whole, row.fault("the row has only one cell"));
        Ok(Entry { cells: row.cells(), files: Vec::new() })
    };
    table.rows().map(entry).collect()
}

/// Objects, one after another or in an array. `findings` may hold the probabilities, as `draft` gives them.
fn from_json(path: &Path) -> Result<Vec<Entry>> {
    let text = fs::read_to_string(path)?;
    let mut entries = Vec::new();
    for value in Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
        let objects = match value? {
            Value::Array(objects) => objects,
            object => vec![object],
        };
        for object in objects {
            let object = object.as_object().context("an entry is not a JSON object")?;
            let findings = object.iter().filter(|(key, _)| plain(key) == "findings");
            let fields = object
                .iter()
                .chain(findings.filter_map(|(_, findings)| findings.as_object()).flatten());
            let cell =
                |(key, value): (&String, &Value)| match value.get("probability").unwrap_or(value) {
                    Value::Null => Some((plain(key), String::new())),
                    Value::String(text) => Some((plain(key), text.clone())),
                    Value::Number(number) => Some((plain(key), number.to_string())),
                    _ => None,
                };
            let files = object.get("files").and_then(Value::as_array).into_iter().flatten();
            let files = files.filter_map(Value::as_str).map(str::to_owned).collect();
            entries.push(Entry { cells: fields.filter_map(cell).collect(), files });
        }
    }
    Ok(entries)
}
