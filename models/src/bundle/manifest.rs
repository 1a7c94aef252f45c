//! Everything in a bundle but its graphs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::decoding::{TimerSettings, WriterSettings};
use crate::findings::{FindingId, Scheme};
use crate::graphs::GateSettings;
use crate::image::Image;
use crate::reading::Decisions;

const MAX_INPUT_SIZE: usize = 2048;

/// Each field is a section of the file, under its own name. A bundle may lack an `Option`, and a
/// section that this release does not know is passed over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub model_version: String,
    /// The terms that come with the weights.
    pub terms: String,
    /// TOML, as it was trained from.
    pub recipe: String,
    /// JSON: figures on the validation split.
    pub metrics: String,
    /// A hash of what those were measured with. See [`super::Bundle::has_own_figures`].
    pub measured_with: Option<String>,
    pub scheme: Scheme,
    /// TOML for [`crate::text::Language`].
    pub language: String,
    /// The side of the classifier's square input.
    pub input_size: usize,
    /// Whether the classifier is shown only the thorax of a frontal view, as the gate outlines it.
    #[serde(default)]
    pub in_thorax_frame: bool,
    pub gate: GateSettings,
    pub decisions: Decisions,
    pub writer: WriterSettings,
    pub known_answer: KnownAnswer,
    pub timer: Option<TimerSettings>,
}

/// A composite of many training images, and what the host made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownAnswer {
    /// How many radiographs were averaged.
    pub images: usize,
    /// A square of the classifier's input size.
    pub pixels: Vec<u8>,
    pub probabilities: BTreeMap<FindingId, f32>,
    pub report: Option<String>,
}

impl KnownAnswer {
    /// Whether this machine's results are the host's, to within another processor's rounding.
    pub fn is_close_to(&self, probabilities: &BTreeMap<FindingId, f32>) -> bool {
        self.probabilities.iter().all(|(id, known)| {
            probabilities.get(id).is_some_and(|found| (known - found).abs() <= 0.005)
        })
    }

    pub fn image(&self) -> Image {
        let side = self.pixels.len().isqrt() as u32;
        let pixels = self.pixels.iter().map(|&pixel| u16::from(pixel) * 257).collect();
        Image { width: side, height: side, pixels }
    }
}

impl Manifest {
    /// What the runtime indexes and allocates by.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let is_known = |id: FindingId| {
            self.scheme.kind(&id).is_some() && self.known_answer.probabilities.contains_key(&id)
        };
        if !self.decisions.rules.iter().all(|rule| is_known(rule.finding)) {
            return Err("its thresholds or known answers do not fit its findings");
        }
        if [self.input_size, self.gate.size].iter().any(|size| !(1..=MAX_INPUT_SIZE).contains(size))
        {
            return Err("an input size is out of range");
        }
        if self.in_thorax_frame && self.gate.anatomy.is_none() {
            return Err("its classifier needs outlines, and its gate gives none");
        }
        if self.known_answer.pixels.len() != self.input_size.pow(2) {
            return Err("its sample image has the wrong size");
        }
        Ok(())
    }
}
