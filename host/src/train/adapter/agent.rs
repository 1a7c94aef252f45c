//! The policy that chooses each report's token set, and its critic (section 3.3).

use anyhow::Result;
use tch::{Device, Kind, Reduction, Tensor};

use crate::compute;
use crate::layers::{Init, Layers, Torch, Weights};
use crate::train::adamw::AdamW;

const CRITIC_KERNEL: i64 = 10;
const ENTROPY_WEIGHT: f64 = 0.1;

pub struct Agent {
    weights: Weights,
    optimiser: AdamW,
    words: i64,
    learning_rate: f64,
}

/// Both are `[N, V]`.
pub struct Choice {
    state: Tensor,
    pub set: Tensor,
}

impl Agent {
    pub fn new(words: usize, learning_rate: f64, device: Device) -> Result<Self> {
        let weights = Weights::new([], device);
        let optimiser = AdamW::new(&weights, 0.0);
        let mut agent = Self { weights, optimiser, words: words as i64, learning_rate };
        let blank = Tensor::zeros([1, agent.words], (Kind::Float, device));
        agent.weights.complete("", || drop(agent.value(&agent.choose(blank))))?;
        agent.weights.train_where(|_| true);
        agent.optimiser = AdamW::new(&agent.weights, 0.0);
        Ok(agent)
    }

    fn logits(&self, state: &Tensor) -> Tensor {
        Torch::inference(&self.weights).linear("policy", state, self.words, self.words)
    }

    pub fn chances(&self, state: &Tensor) -> Tensor {
        self.logits(state).sigmoid()
    }

    pub fn choose(&self, state: Tensor) -> Choice {
        let draws = compute::uniform(&state.size(), state.device());
        Choice {
            set: tch::no_grad(|| draws.lt_tensor(&self.chances(&state)).to_kind(Kind::Float)),
            state,
        }
    }

    /// `[N]`. It starts at 0, since a random critic's error would drown the small rewards.
    fn value(&self, Choice { state, set }: &Choice) -> Tensor {
        let kernel = [1, 2, CRITIC_KERNEL.min(self.words)];
        let kernel = self.weights.get("critic.weight", &kernel, Init::Constant(0.0));
        let bias = self.weights.get("critic.bias", &[1], Init::Constant(0.0));
        let values = Tensor::stack(&[state, set], 1).conv1d(&kernel, Some(bias), 1, 0, 1, 1);
        values.mean_dim([1, 2].as_slice(), false, Kind::Float)
    }

    /// Equations 7 and 8. `step` counts from 1.
    pub fn learn(&mut self, step: usize, choice: &Choice, reward: &Tensor) {
        let logits = self.logits(&choice.state);
        let surprise = |set: &Tensor| {
            logits.binary_cross_entropy_with_logits::<Tensor>(set, None, None, Reduction::None)
        };
        let log_probability = -surprise(&choice.set).sum_dim_intlist(1, false, Kind::Float);
        let entropy = logits.softplus() - &logits * logits.sigmoid();
        let advantage = reward - self.value(choice);
        let loss = (advantage.square() - log_probability * advantage.detach()).mean(Kind::Float)
            - entropy.mean(Kind::Float) * ENTROPY_WEIGHT;
        loss.backward();
        self.optimiser.step(step, self.learning_rate);
    }

    /// Handles on all that a checkpoint has to hold.
    pub fn state(&self) -> Vec<(String, Tensor)> {
        let all = self.weights.named().into_iter().chain(self.optimiser.moments());
        all.map(|(name, tensor)| (format!("agent/{name}"), tensor)).collect()
    }
}
