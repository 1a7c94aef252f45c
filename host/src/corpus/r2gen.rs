//! R2Gen's layout (Chen et al. 2020): `annotation.json` and `images/`. It has no labels, so they come from its reports.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::{IntoParallelRefMutIterator, ParallelIterator};
use serde::Deserialize;
use serde_json::Value;

use super::{ImageFile, ReaderContext, Split, Study, mimic, table};

#[derive(Deserialize)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    report: String,
    #[serde(default)]
    image_path: Vec<String>,
    /// In its MIMIC edition, which has an entry for each image.
    study_id: Option<Value>,
    subject_id: Option<Value>,
}

pub fn entries(path: &Path) -> Result<impl Iterator<Item = (Split, Entry)>> {
    #[derive(Deserialize)]
    struct Annotation {
        train: Vec<Entry>,
        val: Vec<Entry>,
        test: Vec<Entry>,
    }
    let read = || {
        anyhow::Ok(serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?)
    };
    let Annotation { train, val, test } =
        read().with_context(|| format!("cannot read {}", path.display()))?;
    let splits = [(Split::Train, train), (Split::Val, val), (Split::Test, test)];
    Ok(splits
        .into_iter()
        .flat_map(|(split, entries)| entries.into_iter().map(move |entry| (split, entry))))
}

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let file = folder.join("annotation.json");
    let views =
        table::find(folder, "-metadata.csv").map(|path| mimic::read_views(&path)).transpose()?;
    let (mut studies, mut splits) = (BTreeMap::new(), HashMap::new());
    for (split, entry) in entries(&file)? {
        let text =
            |value: &Option<Value>| Some(value.as_ref()?.to_string().trim_matches('"').to_owned());
        ensure!(
            entry.study_id.is_none() || views.is_some(),
            "{} does not say which images are lateral; put MIMIC's mimic-cxr-2.0.0-metadata.csv.gz beside it",
            file.display()
        );
        let id = text(&entry.study_id).map_or(entry.id.clone(), |study| format!("s{study}"));
        ensure!(
            *splits.entry(id.clone()).or_insert(split) == split,
            "{}: {id} is in two splits",
            file.display()
        );
        let study = studies.entry(id.clone()).or_insert_with(|| Study {
            source: context.source,
            // So that a patient who is also read through MIMIC's own layout is seen to be the same.
            patient: text(&entry.subject_id)
                .map_or(format!("r2gen-{id}"), |subject| format!("mimic-{subject}")),
            id,
            split,
            images: Vec::new(),
            labels: context.unknown_labels(),
            report: Some(entry.report).filter(|report| !report.trim().is_empty()),
            extra_report: None,
            impression: String::new(),
            groups: Vec::new(),
        });
        for (place, path) in entry.image_path.iter().enumerate() {
            let lateral =
                views.as_ref().map_or(Some(place > 0), |views| views.get(&entry.id).copied());
            study.images.extend(
                lateral.map(|lateral| ImageFile::new(folder.join("images").join(path), lateral)),
            );
        }
    }
    let mut studies: Vec<Study> = studies.into_values().collect();
    studies
        .par_iter_mut()
        .for_each(|study| study.labels = context.labels(None, study.report.as_deref()));
    super::keep_downloaded(&mut studies, &file).map(|()| studies)
}
