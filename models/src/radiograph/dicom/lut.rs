//! Modality and VOI lookup tables (PS3.3 C.11.1.1 and C.11.2.1.1).

use dicom_core::{Tag, VR};
use dicom_dictionary_std::tags;

use super::dataset::Dataset;

/// The slope at an end of a table is measured over one part in this many.
const SLOPE_DIVISOR: f64 = 16.0;

pub struct Lut {
    /// The input of the first entry.
    first: f64,
    /// Unsigned, whatever their VR says, and never all the same.
    entries: Vec<u16>,
}

impl Lut {
    /// The first table of a sequence, unless it is broken.
    pub fn first_in(dataset: &Dataset, sequence: Tag, signed_input: bool) -> Option<Self> {
        let item = dataset.items.get(&sequence)?;
        let descriptor = item.get(tags::LUT_DESCRIPTOR)?;
        let mut words = descriptor.words();
        let (count, first, bits) = (words.next()?, words.next()?, words.next()?);
        let count = if count == 0 { 1 << 16 } else { usize::from(count) };
        // Implicit VR does not say whether the first input is signed.
        let signed = signed_input || descriptor.vr == VR::SS;
        let first = if signed { first.cast_signed().into() } else { first.into() };

        let data = item.get(tags::LUT_DATA)?;
        let entries = if let Some(words) = data.first_words(count) {
            words
        } else if bits <= 8 {
            data.octets(count)?
        } else {
            return None;
        };
        entries.iter().any(|&entry| entry != entries[0]).then_some(Self { first, entries })
    }

    /// Inputs beyond either end take that end's entry.
    pub fn apply(&self, input: f64) -> f64 {
        let index = (input - self.first + 0.5) as usize;
        self.entries[index.min(self.entries.len() - 1)].into()
    }

    /// The same curve, but where the table ends or turns flat, it goes on at the slope that it had.
    pub fn unclipped(&self) -> impl Fn(f64) -> f64 {
        let changes = || self.entries.windows(2).map(|pair| pair[0] != pair[1]);
        let [low, high] =
            [changes().position(|it| it), changes().rposition(|it| it).map(|at| at + 1)]
                .map(|at| self.first + at.expect("the entries are not all the same") as f64);
        let reach = ((high - low) / SLOPE_DIVISOR).ceil();
        let slope = |from: f64| (self.apply(from + reach) - self.apply(from)) / reach;
        let [below, above] = [slope(low), slope(high - reach)];
        move |input| {
            self.apply(input) + below * (input - low).min(0.0) + above * (input - high).max(0.0)
        }
    }

    /// What the table really holds, which is often less than its descriptor declares.
    pub fn outputs(&self) -> impl Iterator<Item = f64> {
        self.entries.iter().map(|&entry| entry.into())
    }
}
