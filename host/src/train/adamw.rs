//! AdamW (Loshchilov and Hutter 2019). tch's own cannot save its moments, so a run could not resume.

use tch::{Kind, Tensor};

use crate::layers::Weights;

const BETAS: (f64, f64) = (0.9, 0.99);
const EPSILON: f64 = 1e-8;
const MAX_GRADIENT_NORM: f64 = 2.0;

struct Slot {
    name: String,
    value: Tensor,
    /// Its share of the learning rate.
    pace: f64,
    mean: Tensor,
    square: Tensor,
}

pub struct AdamW {
    slots: Vec<Slot>,
    weight_decay: f64,
}

impl AdamW {
    pub fn new(weights: &Weights, weight_decay: f64) -> Self {
        let trained = weights.named().into_iter().filter(|(_, value)| value.requires_grad());
        let slot = |(name, value): (String, Tensor)| Slot {
            name,
            pace: 1.0,
            mean: value.zeros_like(),
            square: value.zeros_like(),
            value,
        };
        Self { slots: trained.map(slot).collect(), weight_decay }
    }

    pub fn paced(mut self, pace: impl Fn(&str) -> f64) -> Self {
        self.slots.iter_mut().for_each(|slot| slot.pace = pace(&slot.name));
        self
    }

    /// Handles on the moments, which share their storage.
    pub fn moments(&self) -> Vec<(String, Tensor)> {
        let of = |slot: &Slot| {
            [("mean", &slot.mean), ("square", &slot.square)]
                .map(|(moment, tensor)| (format!("{moment}/{}", slot.name), tensor.shallow_clone()))
        };
        self.slots.iter().flat_map(of).collect()
    }

    /// Applies and clears the gradients. `step` counts from 1.
    pub fn step(&mut self, step: usize, learning_rate: f64) {
        let _no_grad = tch::no_grad_guard();
        let gradients = self.slots.iter().map(|slot| slot.value.grad()).filter(Tensor::defined);
        let norms: Vec<Tensor> =
            gradients.map(|gradient| gradient.square().sum(Kind::Float)).collect();
        let norm = Tensor::stack(&norms, 0).sum(Kind::Float).sqrt();
        let clip = (norm / MAX_GRADIENT_NORM).clamp_min(1.0);
        let unbias = |beta: f64| 1.0 - beta.powf(step as f64);
        for Slot { value, pace, mean, square, .. } in &mut self.slots {
            if !value.grad().defined() {
                continue;
            }
            let (gradient, learning_rate) = (value.grad() / &clip, learning_rate * *pace);
            let _ = mean.lerp_(&gradient, 1.0 - BETAS.0);
            let _ = square.lerp_(&gradient.square(), 1.0 - BETAS.1);
            // Biases and norms are not decayed.
            if value.dim() > 1 {
                *value *= 1.0 - learning_rate * self.weight_decay;
            }
            let spread = (&*square / unbias(BETAS.1)).sqrt() + EPSILON;
            *value -= &*mean / spread * (learning_rate / unbias(BETAS.0));
            value.zero_grad();
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;
    use tch::nn::{self, OptimizerConfig};

    use super::*;
    use crate::layers::Init;

    #[test]
    fn it_takes_the_same_steps_as_libtorchs() {
        let start = Tensor::from_slice(&[0.5_f32, -3.0, 2.0, 0.1]).view([2, 2]);
        let loss = |x: &Tensor| (x - 1.0).square().sum(Kind::Float);

        let weights = Weights::new([("x".to_owned(), start.copy())], Device::Cpu);
        weights.train_where(|_| true);
        let ours = weights.get("x", &[2, 2], Init::Constant(0.0));
        let mut optimiser = AdamW::new(&weights, 0.1);

        let store = nn::VarStore::new(Device::Cpu);
        let theirs = store.root().var_copy("x", &start);
        let mut reference = nn::adamw(BETAS.0, BETAS.1, 0.1).build(&store, 0.05).unwrap();

        for step in 1..=20 {
            loss(&ours).backward();
            optimiser.step(step, 0.05);
            reference.backward_step_clip_norm(&loss(&theirs), MAX_GRADIENT_NORM);
        }
        assert!(ours.allclose(&theirs, 0.0, 1e-5, false));
        assert!(!ours.allclose(&start, 0.0, 0.1, false));
    }
}
