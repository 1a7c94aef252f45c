//! ChestX-ray14 (Wang et al. 2017). Rows whose image was not downloaded are left out.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::refusal::MIN_AGE_YEARS;
use plainfilm_models::view::Region;

use super::image_index::{self, ImageIndex};
use super::label_sources::SourceNames;
use super::table::{Row, Table, plain};
use super::{Image, Label, Source, Split, StateSet, Study};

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
        let patient = patient(&row)?;
        let split = Split::by_hash(&patient);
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
            groups: groups(&row),
            id,
        });
    }
    ensure!(!studies.is_empty(), "{} names none of the images beside it", path.display());
    studies.sort_by(|a, b| a.id.cmp(&b.id));
    studies.dedup_by(|a, b| a.id == b.id);
    Ok(studies)
}

/// One spelling for `1234`, `001234`, `1234.0` and `1,234`, since it decides the split.
fn patient(row: &Row) -> Result<String> {
    let text = row.required("Patient ID")?;
    let whole = [".0", ",0", ".00", ",00"].iter().find_map(|zero| text.strip_suffix(zero));
    let number = plain(whole.unwrap_or(text)).parse::<u32>();
    let number =
        number.map_err(|_| row.fault(format!("Patient ID is {text:?}, not a whole number")))?;
    Ok(format!("nih-{number}"))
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

fn groups(row: &Row) -> Vec<&'static str> {
    // The column has had both names.
    let sex = match plain(&[row.text("Patient Gender"), row.text("Patient Sex")].concat()).as_str()
    {
        "f" | "female" => Some("female"),
        "m" | "male" => Some("male"),
        _ => None,
    };
    let age = match row.decimal("Patient Age").map(|years| years as u32) {
        Ok(18..40) => Some("age 18-39"),
        Ok(40..60) => Some("age 40-59"),
        Ok(60..120) => Some("age 60+"),
        _ => None,
    };
    let view =
        ["PA", "AP"].into_iter().find(|view| row.text("View Position").eq_ignore_ascii_case(view));
    [sex, age, view].into_iter().flatten().collect()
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
