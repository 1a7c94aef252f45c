//! The pneumothoraces of the SIIM-ACR challenge: its masks, and those of its images whose names at
//! NIH are unknown. With no patient to split them by, these are only trained on.

use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::findings::Severity;
use plainfilm_models::image::{Region, resample};

use super::image_index::ImageIndex;
use super::table::{Row, Table};
use super::{Label, ReaderContext, Split, StateSet, Study, read_image};

pub const PNEUMOTHORAX: &str = "pneumothorax";
const MASK_SIDE: usize = 1024;
/// A model's label counts below the first of these and above the second.
const DOUBTFUL: [f32; 2] = [0.2, 0.7];
/// A mask that covers less of the image than the first is small, and one above the second large.
const MODERATE_AREAS: [f32; 2] = [0.012, 0.05];
/// A crescent of air fills little of its box, so it is cut into bands of this height.
const BAND_HEIGHT: f32 = 0.15;

/// Columns and rows of a mask's pixels.
type Pixels = Vec<(usize, usize)>;

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let table = Table::read(&folder.join("unnamed.csv"), &["image", "probability"])?;
    let (index, mut studies) = (ImageIndex::of(&folder.join("unnamed"))?, Vec::new());
    for row in table.rows() {
        let name = row.required("image")?;
        let Some(path) = index.find(name) else { continue };
        let mut study = context.film(path.clone(), name, Split::Train);
        apply_probability(&row, &mut study)?;
        studies.push(study);
    }
    if folder.join("masks").exists() {
        let images = ImageIndex::of(&folder.join("images"))?;
        for (name, mask) in ImageIndex::of(&folder.join("masks"))?.sorted() {
            let Some(path) = images.find(&name) else { continue };
            let mut study = context.film(path.clone(), &name, Split::Train);
            let mask = resample(&read_image(&mask)?, Region::WHOLE, MASK_SIDE, MASK_SIDE);
            let inside = (0..mask.len()).filter(|&at| mask[at] > u16::MAX / 2);
            outline(&mut study, &[inside.map(|at| (at % MASK_SIDE, at / MASK_SIDE)).collect()]);
            studies.push(study);
        }
    }
    Ok(studies)
}

/// Nothing is scored against another model's opinion.
pub fn apply_probability(row: &Row, study: &mut Study) -> Result<()> {
    let probability = row.decimal("probability")?;
    let is_sure = !(DOUBTFUL[0]..DOUBTFUL[1]).contains(&probability);
    if let Some(id) = study.labels.find(PNEUMOTHORAX).filter(|_| is_sure) {
        let (reference, is_seen) = (study.labels[id].reference, probability > 0.5);
        study.labels[id] = Label { reference, ..Label::firm(StateSet::raised_if(is_seen)) };
        study.images[0].boxes.retain(|&(boxed, _)| boxed != id || is_seen);
    }
    Ok(())
}

pub fn apply_run_lengths(row: &Row, study: &mut Study) -> Result<()> {
    study.images[0].boxes.retain(|(id, _)| *id != PNEUMOTHORAX);
    if !row.yes_or_no(PNEUMOTHORAX)? {
        study.labels.set(PNEUMOTHORAX, Label::firm(StateSet::NOT_RAISED));
        return Ok(());
    }
    let masks: Option<Vec<Pixels>> = row.text("EncodedPixels").split(';').map(decoded).collect();
    let fault = || row.fault("EncodedPixels is not the run lengths of a mask of 1024 x 1024");
    outline(study, &masks.with_context(fault)?);
    Ok(())
}

/// Column by column. Each run's offset is from the end of the one before.
fn decoded(run_lengths: &str) -> Option<Pixels> {
    let numbers = run_lengths.split_whitespace().map(|number| number.parse::<u32>().ok());
    let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
    let (runs, []) = numbers.as_chunks() else { return None };
    let (mut end, mut pixels) = (0, Vec::new());
    for &[offset, length] in runs {
        let start = end + offset as usize;
        end = Some(start + length as usize).filter(|&end| end <= MASK_SIDE * MASK_SIDE)?;
        pixels.extend((start..end).map(|at| (at / MASK_SIDE, at % MASK_SIDE)));
    }
    Some(pixels)
}

fn outline(study: &mut Study, masks: &[Pixels]) {
    let area = masks.iter().map(Vec::len).sum::<usize>() as f32 / MASK_SIDE.pow(2) as f32;
    let size = Severity::ALL[MODERATE_AREAS.iter().filter(|&&limit| area > limit).count()];
    let severity = Some(size).filter(|_| area > 0.0);
    study.labels.set(PNEUMOTHORAX, Label { severity, ..Label::firm(StateSet::RAISED) });
    study.labels.set_any_finding(StateSet::RAISED);
    for band in masks.iter().flat_map(bands) {
        study.add_box(PNEUMOTHORAX, band);
    }
}

fn bands(mask: &Pixels) -> Vec<Region> {
    let region = |&(column, row): &(usize, usize)| {
        let [left, top, right, bottom] =
            [column, row, column + 1, row + 1].map(|at| at as f32 / MASK_SIDE as f32);
        Region { left, top, right, bottom }
    };
    let Some(whole) = mask.iter().map(region).reduce(Region::joined) else { return Vec::new() };
    let count = (whole.height() / BAND_HEIGHT).round().max(1.0);
    let band = |number: usize| {
        let is_in =
            |it: &Region| ((it.top - whole.top) / whole.height() * count) as usize == number;
        mask.iter().map(region).filter(is_in).reduce(Region::joined)
    };
    (0..count as usize).filter_map(band).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_lengths_go_down_the_columns_and_count_from_the_last_run() {
        assert_eq!(decoded("1026 2 1022 1").unwrap(), [(1, 2), (1, 3), (2, 2)]);
        for wrong in ["1 2 3", "1 x", "1048575 2", "-1"] {
            assert_eq!(decoded(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn a_long_slanting_mask_gets_narrow_boxes() {
        let boxes = bands(&(0..460).map(|row| (400 - row / 2, row)).collect());
        assert_eq!(boxes.len(), 3);
        assert!(boxes.iter().all(|band| band.width() < 0.08), "{boxes:?}");
    }
}
