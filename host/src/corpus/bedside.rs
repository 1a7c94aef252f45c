//! Images from intensive care, such as Hannover's (Winther et al. 2020), listed in `films.csv`.
//! They have no labels. A pneumothorax is rare among them, so each one counts as a false alarm.

use std::path::Path;

use anyhow::Result;

use super::table::Table;
use super::{ReaderContext, Split, StateSet, Study, keep_downloaded};

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let (table, mut studies) = (folder.join("films.csv"), Vec::new());
    for row in Table::read(&table, &["image", "patient"])?.rows() {
        let path = folder.join("images").join(row.required("image")?);
        let mut study = context.film(path, row.required("patient")?, Split::Val);
        study.labels.set("pneumothorax", StateSet::NOT_RAISED.into());
        studies.push(study);
    }
    keep_downloaded(&mut studies, &table)?;
    Ok(studies)
}
