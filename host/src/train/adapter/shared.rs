//! A policy that all words share. It judges each word of each report by a few signs, so that what it
//! learns of one rare word holds for the others.

use anyhow::Result;
use tch::{Kind, Tensor};

use super::learner::{Learner, entropy};
use super::reward::Ranking;
use crate::layers::{Init, Layers, Torch};
use crate::train::prediction::Prediction;

const SIGNS: i64 = 6;
const HIDDEN: i64 = 16;
/// Beside credits whose root mean square is 1.
const ENTROPY_WEIGHT: f64 = 0.005;

pub struct SharedPolicy {
    pub learner: Learner,
}

impl SharedPolicy {
    pub fn new(ranking: &Ranking, learning_rate: f64) -> Result<Self> {
        let rare = ranking.rare();
        let blank = Tensor::zeros([1, rare.size()[0], SIGNS], (Kind::Float, rare.device()));
        let learner = Learner::new(learning_rate, rare.device(), |l| drop(logits(l, &blank)))?;
        Ok(Self { learner })
    }

    /// `[N, V, SIGNS]`, each of about the size of 1.
    pub fn signs(prediction: &Prediction, ranking: &Ranking) -> Tensor {
        let (said, wanted) = (prediction.expected_counts().detach(), prediction.true_counts());
        let rare_share = wanted.mv(ranking.rare()) / wanted.sum_dim_intlist(1, false, Kind::Float);
        let signs = [
            ranking.rare() * 2.0 - 1.0,
            ranking.log_ranks() / 2.0 - 2.0,
            wanted.clamp_max(1.0) * 2.0,
            (&said + 1e-4).log() / 3.0 + 1.0,
            (&said - &wanted).clamp(-1.0, 1.0) * 2.0,
            rare_share.unsqueeze(1) * 8.0 - 1.0,
        ];
        Tensor::stack(&Tensor::broadcast_tensors(&signs), -1)
    }

    pub fn chances(&self, signs: &Tensor) -> Tensor {
        logits(&self.learner.layers(), signs).sigmoid()
    }

    /// Every choice's credit is known, so the expected reward is raised directly, with no critic.
    pub fn learn(&mut self, step: usize, signs: &Tensor, credits: &Tensor) {
        let logits = logits(&self.learner.layers(), signs);
        let credits = credits / credits.square().mean(Kind::Float).sqrt().clamp_min(1e-12);
        let merit = logits.sigmoid() * credits + entropy(&logits) * ENTROPY_WEIGHT;
        self.learner.step(step, &-merit.mean(Kind::Float));
    }
}

/// `[N, V]`. Each word also has a leaning of its own.
fn logits(l: &Torch, signs: &Tensor) -> Tensor {
    let hidden = l.linear("hidden", signs, SIGNS, HIDDEN).tanh();
    let leanings = l.parameter("leanings", &signs.size()[1..2], Init::Constant(0.0));
    l.linear("output", &hidden, HIDDEN, 1).squeeze_dim(-1) + leanings
}
