//! Fine-tuning the image module, from labels and, if there is one, from the teacher.

use anyhow::Result;
use plainfilm_models::findings::Scheme;
use rand::seq::SliceRandom;
use serde_json::{Map, Value};
use tch::{Device, Kind, Reduction, Tensor};

use super::augment::{Framing, augmented, resaved};
use super::films::{self, Film};
use super::fit::{Task, fit};
use super::objective::{Objective, raised_logits, validation_metrics};
use crate::corpus::Split;
use crate::layers::{Torch, Weights};
use crate::networks::classifier::Classifier;
use crate::networks::efficientnet::EfficientNet;
use crate::networks::finding_head::{FindingHead, Logits};
use crate::networks::hub;
use crate::recipe::ClassifierRecipe;
use crate::run::Stage;

/// On a frontal view, the teacher's opinion counts this much and the label the rest.
const TEACHER_SHARE: f32 = 0.5;
/// On the squared gaps between the probabilities of a film and of its resaved copy.
const STEADYING_WEIGHT: f64 = 30.0;
const VALIDATION_BATCH: usize = 8;

struct Training<'a> {
    stage: &'a Stage,
    recipe: &'a ClassifierRecipe,
    scheme: &'a Scheme,
    network: Classifier,
    objective: Objective,
    films: &'a [Film<'a>],
    /// `[films, observations]`: the teacher's log-odds, for the frontal views.
    teaching: Option<Tensor>,
}

pub fn train(
    stage: &Stage,
    recipe: &ClassifierRecipe,
    scheme: &Scheme,
    films: &[Film],
    teaching: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let network = Classifier::new(recipe.architecture, scheme);
    let objective = Objective::new(films, network.head, recipe.wording_weight, device);
    let weights = EfficientNet::pretrained(&hub::weights_file(&recipe.pretrained)?, device)?;
    objective.prime(&weights);
    stage.seed_torch("start", 0);
    weights.complete(FindingHead::PREFIX, || {
        let blank = Tensor::zeros([1, 1, 64, 64], (Kind::Float, device));
        network.forward(&Torch::inference(&weights), &blank);
    })?;
    weights.train_where(|name| !EfficientNet::is_early(name, recipe.frozen_stages));
    let training = Training { stage, recipe, scheme, network, objective, films, teaching };
    fit(stage, recipe.schedule, &weights, &training)
}

impl Training<'_> {
    /// Each size from the first to the last gets an equal share of the steps.
    fn size_at(&self, progress: f64) -> usize {
        let sizes = (self.recipe.size - self.recipe.start_size) / EfficientNet::STRIDE + 1;
        self.recipe.start_size + (progress * sizes as f64) as usize * EfficientNet::STRIDE
    }

    fn supervised_loss(
        &self,
        logits: &Logits<Tensor>,
        batch: &[usize],
        framing: &Framing,
    ) -> Tensor {
        let device = logits.states.device();
        let films: Vec<&Film> = batch.iter().map(|&index| &self.films[index]).collect();
        let share = |film: &&Film| {
            if self.teaching.is_some() && !film.lateral { TEACHER_SHARE } else { 0.0 }
        };
        let taught = Tensor::from_slice(&films.iter().map(share).collect::<Vec<_>>())
            .to(device)
            .view([-1, 1]);
        let from_labels = self.objective.loss(logits, &films, Some(framing), &(-&taught + 1.0));
        let Some(teaching) = &self.teaching else { return from_labels };

        let rows: Vec<i64> = batch.iter().map(|&index| index as i64).collect();
        let offsets = self.objective.offsets(&films);
        let opinion =
            (teaching.index_select(0, &Tensor::from_slice(&rows).to(device)) + &offsets).sigmoid();
        let disagreement = (raised_logits(&logits.states) + offsets)
            .binary_cross_entropy_with_logits::<Tensor>(&opinion, None, None, Reduction::None);
        from_labels + (disagreement * taught).sum(Kind::Float) / films.len() as f64
    }
}

impl Task for Training<'_> {
    type Example = usize;

    fn examples(&self, epoch: usize) -> Vec<usize> {
        let mut rng = self.stage.rng("order", epoch);
        let training =
            (0..self.films.len()).filter(|&index| self.films[index].study.split == Split::Train);
        let (mut laterals, mut chosen): (Vec<_>, Vec<_>) =
            training.partition(|&index| self.films[index].lateral);
        laterals.shuffle(&mut rng);
        chosen.extend(&laterals[..(laterals.len() as f64 * self.recipe.lateral_share) as usize]);
        chosen.shuffle(&mut rng);
        chosen
    }

    fn loss(&self, weights: &Weights, batch: &[usize], progress: f64) -> Tensor {
        // Steadying sees each film twice, so it takes half as many.
        let steadying = progress > 1.0 - self.recipe.steadying_share;
        let batch = if steadying { &batch[..batch.len().div_ceil(2)] } else { batch };
        let framing = Framing::random(batch.len(), weights.device());
        let images =
            films::unit_range(batch.iter().map(|&index| &self.films[index].view), weights.device());
        let images = augmented(&images, &framing, self.size_at(progress)); // [N, 1, S, S]
        let forward = |images: &Tensor| {
            self.network.forward(&Torch::training(weights), &films::standardise(images))
        };
        if !steadying {
            return self.supervised_loss(&forward(&images), batch, &framing);
        }
        let [first, second] = [resaved(&images), images].map(|images| {
            // The same dropout for both, so that only the images differ.
            self.stage.seed_torch("pair", progress.to_bits() as usize);
            forward(&images)
        });
        let gaps = raised_logits(&first.states).sigmoid() - raised_logits(&second.states).sigmoid();
        let supervised = self.supervised_loss(&first, batch, &framing)
            + self.supervised_loss(&second, batch, &framing);
        supervised / 2.0 + gaps.square().sum(Kind::Float) * (STEADYING_WEIGHT / batch.len() as f64)
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        let films: Vec<&Film> =
            self.films.iter().filter(|film| film.is_frontal_of(Split::Val)).collect();
        if films.is_empty() {
            return Ok(Map::new());
        }
        let score = |batch: &[&Film]| {
            let images = films::standardised(batch.iter().map(|film| &film.view), weights.device());
            raised_logits(&self.network.forward(&Torch::inference(weights), &images).states)
        };
        let scores: Vec<Tensor> = films.chunks(VALIDATION_BATCH).map(score).collect();
        validation_metrics(self.scheme, &films, &Tensor::cat(&scores, 0))
    }
}
