//! One round of training: which images an epoch draws, and how often.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Map, Value};
use tch::{Device, Tensor};

use super::batch::{self, Batch};
use super::example::Example;
use super::self_training::{BATCH, infer};
use super::subject::Subject;
use crate::corpus::anatomy::Content;
use crate::layers::{Torch, Weights};
use crate::networks::anatomy::AnatomyNetwork;
use crate::run::Stage;
use crate::train::fit::Task;

const MAX_VALIDATION_EXAMPLES: usize = 480;
const ADOLESCENT_YEARS: f32 = 12.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Outlined,
    Adult,
    Child,
    Adolescent,
    Lateral,
    AnyChest,
    Other,
}

impl Role {
    fn of(subject: &Subject) -> Self {
        match subject.listed.content {
            Content::Frontal if subject.listed.masks.is_some() => Self::Outlined,
            Content::Frontal if subject.listed.is_child() => {
                if subject.listed.age_years < Some(ADOLESCENT_YEARS) {
                    Self::Child
                } else {
                    Self::Adolescent
                }
            }
            Content::Frontal => Self::Adult,
            Content::Lateral => Self::Lateral,
            Content::Chest => Self::AnyChest,
            Content::Other(_) => Self::Other,
        }
    }

    /// Of an epoch. In the first round, the corpus's outlines are the only ones.
    fn share(self, is_first_round: bool) -> f64 {
        match (self, is_first_round) {
            (Self::Outlined, true) => 0.48,
            (Self::Outlined, false) => 0.1,
            (Self::Adult, true) => 0.25,
            (Self::Adult, false) => 0.5,
            (Self::Child, true) => 0.08,
            (Self::Child, false) => 0.1,
            (Self::Adolescent, true) => 0.04,
            (Self::Adolescent, false) => 0.13,
            (Self::Lateral, _) => 0.05,
            (Self::AnyChest, true) => 0.04,
            (Self::AnyChest, false) => 0.04,
            (Self::Other, _) => 0.11,
        }
    }
}

/// A subject's index, and the seed of the changes to it.
type Draw = (usize, u64);

/// Within a role, each source and body part weighs as the root of its size, so that small ones count.
fn draw(subjects: &[Subject], is_first_round: bool, count: usize, rng: &mut impl Rng) -> Vec<Draw> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, subject) in subjects.iter().enumerate() {
        let key = (Role::of(subject), &subject.listed.source, &subject.listed.content);
        groups.entry(key).or_default().push(index);
    }
    let groups: Vec<(Role, Vec<usize>)> =
        groups.into_iter().map(|(key, own)| (key.0, own)).collect();
    let root = |(_, members): &(Role, Vec<usize>)| (members.len() as f64).sqrt();
    let weight = |group: &(Role, Vec<usize>)| {
        let total: f64 = groups.iter().filter(|other| other.0 == group.0).map(root).sum();
        group.0.share(is_first_round) * root(group) / total
    };
    let Ok(choice) = WeightedIndex::new(groups.iter().map(weight)) else { return Vec::new() };
    let one = |_| Some((*groups[choice.sample(rng)].1.choose(rng)?, rng.random()));
    (0..count).filter_map(one).collect()
}

fn batch(subjects: &[Subject], draws: &[Draw], device: Device) -> Batch {
    let example =
        |&(index, seed): &Draw| Example::of(&subjects[index], &mut ChaCha8Rng::seed_from_u64(seed));
    Batch::of(&draws.par_iter().map(example).collect::<Vec<_>>(), device)
}

pub struct Round<'a> {
    pub stage: &'a Stage,
    pub subjects: &'a [Subject<'a>],
    pub is_first: bool,
    pub examples_per_epoch: usize,
    pub validation: &'a [Batch],
}

/// Changed like those of training, and the same in every round.
pub fn validation(stage: &Stage, subjects: &[Subject], device: Device) -> Vec<Batch> {
    let count = subjects.len().min(MAX_VALIDATION_EXAMPLES);
    let draws = draw(subjects, true, count, &mut stage.rng("validation", 0));
    draws.chunks(BATCH).map(|draws| batch(subjects, draws, device)).collect()
}

impl Task for Round<'_> {
    type Example = Draw;

    fn examples(&self, epoch: usize) -> Vec<Draw> {
        draw(
            self.subjects,
            self.is_first,
            self.examples_per_epoch,
            &mut self.stage.rng("order", epoch),
        )
    }

    fn loss(&self, weights: &Weights, draws: &[Draw], _progress: f64) -> Tensor {
        let batch = batch(self.subjects, draws, weights.device());
        batch.loss(&AnatomyNetwork.forward(&Torch::training(weights), &batch.images))
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        Ok(batch::figures(self.validation, |images| infer(weights, images)))
    }

    fn pace(&self, parameter: &str) -> f64 {
        if parameter.starts_with(AnatomyNetwork::PREFIX) { 1.0 } else { 0.6 }
    }
}
