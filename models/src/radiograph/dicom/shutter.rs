//! Display shutters (PS3.3 C.7.6.11 and C.7.6.15), which hide what lies outside the collimation.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::dataset::Dataset;
use crate::radiograph::ReadError;
use crate::radiograph::limits::{MAX_SHUTTER_VERTICES, Size};

/// A shutter that leaves less than one part in this many was written for another image, or is all zeros.
const LEAST_OPENING: usize = 20;

/// Which pixels show, row by row.
pub struct Opening(Vec<bool>);

impl Opening {
    /// Of all the shutters together. `None` if they hide nothing.
    pub fn of(dataset: &Dataset, size: Size) -> Result<Option<Self>, ReadError> {
        let shapes = dataset.code(tags::SHUTTER_SHAPE).unwrap_or_default();
        let stated = |shape: &str| shapes.contains(shape);
        let masks = [
            stated("RECTANGULAR").then(|| rectangle(dataset, size)).flatten(),
            stated("CIRCULAR").then(|| circle(dataset, size)).flatten(),
            stated("POLYGONAL").then(|| polygon(dataset, size)).transpose()?.flatten(),
            stated("BITMAP").then(|| bitmap(dataset, size)).flatten(),
        ];
        let shown = |mask: &Vec<bool>| mask.iter().filter(|&&shows| shows).count();
        let is_usable =
            |mask: &Vec<bool>| (mask.len() / LEAST_OPENING..mask.len()).contains(&shown(mask));
        let both = |one: Vec<bool>, other: Vec<bool>| {
            one.iter().zip(other).map(|(&a, b)| a && b).collect()
        };
        Ok(masks.into_iter().flatten().filter(is_usable).reduce(both).filter(is_usable).map(Self))
    }

    pub fn shows(&self, pixel: usize) -> bool {
        self.0[pixel]
    }

    /// Black, whatever shade the header asks for: a white surround dazzles.
    pub fn apply(&self, pixels: &mut [u16]) {
        pixels.iter_mut().zip(&self.0).for_each(|(pixel, &shows)| *pixel *= u16::from(shows));
    }
}

/// `spans` gives the first and the last column of each part of a row that shows. All count from 1.
fn by_rows(size: Size, spans: impl Fn(f64) -> Vec<[f64; 2]>) -> Vec<bool> {
    let mut mask = vec![false; size.pixels()];
    for (row, line) in mask.chunks_mut(size.width()).enumerate() {
        for [first, last] in spans(row as f64 + 1.0) {
            let end = (last.floor() as usize).min(line.len());
            line[((first.ceil() - 1.0) as usize).min(end)..end].fill(true);
        }
    }
    mask
}

fn rectangle(dataset: &Dataset, size: Size) -> Option<Vec<bool>> {
    let edges = |one, other| {
        let (one, other) = (dataset.number(one)?, dataset.number(other)?);
        Some([one.min(other), one.max(other)])
    };
    let columns = edges(tags::SHUTTER_LEFT_VERTICAL_EDGE, tags::SHUTTER_RIGHT_VERTICAL_EDGE)?;
    let [top, bottom] =
        edges(tags::SHUTTER_UPPER_HORIZONTAL_EDGE, tags::SHUTTER_LOWER_HORIZONTAL_EDGE)?;
    Some(by_rows(size, |row| {
        (top..=bottom).contains(&row).then_some(columns).into_iter().collect()
    }))
}

fn circle(dataset: &Dataset, size: Size) -> Option<Vec<bool>> {
    let [y, x] = *dataset.numbers(tags::CENTER_OF_CIRCULAR_SHUTTER)?.first_chunk()?;
    let radius = dataset.number(tags::RADIUS_OF_CIRCULAR_SHUTTER)?;
    Some(by_rows(size, |row| {
        let half = (radius.powi(2) - (row - y).powi(2)).sqrt();
        half.is_finite().then_some([x - half, x + half]).into_iter().collect()
    }))
}

fn polygon(dataset: &Dataset, size: Size) -> Result<Option<Vec<bool>>, ReadError> {
    let numbers = dataset.numbers(tags::VERTICES_OF_THE_POLYGONAL_SHUTTER).unwrap_or_default();
    let vertices: &[[f64; 2]] = numbers.as_chunks().0;
    if vertices.len() > MAX_SHUTTER_VERTICES {
        return Err(ReadError::TooLarge(format!(
            "a shutter of over {MAX_SHUTTER_VERTICES} vertices"
        )));
    }
    let inside = |y: f64| {
        let edges = vertices.iter().zip(vertices.iter().cycle().skip(1));
        let crossed = edges.filter(|(from, to)| (from[0] < y) != (to[0] < y));
        let mut columns: Vec<f64> =
            crossed.map(|([y0, x0], [y1, x1])| x0 + (x1 - x0) * (y - y0) / (y1 - y0)).collect();
        columns.sort_by(f64::total_cmp);
        columns.as_chunks().0.iter().map(|[from, to]| [from - 0.01, to + 0.01]).collect::<Vec<_>>()
    };
    // Just above and just below each row, so that the pixels on a level edge show.
    let spans = |row: f64| [inside(row - 1e-6), inside(row + 1e-6)].concat();
    Ok((vertices.len() >= 3).then(|| by_rows(size, spans)))
}

/// An overlay of the image's size, whose set bits hide.
fn bitmap(dataset: &Dataset, size: Size) -> Option<Vec<bool>> {
    let group = dataset.word(tags::SHUTTER_OVERLAY_GROUP)?;
    let side = |element| dataset.word(Tag(group, element)).map(usize::from);
    let bytes = dataset.get(Tag(group, 0x3000))?.octets(size.pixels().div_ceil(8))?;
    let shows = |pixel: usize| (bytes[pixel / 8] >> (pixel % 8)) & 1 == 0;
    ([side(0x0010)?, side(0x0011)?] == [size.height(), size.width()])
        .then(|| (0..size.pixels()).map(shows).collect())
}
