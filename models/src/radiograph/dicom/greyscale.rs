//! The grey-scale pipeline (PS3.3 C.11): modality transform, VOI transform, one inversion.
//!
//! It runs once for each value, to fill the table that the pixels then go through.

use std::ops::RangeInclusive;

use dicom_dictionary_std::tags;

use super::dataset::Dataset;
use super::lut::Lut;
use super::stored::Stored;
use crate::image::Image;
use crate::radiograph::raster::display_value;

const SAMPLE_VALUES: usize = 1 << 16;

pub fn show(dataset: &Dataset, stored: Stored) -> Image {
    let table = display_table(dataset, &stored);
    let table: &[u16; SAMPLE_VALUES] = table.first_chunk().expect("it has every value");
    let mut pixels = stored.raster.samples;
    pixels.iter_mut().for_each(|pixel| *pixel = table[usize::from(*pixel)]);
    Image::sized(stored.raster.size, pixels)
}

/// On MONOCHROME1, INVERSE describes the same inversion and does not add a second.
pub fn is_inverted(dataset: &Dataset) -> bool {
    dataset.code(tags::PHOTOMETRIC_INTERPRETATION).as_deref() == Some("MONOCHROME1")
        || dataset.code(tags::PRESENTATION_LUT_SHAPE).as_deref() == Some("INVERSE")
}

fn display_table(dataset: &Dataset, stored: &Stored) -> Vec<u16> {
    let (padding, modality) = (padding(dataset, stored), Modality::new(dataset, stored.signed));
    let has_table = matches!(modality, Modality::Table(_))
        || dataset.items.contains_key(&tags::VOILUT_SEQUENCE);
    let samples = match (padding, has_table) {
        // Every step then rises or falls throughout, so the gaps between the values decide nothing.
        (None, false) => spanned(stored),
        (padding, _) => occurring(stored, padding),
    };
    let values: Vec<f64> =
        samples.iter().map(|&sample| modality.apply(stored.value(sample))).collect();
    let voi = Voi::choose(dataset, stored, &modality, &values);
    let inverted = is_inverted(dataset);

    // Padding keeps this black, whatever the polarity.
    let mut table = vec![0; SAMPLE_VALUES];
    for (&sample, &value) in samples.iter().zip(&values) {
        let shown = display_value(voi.apply(value));
        table[usize::from(sample)] = if inverted { u16::MAX - shown } else { shown };
    }
    table
}

/// From the least sample to the greatest.
fn spanned(stored: &Stored) -> Vec<u16> {
    // Flipped so that a signed comparison, which every processor has in vectors, gives the order.
    let flip = if stored.signed { 0 } else { 1 << 15 };
    let keys = stored.raster.samples.iter().map(|sample| (sample ^ flip).cast_signed());
    let (least, greatest) =
        keys.fold((i16::MAX, i16::MIN), |(low, high), key| (low.min(key), high.max(key)));
    (least..=greatest).map(|key| key.cast_unsigned() ^ flip).collect()
}

fn occurring(stored: &Stored, padding: Option<RangeInclusive<i32>>) -> Vec<u16> {
    let mut occurs = [false; SAMPLE_VALUES];
    stored.raster.samples.iter().for_each(|&sample| occurs[usize::from(sample)] = true);
    let is_padding = |value| padding.as_ref().is_some_and(|range| range.contains(&value));
    (0..=u16::MAX)
        .filter(|&sample| occurs[usize::from(sample)] && !is_padding(stored.value(sample)))
        .collect()
}

/// The stored values that are not part of the image (C.7.5.1.1.2).
fn padding(dataset: &Dataset, stored: &Stored) -> Option<RangeInclusive<i32>> {
    let value = |tag| dataset.word(tag).map(|word| stored.value(word));
    let one_end = value(tags::PIXEL_PADDING_VALUE)?;
    let other_end = value(tags::PIXEL_PADDING_RANGE_LIMIT).unwrap_or(one_end);
    Some(one_end.min(other_end)..=one_end.max(other_end))
}

