//! Any system's predictions, from JSON, JSON Lines or a table.

mod entries;
mod study_index;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::findings::Scheme;

use self::entries::{Entry, REFERENCE, REPORT_KEYS};
use self::study_index::StudyIndex;
use crate::corpus::Study;

const MAX_REPORT_BYTES: usize = 20_000;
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

/// The studies of a file that brings its own references, and so needs no corpus.
pub fn references(path: &Path, scheme: &Scheme) -> Result<Vec<Study>> {
    let (mut studies, mut ids) = (Vec::new(), HashSet::new());
    for (number, entry) in (1..).zip(entries::read(path)?) {
        let at = format!("{}, entry {number}", path.display());
        let (id, reference) = entry
            .id(number)
            .zip(entry.first_of(&[REFERENCE]))
            .with_context(|| format!("{at} has no reference; give it one, or give --data"))?;
        ensure!(
            reference.len() <= MAX_REPORT_BYTES,
            "{at}: its reference is over {MAX_REPORT_BYTES} bytes"
        );
        ensure!(ids.insert(id.clone()), "{at}: an earlier entry has the id {id:?}");
        studies.push(Study::of_report(id, reference.to_owned(), scheme));
    }
    Ok(studies)
}

impl Prediction {
    /// Of two images of one study, which `draft` took for two studies: the more abnormal one's
    /// report, and the higher of each probability.
    fn joined(self, other: Self) -> Self {
        let (mut first, second) = if other.probabilities.last() > self.probabilities.last() {
            (other, self)
        } else {
            (self, other)
        };
        for (own, theirs) in first.probabilities.iter_mut().zip(second.probabilities) {
            *own = own.iter().copied().chain(theirs).reduce(f32::max);
        }
        first
    }
}

impl Predictions {
    pub fn read(path: &Path, studies: &[Study], scheme: &Scheme) -> Result<Self> {
        let entries = entries::read(path)?;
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

fn by_study(
    entries: &[Entry],
    studies: &[Study],
    scheme: &Scheme,
) -> Result<HashMap<String, Prediction>> {
    let (index, mut predictions, mut strangers) =
        (StudyIndex::new(studies), HashMap::<_, Prediction>::new(), 0);
    for (number, entry) in (1..).zip(entries) {
        let Some(id) = entry.id(number) else {
            ensure!(!entry.files.is_empty(), "entry {number} has no id");
            let new = prediction(entry, scheme).with_context(|| format!("entry {number}"))?;
            match entry.files.iter().find_map(|file| index.by_file(file.as_ref())) {
                Some(study) => {
                    let both =
                        predictions.remove(&study.id).into_iter().fold(new, Prediction::joined);
                    predictions.insert(study.id.clone(), both);
                }
                None => strangers += 1,
            }
            continue;
        };
        let Some(study) = index.by_id(&id) else { bail!("{id:?} is no study in the data") };
        let has_its_reference = entry
            .first_of(&[REFERENCE])
            .is_none_or(|own| !study.images.is_empty() || study.report.as_deref() == Some(own));
        ensure!(has_its_reference, "the reference of {id} differs from the first file's");
        let prediction = prediction(entry, scheme).context(id)?;
        let earlier = predictions.insert(study.id.clone(), prediction.clone());
        ensure!(
            earlier.is_none_or(|earlier| earlier == prediction),
            "{} has two different predictions",
            study.id
        );
    }
    if strangers > 0 {
        eprintln!("left out {strangers} drafts of images that are in no study of the data");
    }
    let says_something =
        |one: &Prediction| one.report.is_some() || one.probabilities.iter().any(Option::is_some);
    ensure!(
        predictions.values().any(says_something),
        "it holds no report and no probability of a finding"
    );
    Ok(predictions)
}

fn prediction(entry: &Entry, scheme: &Scheme) -> Result<Prediction> {
    let report = entry.first_of(&REPORT_KEYS);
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
        entry.first_of(&[id]).map(parse).transpose()
    };
    let ids = scheme.kinds().iter().map(|kind| kind.id.as_str()).chain([ABNORMAL]);
    Ok(Prediction {
        report: report.map(Into::into),
        probabilities: ids.map(probability).collect::<Result<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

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
            ("a.csv", "reference,hypothesis\nTotal", "line 2: the row has only one cell"),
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
