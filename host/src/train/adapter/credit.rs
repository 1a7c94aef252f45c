//! What each single choice of a word to penalise would do to the reward, to first order.
//!
//! A step on a penalty moves the weights against that penalty's gradient, so the reward changes by
//! minus the product of the two gradients. That product is also the slope of the penalty along the
//! reward's gradient, which two forward passes give for every word and report at once.

use tch::Tensor;

use crate::layers::Weights;

/// How far each weight is moved, about. It is small enough for the slope to be that at the weights.
const NUDGE: f64 = 1e-4;
/// As AdamW's, whose steps are also divided by the size of recent gradients.
const SQUARES_KEPT: f64 = 0.99;

pub struct Credit {
    /// For each trained parameter, the mean square of the reward's recent gradients.
    squares: Vec<(String, Tensor)>,
}

impl Credit {
    pub fn new(weights: &Weights) -> Self {
        let trained = weights.named().into_iter().filter(|(_, value)| value.requires_grad());
        Self { squares: trained.map(|(name, value)| (name, value.zeros_like())).collect() }
    }

    /// The reward that a step on each of the `penalties` would earn. `step` counts from 1.
    pub fn of_each(
        &mut self,
        step: usize,
        weights: &Weights,
        reward: Tensor,
        penalties: impl Fn(&Weights) -> Tensor,
    ) -> Tensor {
        let find = |weights: &Weights, name: &str| weights.find(name).expect("it is a parameter");
        let trained = Vec::from_iter(self.squares.iter().map(|(name, _)| find(weights, name)));
        let gradients = Tensor::run_backward(&[reward], &trained, false, false);
        let _no_grad = tch::no_grad_guard();
        let (nudged, mut nudges) = (Weights::new(weights.named(), weights.device()), Vec::new());
        for ((name, squares), gradient) in self.squares.iter_mut().zip(gradients) {
            let _ = squares.lerp_(&gradient.square(), (1.0 - SQUARES_KEPT).max(1.0 / step as f64));
            nudges.push((find(&nudged, name), gradient / (squares.sqrt() + 1e-8) * NUDGE));
        }
        let [ahead, behind] = [1.0, -2.0].map(|times| {
            nudges.iter_mut().for_each(|(value, nudge)| *value += &*nudge * times);
            penalties(&nudged)
        });
        (behind - ahead) / (2.0 * NUDGE)
    }

    /// Handles on all that a checkpoint has to hold.
    pub fn state(&self) -> impl Iterator<Item = (String, Tensor)> {
        self.squares.iter().map(|(name, it)| (format!("credit/{name}"), it.shallow_clone()))
    }
}