enum Modality {
    Table(Lut),
    Rescale { slope: f64, intercept: f64 },
}

impl Modality {
    fn new(dataset: &Dataset, signed: bool) -> Self {
        match Lut::first_in(dataset, tags::MODALITY_LUT_SEQUENCE, signed) {
            Some(lut) => Self::Table(lut),
            None => Self::Rescale {
                slope: dataset.number(tags::RESCALE_SLOPE).filter(|&s| s != 0.0).unwrap_or(1.0),
                intercept: dataset.number(tags::RESCALE_INTERCEPT).unwrap_or(0.0),
            },
        }
    }

    fn apply(&self, stored: i32) -> f64 {
        match self {
            Self::Table(lut) => lut.apply(stored.into()),
            Self::Rescale { slope, intercept } => slope * f64::from(stored) + intercept,
        }
    }
}

/// A straight line from black to white.
struct Ramp {
    black: f64,
    white: f64,
}

impl Ramp {
    fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let nothing = Self { black: f64::INFINITY, white: f64::NEG_INFINITY };
        values.into_iter().fold(nothing, |ramp, value| Self {
            black: ramp.black.min(value),
            white: ramp.white.max(value),
        })
    }

    fn apply(&self, value: f64) -> f64 {
        if value <= self.black {
            0.0
        } else {
            ((value - self.black) / (self.white - self.black)).min(1.0)
        }
    }
}

/// From values of interest to a brightness between 0 and 1.
enum Voi {
    Table(Lut, Ramp),
    Linear(Ramp),
    Sigmoid { centre: f64, width: f64 },
}

impl Voi {
    /// The first table, else the first window, else the values present. A table or window that
    /// would show them all as one shade counts as broken.
    fn choose(dataset: &Dataset, stored: &Stored, modality: &Modality, values: &[f64]) -> Self {
        let possible = Ramp::spanning(stored.possible().map(|value| modality.apply(value)));
        let table =
            Lut::first_in(dataset, tags::VOILUT_SEQUENCE, possible.black < 0.0).map(|lut| {
                let outputs = Ramp::spanning(lut.outputs());
                Self::Table(lut, outputs)
            });
        let shows_something = |voi: &Self| {
            let shade = |&value: &f64| display_value(voi.apply(value));
            values.len() < 2 || values.windows(2).any(|pair| shade(&pair[0]) != shade(&pair[1]))
        };
        table.into_iter().chain(Self::window(dataset)).find(shows_something).unwrap_or_else(|| {
            // Eight bits are display values already, and must look as they do in a PNG.
            let displayed =
                stored.raster.precision == 8 && matches!(modality, Modality::Rescale { .. });
            Self::Linear(if displayed { possible } else { Ramp::spanning(values.iter().copied()) })
        })
    }

    /// C.11.2.1.2 and C.11.2.1.3.
    fn window(dataset: &Dataset) -> Option<Self> {
        let centre = dataset.number(tags::WINDOW_CENTER)?;
        let width = dataset.number(tags::WINDOW_WIDTH).filter(|&width| width > 0.0)?;
        let (black, white) = (centre - width / 2.0, centre + width / 2.0);
        match dataset.code(tags::VOILUT_FUNCTION).as_deref() {
            Some("SIGMOID") => Some(Self::Sigmoid { centre, width }),
            Some("LINEAR_EXACT") => Some(Self::Linear(Ramp { black, white })),
            _ => (width >= 1.0).then_some(Self::Linear(Ramp { black, white: white - 1.0 })),
        }
    }

    fn apply(&self, value: f64) -> f64 {
        match self {
            Self::Table(lut, outputs) => outputs.apply(lut.apply(value)),
            Self::Linear(ramp) => ramp.apply(value),
            Self::Sigmoid { centre, width } => {
                1.0 / (1.0 + (-4.0 * (value - centre) / width).exp())
            }
        }
    }
}
