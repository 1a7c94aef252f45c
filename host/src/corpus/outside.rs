//! Pneumonias from many hospitals (Cohen et al. 2020; Haghanifar et al. 2020), listed in `films.csv`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use image::ImageFormat;
use plainfilm_models::graphs::Tube;

use super::table::{Table, plain};
use super::{Label, ReaderContext, Split, StateSet, Study};

const COLUMNS: [&str; 7] =
    ["image", "case", "use", "pneumothorax", "diagnosis", "consolidation", "intubated"];

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let mut studies = Vec::new();
    for row in Table::read(&folder.join("films.csv"), &COLUMNS)?.rows() {
        let path = folder.join("images").join(row.required("image")?);
        if !is_png_or_jpeg(&path) {
            continue;
        }
        let split = Split::named(row.required("use")?);
        let split = split.ok_or_else(|| row.fault("use is neither train nor validate"))?;
        let mut study = context.film(path, row.required("case")?, split);
        let known =
            |column| (!row.text(column).is_empty()).then(|| row.yes_or_no(column)).transpose();
        for name in ["pneumothorax", "consolidation"] {
            let states = known(name)?.map_or(StateSet::UNKNOWN, StateSet::raised_if);
            study.labels.set(name, Label::firm(states));
        }
        let is_consolidated = known("consolidation")? == Some(true);
        if is_consolidated {
            let opacity = Label { reference: StateSet::UNKNOWN, ..Label::firm(StateSet::RAISED) };
            study.labels.set("lung_opacity", opacity);
        }
        if !["", "nofinding"].contains(&&*plain(row.text("diagnosis"))) {
            study.labels.set("tuberculosis", StateSet::NOT_RAISED.into());
        }
        study.labels.tubes[Tube::Endotracheal as usize] = known("intubated")?;
        study.groups = super::groups("", None, row.text("view").trim_end_matches(" Supine"));
        studies.push(study);
    }
    Ok(studies)
}

/// These were saved from web pages, and a few are not what their names say.
fn is_png_or_jpeg(path: &Path) -> bool {
    let mut start = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(image::guess_format(&start), Ok(ImageFormat::Png | ImageFormat::Jpeg))
}
