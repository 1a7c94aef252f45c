//! What a signer decides about the image itself. Each is typed among the edits of the findings.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::notation::canonical;

/// Positions are kept in these parts of the image's width and height.
const PARTS: f32 = 10_000.0;

/// The answer to an image that looks mirrored: `image=mirrored` or `image=as_shown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Orientation {
    /// The patient's left is on the image's left, so the model's sides are swapped.
    Mirrored,
    AsShown,
}

/// The ratio's lines, as six fractions of the image: the left end, the right end and the height of
/// the heart's line, then of the chest's. They are typed after `ratio=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovedLines([u16; 6]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageEdits {
    pub orientation: Option<Orientation>,
    pub ratio_lines: Option<MovedLines>,
    /// Whether the report gives the ratio, whatever the rules say. `ratio=none` says no.
    pub states_ratio: Option<bool>,
}

impl MovedLines {
    /// `None` unless both lines lie on the image, and the heart's is the shorter.
    pub fn new(fractions: [f32; 6]) -> Option<Self> {
        let parts = fractions.map(|fraction| (fraction * PARTS).round() as u16);
        let [heart, chest] = [0, 3].map(|left| parts[left + 1].saturating_sub(parts[left]));
        let is_on_image = fractions.iter().all(|fraction| (0.0..=1.0).contains(fraction));
        (is_on_image && 0 < heart && heart < chest).then_some(Self(parts))
    }

    pub fn fractions(self) -> [f32; 6] {
        self.0.map(|part| f32::from(part) / PARTS)
    }
}

impl ImageEdits {
    /// Takes the text if it is one of these edits, and says whether it was.
    pub(super) fn read(&mut self, text: &str) -> Result<bool, &'static str> {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        match (canonical(key).as_str(), canonical(value).as_str()) {
            ("image", "mirrored") => self.orientation = Some(Orientation::Mirrored),
            ("image", "as_shown") => self.orientation = Some(Orientation::AsShown),
            ("image", _) => return Err("write image=mirrored or image=as_shown"),
            ("ratio", "none") => self.states_ratio = Some(false),
            ("ratio", _) => {
                let numbers = value.split(':').map(|number| number.trim().parse().ok());
                let numbers = numbers.collect::<Option<Vec<f32>>>();
                let moved = numbers.and_then(|all| MovedLines::new(all.try_into().ok()?));
                self.states_ratio = Some(true);
                self.ratio_lines = Some(moved.ok_or(
                    "write ratio=none, or two lines on the image of which the heart's is the shorter",
                )?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
