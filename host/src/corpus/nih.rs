//! ChestX-ray14 (Wang et al. 2017). Rows whose image was not downloaded are left out.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::findings::FindingId;
use plainfilm_models::image::Region;
use plainfilm_models::reading::MIN_AGE_YEARS;

use super::image_index::{self, ImageIndex};
use super::table::{Row, Table, plain};
use super::{HELD_OUT, ImageFile, Labels, ReaderContext, Split, StateSet, Study};

const NO_FINDING: &str = "No Finding";
/// Labels that make an image abnormal but stand for none of the scheme's findings.
const UNMAPPED_LABELS: [&str; 1] = ["Emphysema"];
/// Boxes are given on the published images, which are this wide and high.
const BOX_SCALE: f32 = 1024.0;

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let path = folder.join("Data_Entry_2017_v2020.csv");
    let table = Table::read(&path, &["Image Index", "Finding Labels", "Patient ID"])?;
    let index = ImageIndex::of(folder)?;
    let mut boxes = read_boxes(&folder.join("BBox_List_2017.csv"), context)?;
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
            source: context.source,
            split,
            patient,
            images: vec![ImageFile {
                boxes: boxes.remove(&id).unwrap_or_default(),
                ..ImageFile::new(path.clone(), false)
            }],
            labels: labels(&row, context)?,

            report: None,
            extra_report: None,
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

/// The findings that one of NIH's labels stands for.
fn findings(row: &Row, label: &str, context: &ReaderContext) -> Result<Vec<FindingId>> {
    let is_label = |name: &str| plain(name) == plain(label);
    let named = context
        .scheme
        .ids()
        .zip(context.names)
        .filter(|(_, names)| names.nih.iter().any(|name| is_label(name)));
    let ids: Vec<FindingId> = named.map(|(id, _)| id).collect();
    if ids.is_empty() && !is_label(NO_FINDING) && !UNMAPPED_LABELS.into_iter().any(is_label) {
        return Err(row.fault(format!("unknown label {label:?}")));
    }
    Ok(ids)
}

fn labels(row: &Row, context: &ReaderContext) -> Result<Labels> {
    let (given, mut labels) = (row.required("Finding Labels")?, context.unknown_labels());
    for (id, _) in
        context.scheme.ids().zip(context.names).filter(|(_, names)| !names.nih.is_empty())
    {
        labels[id] = StateSet::NOT_RAISED.into();
    }
    for label in given.split('|') {
        for id in findings(row, label, context)? {
            labels[id] = StateSet::RAISED.into();
        }
    }
    labels.set_any_finding(StateSet::raised_if(plain(given) != plain(NO_FINDING)));
    Ok(labels)
}

/// From the columns of a box's left edge, top edge, width and height.
pub(super) fn boxed_region(row: &Row, columns: [&str; 4]) -> Result<Region> {
    let [left, top, width, height] = columns.map(|side| row.decimal(side).map(|n| n / BOX_SCALE));
    let (left, top) = (left?, top?);
    Ok(Region { left, top, right: left + width?, bottom: top + height? })
}

fn read_boxes(
    path: &Path,
    context: &ReaderContext,
) -> Result<HashMap<String, Vec<(FindingId, Region)>>> {
    // The publisher's header has "Bbox [x,y,w,h]" unquoted, which makes four columns.
    const SIDES: [&str; 4] = ["Bbox [x", "y", "w", "h]"];
    let table = Table::read(path, &[&["Image Index", "Finding Label"], SIDES.as_slice()].concat())?;
    let mut boxes: HashMap<String, Vec<_>> = HashMap::new();
    for row in table.rows() {
        let region = boxed_region(&row, SIDES)?;
        let ids = findings(&row, row.required("Finding Label")?, context)?;
        let of_image = boxes.entry(image_index::key(row.required("Image Index")?)).or_default();
        of_image.extend(ids.into_iter().map(|id| (id, region)));
    }
    Ok(boxes)
}
