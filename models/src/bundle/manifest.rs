//! Everything in a bundle but its graphs.

use serde::{Deserialize, Serialize};

use crate::decision::Decisions;
use crate::findings::Scheme;
use crate::radiograph::Picture;
use crate::runtime::{GateSettings, TimerSettings, WriterSettings};

const MAX_VIEW_SIZE: usize = 2048;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub model_version: String,
    /// The terms that come with the weights.
    pub terms: String,
    /// TOML, as it was trained from.
    pub recipe: String,
    /// JSON: figures on the validation split.
    pub metrics: String,
    pub scheme: Scheme,
    /// TOML for [`crate::text::Language`].
    pub language: String,
    /// The side of the classifier's square input.
    pub view_size: usize,
    pub gate: GateSettings,
    pub decisions: Decisions,
    pub writer: WriterSettings,
    pub known_answer: KnownAnswer,
    /// Since format 2.
    pub timer: Option<TimerSettings>,
}

/// A composite of many training images, and what the host made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownAnswer {
    /// How many radiographs were averaged.
    pub films: usize,
    /// A square of the view's size.
    pub pixels: Vec<u8>,
    pub probabilities: Vec<f32>,
    pub report: String,
}

impl KnownAnswer {
    /// Whether this machine's results are the host's, to within another processor's rounding.
    pub fn is_reproduced_by(&self, probabilities: &[f32], report: &str) -> bool {
        self.is_close_to(probabilities) && self.report == report
    }

    pub fn is_close_to(&self, probabilities: &[f32]) -> bool {
        self.probabilities
            .iter()
            .zip(probabilities)
            .all(|(known, found)| (known - found).abs() <= 0.005)
    }

    pub fn picture(&self) -> Picture {
        let side = self.pixels.len().isqrt() as u32;
        let pixels = self.pixels.iter().map(|&pixel| u16::from(pixel) * 257).collect();
        Picture { width: side, height: side, pixels }
    }
}

impl Manifest {
    /// What the runtime indexes and allocates by.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let findings = self.scheme.kinds().len();
        if self.decisions.rules.len() != findings
            || self.known_answer.probabilities.len() != findings
        {
            return Err("its thresholds or known answers do not fit its findings");
        }
        if [self.view_size, self.gate.size].iter().any(|size| !(1..=MAX_VIEW_SIZE).contains(size)) {
            return Err("an input size is out of range");
        }
        if self.known_answer.pixels.len() != self.view_size.pow(2) {
            return Err("its sample image has the wrong size");
        }
        Ok(())
    }
}
