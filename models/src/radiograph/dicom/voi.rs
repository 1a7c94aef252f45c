//! The VOI transform (PS3.3 C.11.2), and when a header's is not to be trusted.

use dicom_dictionary_std::tags;

use super::dataset::Dataset;
use super::lut::Lut;
use crate::radiograph::raster::display_value;

/// A window may clip the air and the collimated border, but only this share of the image's middle.
const MAX_CLIPPED_SHARE: f64 = 0.02;
/// A table or a sigmoid has missed the image if it merges this share of the middle into one shade.
const MAX_MERGED_SHARE: f64 = 0.5;
/// One value of the middle in this many, at each end, may be metal or a label.
const STRAYS: usize = 100;

/// A straight line from black to white.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub black: f64,
    pub white: f64,
}

/// From values of interest to a brightness between 0 and 1.
pub enum Voi {
    Table(Lut, Ramp),
    Linear(Ramp),
    Sigmoid { centre: f64, width: f64 },
}

/// What an image holds, after the modality transform.
pub struct Contents<'a> {
    /// Each value that may occur, once.
    pub values: &'a [f64],
    /// Sorted values from a grid over the whole image, and over its middle. A tiny image has none.
    pub probed: Vec<f64>,
    pub middle: Vec<f64>,
}

impl Ramp {
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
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

impl Voi {
    /// The first table, else the first window, else the values present. `possible` spans the values
    /// that the stored bits can hold, and `is_displayed` says that those are shades already.
    pub fn choose(
        dataset: &Dataset,
        contents: &Contents,
        possible: Ramp,
        is_displayed: bool,
    ) -> Self {
        let table =
            Lut::first_in(dataset, tags::VOILUT_SEQUENCE, possible.black < 0.0).map(|lut| {
                let outputs = Ramp::spanning(lut.outputs());
                Self::Table(lut, outputs)
            });
        let stated: Vec<Self> = table.into_iter().chain(Self::window(dataset)).collect();
        let fallback = match (is_displayed, stated.is_empty()) {
            (true, _) => possible,
            (_, true) => Ramp::spanning(contents.values.iter().copied()),
            (_, false) => contents.without_strays(),
        };
        stated.into_iter().find(|voi| voi.keeps(contents)).unwrap_or(Self::Linear(fallback))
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

    pub fn shade(&self, value: f64) -> u16 {
        display_value(self.brightness(value))
    }

    fn brightness(&self, value: f64) -> f64 {
        match self {
            Self::Table(lut, outputs) => outputs.apply(lut.apply(value)),
            Self::Linear(ramp) => ramp.apply(value),
            Self::Sigmoid { centre, width } => {
                1.0 / (1.0 + (-4.0 * (value - centre) / width).exp())
            }
        }
    }

    /// The model's shade for each of the values, whatever linear window was stated. A table or a
    /// sigmoid is the unit's tone curve, so it stays, but does not clip. `displayed` spans values that are shades already.
    pub fn unwindowed(&self, contents: &Contents, displayed: Option<Ramp>) -> Vec<u16> {
        let Ramp { black, white } = displayed.unwrap_or_else(|| contents.without_strays());
        let kept = contents.values.iter().map(|value| value.max(black).min(white));
        let (toned, ramp): (Vec<f64>, _) = match self {
            Self::Table(lut, _) => (kept.map(lut.unclipped()).collect(), None),
            Self::Sigmoid { .. } => (kept.map(|value| self.brightness(value)).collect(), None),
            Self::Linear(_) => (kept.collect(), displayed),
        };
        let ramp = ramp.unwrap_or_else(|| Ramp::spanning(toned.iter().copied()));
        toned.into_iter().map(|value| display_value(ramp.apply(value))).collect()
    }

    /// Whether it shows what the image holds.
    fn keeps(&self, Contents { values, middle, .. }: &Contents) -> bool {
        let same_shade = |a: &f64, b: &f64| self.shade(*a) == self.shade(*b);
        if values.len() > 1 && values.is_sorted_by(same_shade) {
            return false;
        }
        // Where all have one value, as under a lead shield, a single shade loses nothing.
        let lost = |merged: &[f64]| {
            merged.len() - merged.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0)
        };
        let (lost, allowed) = match self {
            Self::Linear(Ramp { black, white }) => {
                let dark = middle.partition_point(|value| value <= black);
                let bright = middle.partition_point(|value| value < white);
                (lost(&middle[..dark]) + lost(&middle[bright..]), MAX_CLIPPED_SHARE)
            }
            _ => (middle.chunk_by(same_shade).map(lost).max().unwrap_or(0), MAX_MERGED_SHARE),
        };
        lost as f64 <= allowed * middle.len() as f64
    }
}

impl Contents<'_> {
    /// The range of the values. Those that lie further from the middle's range than it is wide, as a
    /// burnt-in label or a dead pixel may, are left out.
    fn without_strays(&self) -> Ramp {
        let all = Ramp::spanning(self.values.iter().copied());
        let strays = self.middle.len() / STRAYS;
        let [low, .., high] = self.middle[strays..self.middle.len() - strays] else { return all };
        let margin = if low < high { high - low } else { f64::INFINITY };
        let is_near = |value: &f64| (low - margin..=high + margin).contains(value);
        let near = Ramp::spanning(self.probed.iter().copied().filter(is_near));
        let end = |own: f64, nearer| if is_near(&own) { own } else { nearer };
        Ramp { black: end(all.black, near.black), white: end(all.white, near.white) }
    }
}
