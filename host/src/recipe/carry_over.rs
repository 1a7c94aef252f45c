//! The section of a recipe that takes finished networks from a bundle.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a bundle is made of. Each is either trained or carried over, as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Gate,
    /// With TIMER, which reads its features.
    Classifier,
    /// It can be trained anew on a classifier that is carried over.
    Timer,
    /// With the finding scheme and the language that it was trained for.
    Writer,
}

impl Part {
    /// Of the first section that trains it.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Gate => "anatomy",
            Self::Classifier => "classifier",
            Self::Timer => "generator",
            Self::Writer => "writer",
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CarryOver {
    /// From the recipe's folder, or absolute.
    pub bundle: PathBuf,
    /// These are carried over although the recipe has sections for them. So is any that has none.
    #[serde(default)]
    pub parts: Vec<Part>,
    /// Export chooses a carried classifier's thresholds again, on this recipe's validation studies.
    #[serde(default)]
    pub recalibrate: bool,
}
