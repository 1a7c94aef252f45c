//! The sections of a recipe for the networks that write and read reports.

use anyhow::{Result, ensure};
use plainfilm_models::decoding::MAX_BEAM_WIDTH;
use serde::{Deserialize, Serialize};

use super::Schedule;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriterRecipe {
    pub embedding: usize,
    pub hidden: usize,
    pub beam_width: usize,
    /// Random topics in the language's own words, for each epoch, beside the real sentences.
    pub composed_reports: usize,
    pub schedule: Schedule,
    /// The ablation's writer words whole reports, as the paper's does. A bundle's words one topic.
    #[serde(skip)]
    pub whole_reports: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReconstructorRecipe {
    /// An uncased BERT.
    pub pretrained: String,
    pub composed_reports: usize,
    pub schedule: Schedule,
}

/// The weights are the paper's lambdas.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReinforcementRecipe {
    /// Of the reinforcement loss, against cross-entropy.
    pub rl_weight: f64,
    /// Of ROUGE-L in the reward, against CRS.
    pub rouge_weight: f64,
    /// Of RL-DA's loss, beside the reinforcement loss.
    pub augmented_weight: f64,
    pub temperature: f64,
    pub composed_reports: usize,
    pub schedule: Schedule,
}

fn check_training(composed_reports: usize, schedule: Schedule) -> Result<()> {
    ensure!(composed_reports <= 1_000_000, "composed_reports must be at most 1000000");
    schedule.check()
}

impl ReconstructorRecipe {
    pub fn check(&self) -> Result<()> {
        check_training(self.composed_reports, self.schedule)
    }
}

impl WriterRecipe {
    pub fn check(&self) -> Result<()> {
        ensure!((2..=4096).contains(&self.embedding), "embedding must be from 2 to 4096");
        ensure!((2..=4096).contains(&self.hidden), "hidden must be from 2 to 4096");
        ensure!(
            (1..=MAX_BEAM_WIDTH).contains(&self.beam_width),
            "beam_width must be from 1 to {MAX_BEAM_WIDTH}"
        );
        check_training(self.composed_reports, self.schedule)
    }
}

impl ReinforcementRecipe {
    pub fn check(&self) -> Result<()> {
        ensure!((0.0..=1.0).contains(&self.rl_weight), "rl_weight must be from 0 to 1");
        ensure!((0.0..=1.0).contains(&self.rouge_weight), "rouge_weight must be from 0 to 1");
        ensure!(
            (0.0..=10.0).contains(&self.augmented_weight),
            "augmented_weight must be from 0 to 10"
        );
        ensure!((0.05..=2.0).contains(&self.temperature), "temperature must be from 0.05 to 2");
        check_training(self.composed_reports, self.schedule)
    }
}
