//! Radiologists' labels for some of ChestX-ray14's images (Nabulsi et al. 2021). They were read
//! from the images and not mined from reports, so thresholds are chosen on them. Nothing is
//! trained on them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::image_index::{self, ImageIndex};
use super::table::{self, Row, Table, plain};
use super::{ImageFile, Labels, ReaderContext, Split, StateSet, Study};

const COLUMNS: [&str; 3] = ["Image ID", "Patient ID", "Abnormal"];
/// The two of the five readers who had no vote in the labels.
const OUTSIDE_READERS: [u64; 2] = [4_343_882_583, 4_343_880_271];

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let file = table::find(folder, "labels.csv").with_context(|| {
        format!("{} has no all_findings_expert_labels_test_labels.csv", folder.display())
    })?;
    let (table, index) = (Table::read(&file, &COLUMNS)?, ImageIndex::of(folder)?);
    let opinions =
        table::find(folder, "individual_readers.csv").map(|file| read_opinions(&file, context));
    let mut opinions = opinions.transpose()?.unwrap_or_default();
    let mut studies = Vec::new();
    for row in table.rows() {
        let id = image_index::key(row.required("Image ID")?);
        let Some(path) = index.find(&id) else { continue };
        let mut labels = labels(&table, &row, context)?;
        let both = OUTSIDE_READERS.iter().map(|&reader| opinions.remove(&(id.clone(), reader)));
        labels.other_readers = both.collect::<Option<_>>().unwrap_or_default();
        studies.push(Study {
            source: context.source,
            // As the NIH reader has it, so that their other images are known for theirs.
            patient: format!("nih-{}", row.whole("Patient ID")?),
            split: Split::Val,
            images: vec![ImageFile::new(path.clone(), false)],
            labels,
            report: None,
            extra_report: None,
            impression: String::new(),
            groups: Vec::new(),
            id,
        });
    }
    ensure!(!studies.is_empty(), "{} names none of the images beside it", file.display());
    studies.sort_by(|a, b| a.id.cmp(&b.id));
    studies.dedup_by(|a, b| a.id == b.id);
    Ok(studies)
}

/// By image and reader.
fn read_opinions(file: &Path, context: &ReaderContext) -> Result<HashMap<(String, u64), Labels>> {
    let table = Table::read(file, &[&COLUMNS[..], &["Reader ID"]].concat())?;
    let opinion = |row: Row| {
        let key = (image_index::key(row.required("Image ID")?), row.whole("Reader ID")?);
        Ok((key, labels(&table, &row, context)?))
    };
    table.rows().map(opinion).collect()
}

fn labels(table: &Table, row: &Row, context: &ReaderContext) -> Result<Labels> {
    let mut labels = context.unknown_labels();
    for (id, names) in context.scheme.ids().zip(context.names) {
        let columns = names.nih.iter().filter(|name| table.header().contains(&plain(name)));
        let answers = columns.map(|column| row.yes_or_no(column)).collect::<Result<Vec<bool>>>()?;
        if !answers.is_empty() {
            labels[id] = StateSet::raised_if(answers.contains(&true)).into();
        }
    }
    labels.set_any_finding(StateSet::raised_if(row.yes_or_no("Abnormal")?));
    Ok(labels)
}
