//! CheXpert (Irvin et al. 2019). Its `valid.csv`, which radiologists labelled, is our test split.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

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
    let patients = patient_folders(folder, &top)?;
    let mut studies: BTreeMap<String, Study> = BTreeMap::new();
    let mut missing = 0;
    for (file, is_test) in [(Some(training.clone()), false), (table::find(&top, "valid.csv"), true)]
    {
        let Some(file) = file else { continue };
        for row in Table::read(&file, &columns)?.rows() {
            // Its paths start with the name of the download, which users change.
            let path = row.required("Path")?.to_lowercase();
            let parts: Vec<&str> = path.split(['/', '\\']).collect();
            let Some([patient, study, file_name]) = parts.last_chunk() else {
                return Err(
                    row.fault("Path is not like train/patient00001/study1/view1_frontal.jpg")
                );
            };
            let Some(path) = patients.get(*patient).map(|own| own.join(study).join(file_name))
            else {
                missing += 1;
                continue;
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
                extra_report: None,
                impression: String::new(),
                groups: super::groups(row.text("Sex"), row.decimal("Age").ok(), row.text("AP/PA")),
            });

            if study.images.iter().all(|image| image.path != path) {
                study.images.push(ImageFile::new(path, lateral));
            }
        }
    }
    if missing > 0 {
        eprintln!(
            "{}: left out {missing} images whose patients have no folder",
            training.display()
        );
    }
    let mut studies = studies.into_values().collect();
    super::keep_downloaded(&mut studies, &training).map(|()| studies)
}

/// By name. The first downloads have them in `train/` and `valid/`, beside the tables in `top`.
/// Stanford's current one deals the training patients into batches beside `top`.
fn patient_folders(folder: &Path, top: &Path) -> Result<HashMap<String, PathBuf>> {
    let mut patients: HashMap<String, PathBuf> = HashMap::new();
    let mut entries =
        WalkDir::new(folder).follow_links(true).max_depth(4).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.with_context(|| format!("cannot list {}", folder.display()))?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if entry.file_type().is_dir() && entry.depth() > 0 && name.starts_with("patient") {
            entries.skip_current_dir();
            if entry.path().starts_with(top) || !patients.contains_key(&name) {
                patients.insert(name, entry.into_path());
            }
        }
    }
    Ok(patients)
}
