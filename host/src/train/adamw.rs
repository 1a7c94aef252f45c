//! AdamW (Loshchilov and Hutter 2019). tch's own cannot save its moments, so a run could not resume.

use std::collections::BTreeMap;

use tch::{Kind, Tensor};

use super::flat;
use crate::layers::Weights;

const BETAS: (f64, f64) = (0.9, 0.99);
const EPSILON: f64 = 1e-8;
const MAX_GRADIENT_NORM: f64 = 2.0;

/// Parameters that are treated alike, each part of them in one tensor.
struct Group {
    names: Vec<String>,
    parameters: Vec<Tensor>,
    /// Its share of the learning rate.
    pace: f64,
    /// Biases and norms are not decayed.
    decays: bool,
    values: Tensor,
    gradients: Tensor,
    means: Tensor,
    squares: Tensor,
}

pub struct AdamW {
    groups: Vec<Group>,
    weight_decay: f64,
}

impl Group {
    fn new((names, parameters): (Vec<String>, Vec<Tensor>), pace: f64, decays: bool) -> Self {
        let values = flat::join(&parameters);
        // A first pass makes the gradients exist. Later ones then add to them where they are.
        let sums: Vec<Tensor> =
            parameters.iter().map(|parameter| parameter.sum(Kind::Float)).collect();
        Tensor::stack(&sums, 0).sum(Kind::Float).backward();
        let gradients =
            flat::join(&parameters.iter().map(Tensor::grad).collect::<Vec<_>>()).zero_();
        let (means, squares) = (values.zeros_like(), values.zeros_like());
        Self { names, parameters, pace, decays, values, gradients, means, squares }
    }
}

impl AdamW {
    pub fn new(weights: &Weights, weight_decay: f64) -> Self {
        Self::paced(weights, weight_decay, |_| 1.0)
    }

    pub fn paced(weights: &Weights, weight_decay: f64, pace: impl Fn(&str) -> f64) -> Self {
        let mut members: BTreeMap<(u64, bool), (Vec<String>, Vec<Tensor>)> = BTreeMap::new();
        for (name, value) in weights.named().into_iter().filter(|(_, value)| value.requires_grad())
        {
            members
                .entry((pace(&name).to_bits(), value.dim() > 1))
                .or_default()
                .extend([(name, value)]);
        }
        let groups = members
            .into_iter()
            .map(|((pace, decays), own)| Group::new(own, f64::from_bits(pace), decays));
        Self { groups: groups.collect(), weight_decay }
    }

    /// The names in each group, and its values.
    pub fn groups(&self) -> impl Iterator<Item = (&[String], &Tensor)> {
        self.groups.iter().map(|group| (&group.names[..], &group.values))
    }

    /// Handles on the moments, which share their storage.
    pub fn moments(&self) -> Vec<(String, Tensor)> {
        let mut moments = Vec::new();
        for Group { names, parameters, means, squares, .. } in &self.groups {
            for (moment, all) in [("mean", means), ("square", squares)] {
                moments.extend(
                    names
                        .iter()
                        .map(|name| format!("{moment}/{name}"))
                        .zip(flat::pieces(all, parameters)),
                );
            }
        }
        moments
    }

    /// Applies and clears the gradients. `step` counts from 1.
    pub fn step(&mut self, step: usize, learning_rate: f64) {
        let _no_grad = tch::no_grad_guard();
        let norms: Vec<Tensor> =
            self.groups.iter().map(|group| group.gradients.dot(&group.gradients)).collect();
        let norm = Tensor::stack(&norms, 0).sum(Kind::Float).sqrt();
        let clip = (norm / MAX_GRADIENT_NORM).clamp_min(1.0);
        let unbias = |beta: f64| 1.0 - beta.powf(step as f64);
        for Group { pace, decays, values, gradients, means, squares, .. } in &mut self.groups {
            let learning_rate = learning_rate * *pace;
            *gradients /= &clip;
            let _ = means.lerp_(gradients, 1.0 - BETAS.0);
            let _ = squares.lerp_(&gradients.square_(), 1.0 - BETAS.1);
            if *decays {
                *values *= 1.0 - learning_rate * self.weight_decay;
            }
            // The gradients are spent, so their storage takes the divisor.
            let mut divisor = squares.sqrt_out(gradients);
            divisor += EPSILON * unbias(BETAS.1).sqrt();
            divisor *= -unbias(BETAS.0) / (unbias(BETAS.1).sqrt() * learning_rate);
            let _ = values.addcdiv_(means, &divisor);
            let _ = gradients.zero_();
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
