//! CheXpert (Irvin et al. 2019). Its `valid.csv`, which radiologists labelled, is our test split.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::completion;
use super::table::{self, Table};
use super::{ImageFile, ReaderContext, Split, Study};

/// Of the training patients: about 1,300 of the whole set.
const VALIDATION_SHARE: f64 = 0.02;

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let training = table::find(folder, "train.csv")
        .with_context(|| format!("{} has no train.csv", folder.display()))?;
    let top = training.with_file_name("");
    let columns: Vec<&str> =
        completion::chexpert_columns(context.names).chain(["Path", "Frontal/Lateral"]).collect();
    let mut studies: BTreeMap<String, Study> = BTreeMap::new();
    for (file, is_test) in [(Some(training.clone()), false), (table::find(&top, "valid.csv"), true)]
    {
        let Some(file) = file else { continue };
        for row in Table::read(&file, &columns)?.rows() {
            // Its paths start with the name of the download, which users change.
            let path = row.required("Path")?.to_lowercase();
            let parts: Vec<&str> = path.split(['/', '\\']).collect();
            let Some(parts @ [_, patient, study, _]) = parts.last_chunk() else {
                return Err(
                    row.fault("Path is not like train/patient00001/study1/view1_frontal.jpg")
                );
            };
            let lateral = super::is_lateral(row.text("Frontal/Lateral"))
                .ok_or_else(|| row.fault("Frontal/Lateral is neither"))?;
            let (id, patient) = (format!("{patient}-{study}"), format!("chexpert-{patient}"));
            let labels =
                context.labels(Some(completion::chexpert_labels(&row, context.names)?), None);
            let study = studies.entry(id.clone()).or_insert_with(|| Study {
                source: context.source,
                id,
                split: if is_test {
                    Split::Test
                } else {
                    Split::by_hash(&patient, [VALIDATION_SHARE, 0.0])
                },
                patient,
                images: Vec::new(),
                labels,
                report: None,
                impression: String::new(),
                groups: super::groups(row.text("Sex"), row.decimal("Age").ok(), row.text("AP/PA")),
            });
            let path = top.join(parts.join("/"));
            if study.images.iter().all(|image| image.path != path) {
                study.images.push(ImageFile::new(path, lateral));
            }
        }
    }
    let mut studies = studies.into_values().collect();
    super::keep_downloaded(&mut studies, &training).map(|()| studies)
}
