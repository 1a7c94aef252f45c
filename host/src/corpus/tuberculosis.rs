//! Two collections of tuberculosis: TBX11K's boxed images (Liu et al. 2020), and any set that keeps
//! its patients and its controls in two folders, as that of Chauhan et al. 2014 does.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::image::Region;

use super::image_index::ImageIndex;
use super::table::{Table, plain};
use super::{Label, ReaderContext, Split, StateSet, Study};

const TUBERCULOSIS: &str = "tuberculosis";
const EDGES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];
/// Validation, and test.
const HELD_OUT: [f64; 2] = [0.15, 0.0];

pub fn read_boxed(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let table = Table::read(&folder.join("boxes.csv"), &[&["image", "kind"], &EDGES[..]].concat())?;
    let (index, mut studies) = (ImageIndex::of(folder)?, BTreeMap::new());
    for row in table.rows() {
        let name = row.required("image")?;
        let Some(path) = index.find(name) else { continue };
        let study = studies.entry(path).or_insert_with(|| {
            let mut study = context.film(path.clone(), name, Split::by_hash(name, HELD_OUT));
            study.labels.set(TUBERCULOSIS, Label::firm(StateSet::RAISED));
            study.labels.set_any_finding(StateSet::RAISED);
            study
        });
        let (width, height) =
            image::image_dimensions(path).with_context(|| path.display().to_string())?;
        let edge = |at: usize| anyhow::Ok(row.decimal(EDGES[at])? / [width, height][at % 2] as f32);
        let region = Region { left: edge(0)?, top: edge(1)?, right: edge(2)?, bottom: edge(3)? };
        study.add_box(TUBERCULOSIS, region);
        if plain(row.text("kind")) == "active" {
            let opacity = Label { reference: StateSet::UNKNOWN, ..Label::firm(StateSet::RAISED) };
            study.labels.set("lung_opacity", opacity);
            study.add_box("lung_opacity", region);
        }
    }
    Ok(studies.into_values().collect())
}

pub fn read_with_controls(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let mut studies = Vec::new();
    for (group, is_ill) in [("tb", true), ("controls", false)] {
        for (name, path) in ImageIndex::of(&folder.join(group))?.sorted() {
            let mut study = context.film(path, &format!("{group}-{name}"), Split::Val);
            study.labels.set(TUBERCULOSIS, StateSet::raised_if(is_ill).into());
            study.labels.set_any_finding(StateSet::raised_if(is_ill));
            studies.push(study);
        }
    }
    Ok(studies)
}
