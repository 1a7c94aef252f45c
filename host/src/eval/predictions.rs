//! Any system's predictions, from JSON, JSON Lines or a table.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::findings::Scheme;
use serde_json::{Deserializer, Value};

use crate::corpus::table::{Table, plain};
use crate::corpus::{Study, study_key};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_REPORT_BYTES: usize = 20_000;
const ID_KEYS: [&str; 3] = ["id", "image_id", "study_id"];
const REPORT_KEYS: [&str; 3] = ["report", "caption", "prediction"];
const ABNORMAL: &str = "abnormal_probability";

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub report: Option<String>,
    /// For each finding, then for "any finding at all".
    pub probabilities: Vec<Option<f32>>,
}

pub struct Predictions {
    pub name: String,
    /// By the study's own id.
    pub studies: HashMap<String, Prediction>,
}

/// One study's cells, by their [`plain`] names.
type Entry = HashMap<String, String>;

impl Predictions {
    pub fn read(path: &Path, studies: &[Study], scheme: &Scheme) -> Result<Self> {
        let size =
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.len();
        ensure!(size <= MAX_FILE_BYTES, "{} is over {} MiB", path.display(), MAX_FILE_BYTES >> 20);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let entries = match extension.to_str() {
            Some("json" | "jsonl" | "ndjson") => {
                from_json(path).with_context(|| path.display().to_string())?
            }
            _ => Table::read_with_prose(path, &["id"], &REPORT_KEYS)?
                .rows()
                .map(|row| row.cells())
                .collect(),
        };
        let studies =
            by_study(&entries, studies, scheme).with_context(|| path.display().to_string())?;
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            studies,
        })
    }

    pub fn has_reports(&self) -> bool {
        self.studies.values().any(|prediction| prediction.report.is_some())
    }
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
            entries.push(fields.filter_map(cell).collect());
        }
    }
    Ok(entries)
}

fn by_study(
    entries: &[Entry],
    studies: &[Study],
    scheme: &Scheme,
) -> Result<HashMap<String, Prediction>> {
    let ids: HashMap<String, &String> =
        studies.iter().map(|study| (study_key(&study.id), &study.id)).collect();
    let mut predictions = HashMap::new();
    for (number, entry) in (1..).zip(entries) {
        let id = first_of(entry, &ID_KEYS).with_context(|| format!("entry {number} has no id"))?;
        let Some(&study) = ids.get(&study_key(id)) else { bail!("{id:?} is no study in the data") };
        let prediction = prediction(entry, scheme).with_context(|| id.to_owned())?;
        let earlier = predictions.insert(study.clone(), prediction.clone());
        ensure!(
            earlier.is_none_or(|earlier| earlier == prediction),
            "{study} has two different predictions"
        );
    }
    let says_something =
        |one: &Prediction| one.report.is_some() || one.probabilities.iter().any(Option::is_some);
    ensure!(
        predictions.values().any(says_something),
        "it holds no report and no probability of a finding"
    );
    Ok(predictions)
}

fn first_of<'a>(entry: &'a Entry, keys: &[&str]) -> Option<&'a str> {
    keys.iter()
        .filter_map(|key| entry.get(&plain(key)))
        .map(|text| text.trim())
        .find(|text| !text.is_empty())
}

fn prediction(entry: &Entry, scheme: &Scheme) -> Result<Prediction> {
    let report = first_of(entry, &REPORT_KEYS);
    ensure!(
        report.map_or(0, str::len) <= MAX_REPORT_BYTES,
        "its report is over {MAX_REPORT_BYTES} bytes"
    );
    let probability = |id: &str| {
        let parse = |text: &str| {
            let (number, scale) =
                text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
            let value = number
                .trim()
                .replace(',', ".")
                .parse()
                .ok()
                .map(|value: f64| (value / scale) as f32);
            let value = value.filter(|value| (0.0..=1.0).contains(value));
            value.with_context(|| format!("{id} is {text:?}, not a probability from 0 to 1"))
        };
        first_of(entry, &[id]).map(parse).transpose()
    };
    let ids = scheme.kinds().iter().map(|kind| kind.id.as_str()).chain([ABNORMAL]);
    Ok(Prediction {
        report: report.map(Into::into),
        probabilities: ids.map(probability).collect::<Result<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::StateSet;

    fn read(name: &str, text: &str) -> Result<(String, Option<f32>)> {
        let (scheme, folder) = (Scheme::standard(), tempfile::tempdir()?);
        let studies =
            [Study { id: "CXR12".to_owned(), ..Study::made_up(&scheme, StateSet::UNKNOWN) }];
        fs::write(folder.path().join(name), text)?;
        let found =
            &Predictions::read(&folder.path().join(name), &studies, &scheme)?.studies["CXR12"];
        let report = found.report.as_deref().unwrap_or_default().replace('\n', " ");
        Ok((report, found.probabilities[scheme.position("pleural_effusion").unwrap()]))
    }

    #[test]
    fn a_prediction_reads_alike_however_it_was_saved() {
        for (name, text) in [
            (
                "a.jsonl",
                r#"{"id": "CXR12", "report": "Big, round. Clear.", "findings": {"pleural_effusion": {"probability": 0.25}}}"#,
            ),
            (
                "a.JSON",
                "\u{feff}[{\"Image_ID\": 12, \"caption\": \"Big, round. Clear.\",\r\n \"Pleural Effusion\": \"25%\"}]",
            ),
            ("a.csv", "id,report,pleural_effusion\nCXR12_IM-0133,\"Big, round. Clear.\",0.25\n"),
            (
                "a.txt",
                "My run\r\n\r\nPleural Effusion;Report;ID\r\n0,25;\"Big, round.\r\nClear.\";cxr12\r\n;;\r\n",
            ),
        ] {
            assert_eq!(
                read(name, text).unwrap(),
                ("Big, round. Clear.".to_owned(), Some(0.25)),
                "{text}"
            );
        }
    }

    #[test]
    fn what_cannot_be_scored_is_named() {
        for (name, text, expected) in [
            ("a.csv", "id,report\n13,Clear.", "\"13\" is no study in the data"),
            ("a.csv", "id,report\n12,Clear.\nCXR12,Big.", "CXR12 has two different predictions"),
            (
                "a.csv",
                "id,report\n12,Big, round.",
                "line 2: the row has more cells than the header",
            ),
            ("a.csv", "id,report\n12,\"Big.\n13,Clear.\n", "a quotation mark is not closed"),
            ("a.csv", "id,text\n12,Clear.", "it holds no report"),
            ("a.csv", "id,edema\n12,25", "12: edema is \"25\", not a probability"),
            ("a.jsonl", "{\"id\": 12}\n{\"report\": \"Clear.\"}", "entry 2 has no id"),
            ("a.jsonl", "{\"id\": 12}\n{\"id\"", "line 2"),
        ] {
            let error = format!("{:#}", read(name, text).unwrap_err());
            assert!(error.contains(name) && error.contains(expected), "{error}");
        }
    }
}
