//! The section of a recipe for the network that outlines the chest and serves as its gate.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Schedule;
use crate::corpus::anatomy::{AnatomyReader, AnatomySource};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnatomyRecipe {
    /// A ResNet-18. Without it, training goes on from the gate of the bundle in `[carry_over]`.
    pub pretrained: Option<String>,
    pub sources: Vec<AnatomySource>,
    /// Tables in NIH's layout, under the data folder. Their patients are kept for testing.
    #[serde(default)]
    pub test_patients: Vec<PathBuf>,
    /// Body parts that are kept for testing, to show that a kind which it never saw is refused.
    #[serde(default)]
    pub unseen_parts: Vec<String>,
    /// As the key of this name for the whole recipe, but for this stage alone.
    #[serde(default)]
    pub mixed_precision: bool,
    pub examples_per_epoch: usize,
    /// Each round after the first also learns from the outlines that the one before it drew.
    pub rounds: Vec<Schedule>,
}

impl AnatomyRecipe {
    pub(super) fn check(&self) -> Result<()> {
        let has_outlines = self.sources.iter().any(|it| it.reader == AnatomyReader::Wingspan);
        ensure!(has_outlines, "sources must have one with outlines, whose reader is wingspan");
        ensure!(self.examples_per_epoch > 1, "examples_per_epoch must be at least 2");
        ensure!(!self.rounds.is_empty(), "rounds must hold a schedule");
        self.rounds.iter().try_for_each(|round| round.check())
    }
}
