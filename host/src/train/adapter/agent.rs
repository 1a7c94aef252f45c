//! The paper's policy, which chooses each report's token set, and its critic (section 3.3).

use anyhow::Result;
use tch::{Device, Kind, Reduction, Tensor};

use super::learner::{Learner, entropy};
use crate::layers::{Init, Layers, Torch};
use crate::train::prediction::Prediction;

const CRITIC_KERNEL: i64 = 10;
const ENTROPY_WEIGHT: f64 = 0.1;

pub struct Agent {
    pub learner: Learner,
}

impl Agent {
    pub fn new(words: usize, learning_rate: f64, device: Device) -> Result<Self> {
        let blank = Tensor::zeros([1, words as i64], (Kind::Float, device));
        let forward = |l: &Torch| drop(value(l, &blank, &logits(l, &blank)));
        Ok(Self { learner: Learner::new(learning_rate, device, forward)? })
    }

    /// `[N, V]`
    pub fn state(prediction: &Prediction) -> Tensor {
        prediction.mean_probabilities().detach() * prediction.true_counts().gt(0)
    }

    pub fn chances(&self, state: &Tensor) -> Tensor {
        logits(&self.learner.layers(), state).sigmoid()
    }

    /// Equations 7 and 8. `step` counts from 1.
    pub fn learn(&mut self, step: usize, state: &Tensor, set: &Tensor, reward: &Tensor) {
        let l = self.learner.layers();
        let logits = logits(&l, state);
        let surprise =
            logits.binary_cross_entropy_with_logits::<Tensor>(set, None, None, Reduction::None);
        let log_probability = -surprise.sum_dim_intlist(1, false, Kind::Float);
        let advantage = reward - value(&l, state, set);
        let loss = (advantage.square() - log_probability * advantage.detach()).mean(Kind::Float)
            - entropy(&logits).mean(Kind::Float) * ENTROPY_WEIGHT;
        self.learner.step(step, &loss);
    }
}

fn logits(l: &Torch, state: &Tensor) -> Tensor {
    let words = state.size()[1];
    l.linear("policy", state, words, words)
}

/// `[N]`. It starts at 0, since a random critic's error would drown the small rewards.
fn value(l: &Torch, state: &Tensor, set: &Tensor) -> Tensor {
    let kernel = [1, 2, CRITIC_KERNEL.min(state.size()[1])];
    let kernel = l.parameter("critic.weight", &kernel, Init::Constant(0.0));
    let bias = l.parameter("critic.bias", &[1], Init::Constant(0.0));
    let values = Tensor::stack(&[state, set], 1).conv1d(&kernel, Some(bias), 1, 0, 1, 1);
    values.mean_dim([1, 2].as_slice(), false, Kind::Float)
}
