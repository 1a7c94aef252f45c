//! A policy's weights, with their optimiser.

use anyhow::Result;
use tch::{Device, Tensor};

use crate::layers::{Torch, Weights};
use crate::train::adamw::AdamW;

pub struct Learner {
    weights: Weights,
    optimiser: AdamW,
    learning_rate: f64,
}

impl Learner {
    /// It has the parameters that `forward` asks for.
    pub fn new(learning_rate: f64, device: Device, forward: impl FnOnce(&Torch)) -> Result<Self> {
        let weights = Weights::new([], device);
        weights.complete("", || forward(&Torch::inference(&weights)))?;
        weights.train_where(|_| true);
        Ok(Self { optimiser: AdamW::new(&weights, 0.0), weights, learning_rate })
    }

    pub fn layers(&self) -> Torch<'_> {
        Torch::inference(&self.weights)
    }

    /// `step` counts from 1.
    pub fn step(&mut self, step: usize, loss: &Tensor) {
        loss.backward();
        self.optimiser.step(step, self.learning_rate);
    }

    /// Handles on all that a checkpoint has to hold.
    pub fn state(&self) -> Vec<(String, Tensor)> {
        let all = self.weights.named().into_iter().chain(self.optimiser.moments());
        all.map(|(name, tensor)| (format!("agent/{name}"), tensor)).collect()
    }
}

/// Of each yes-or-no choice.
pub fn entropy(logits: &Tensor) -> Tensor {
    logits.softplus() - logits * logits.sigmoid()
}
