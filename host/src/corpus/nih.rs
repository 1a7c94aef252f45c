//! ChestX-ray14 (Wang et al. 2017). Rows whose image was not downloaded are left out.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::refusal::MIN_AGE_YEARS;
use plainfilm_models::view::Region;

use super::image_index::{self, ImageIndex};
use super::label_sources::SourceNames;
use super::table::{Row, Table, plain};
use super::{HELD_OUT, Image, Label, Source, Split, StateSet, Study};

const NO_FINDING: &str = "No Finding";
/// Labels that make a film abnormal but stand for none of the scheme's findings.
const UNMAPPED_LABELS: [&str; 1] = ["Emphysema"];
/// Boxes are given on the published images, which are this wide and high.
const BOX_SCALE: f32 = 1024.0;

pub fn read(folder: &Path, names: &[SourceNames]) -> Result<Vec<Study>> {
    let path = folder.join("Data_Entry_2017_v2020.csv");
    let table = Table::read(&path, &["Image Index", "Finding Labels", "Patient ID"])?;
    let index = ImageIndex::of(folder)?;
    let mut boxes = read_boxes(&folder.join("BBox_List_2017.csv"), names)?;
    let mut studies = Vec::new();
    for row in table.rows() {
        let id = image_index::key(row.required("Image Index")?);
        let Some(path) = index.find(&id) else { continue };
        let patient = format!("nih-{}", row.whole("Patient ID")?);
        let split = Split::by_hash(&patient, HELD_OUT);
        // The device refuses children, so they have no say in its thresholds or figures.
        if split == Split::Val && row.decimal("Patient Age").is_ok_and(|age| age < MIN_AGE_YEARS) {
            continue;
        }
        studies.push(Study {
            source: Source::Nih,
            split,
            patient,
            images: vec![Image { path: path.clone(), lateral: false }],
            labels: labels(&row, names)?,
            boxes: boxes.remove(&id).unwrap_or_default(),
            report: None,
            impression: String::new(),
            // The first column has had both names.
            groups: super::groups(
                &[row.text("Patient Gender"), row.text("Patient Sex")].concat(),
                row.decimal("Patient Age").ok(),
                row.text("View Position"),
            ),
            id,
        });
    }
    ensure!(!studies.is_empty(), "{} names none of the images beside it", path.display());
    studies.sort_by(|a, b| a.id.cmp(&b.id));
    studies.dedup_by(|a, b| a.id == b.id);
    Ok(studies)
}

/// The places of the findings that one of NIH's labels stands for.
fn places(row: &Row, label: &str, names: &[SourceNames]) -> Result<Vec<usize>> {
    let is_label = |name: &str| plain(name) == plain(label);
    let places: Vec<usize> = (0..names.len())
        .filter(|&place| names[place].nih.iter().any(|name| is_label(name)))
        .collect();
    if places.is_empty() && !is_label(NO_FINDING) && !UNMAPPED_LABELS.into_iter().any(is_label) {
        return Err(row.fault(format!("unknown label {label:?}")));
    }
    Ok(places)
}

fn labels(row: &Row, names: &[SourceNames]) -> Result<Vec<Label>> {
    let given = row.required("Finding Labels")?;
    let unlisted = |names: &SourceNames| match names.nih.is_empty() {
        true => StateSet::UNKNOWN,
        false => StateSet::NOT_RAISED,
    };
    let mut states: Vec<StateSet> = names.iter().map(unlisted).collect();
    for label in given.split('|') {
        for place in places(row, label, names)? {
            states[place] = StateSet::RAISED;
        }
    }
    states.push(StateSet::raised_if(plain(given) != plain(NO_FINDING)));
    Ok(states.into_iter().map(Label::from).collect())
}

fn read_boxes(path: &Path, names: &[SourceNames]) -> Result<HashMap<String, Vec<(usize, Region)>>> {
    // The publisher's header has "Bbox [x,y,w,h]" unquoted, which makes four columns.
    const SIDES: [&str; 4] = ["Bbox [x", "y", "w", "h]"];
    let table = Table::read(path, &[&["Image Index", "Finding Label"], SIDES.as_slice()].concat())?;
    let mut boxes: HashMap<String, Vec<_>> = HashMap::new();
    for row in table.rows() {
        let [left, top, width, height] = SIDES.map(|side| row.decimal(side).map(|n| n / BOX_SCALE));
        let (left, top) = (left?, top?);
        let region = Region { left, top, right: left + width?, bottom: top + height? };
        let places = places(&row, row.required("Finding Label")?, names)?;
        let of_image = boxes.entry(image_index::key(row.required("Image Index")?)).or_default();
        of_image.extend(places.into_iter().map(|place| (place, region)));
    }
    Ok(boxes)
}
