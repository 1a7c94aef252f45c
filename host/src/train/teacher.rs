//! A finding head on frozen DINOv2 features. It is too large for the device, but it errs
//! differently from a fine-tuned network, so its opinions soften the noisy labels.

use anyhow::{Context, Result};
use plainfilm_models::findings::Scheme;
use rand::seq::SliceRandom;
use serde_json::{Map, Value};
use tch::{Device, Kind, Tensor};

use super::films::{self, Film};
use super::fit::{Task, fit};
use super::objective::{Objective, raised_logits, validation_metrics};
use crate::corpus::Split;
use crate::layers::{Layers, Torch, Weights};
use crate::networks::dinov2::Dinov2;
use crate::networks::finding_head::{FindingHead, Logits};
use crate::networks::hub;
use crate::progress;
use crate::recipe::TeacherRecipe;
use crate::run::Stage;

const HIDDEN: i64 = 256;
const INPUT_DROPOUT: f64 = 0.1;
/// Features are saved this many films at a time, so that an interruption loses little.
const FILMS_PER_FILE: usize = 256;
const BATCH: usize = 4;

pub struct Teacher<'a> {
    stage: &'a Stage,
    scheme: &'a Scheme,
    head: FindingHead,
    objective: Objective,
    films: &'a [Film<'a>],
    /// For each frontal film: `[side, side, channels]` in f16, on the CPU.
    features: Vec<Option<Tensor>>,
    device: Device,
}

impl<'a> Teacher<'a> {
    /// Computes the features, or reads those that the stage has saved.
    pub fn new(
        stage: &'a Stage,
        recipe: &TeacherRecipe,
        scheme: &'a Scheme,
        films: &'a [Film<'a>],
        device: Device,
    ) -> Result<Self> {
        let backbone = Dinov2::pretrained(&hub::weights_file(&recipe.pretrained)?, device)?;
        let frontals: Vec<&Film> = films.iter().filter(|film| !film.lateral).collect();
        let bar = progress::bar("features", frontals.len());
        let mut grids = Vec::new();
        for (index, part) in frontals.chunks(FILMS_PER_FILE).enumerate() {
            let name = format!("features-{index}");
            let mut tensors = match stage.load(&name)? {
                Some(tensors) => tensors,
                None => {
                    let tensors =
                        vec![(name.clone(), extract(&backbone, part, recipe.size, device)?)];
                    stage.save(&name, &tensors)?;
                    tensors
                }
            };
            grids.extend(tensors.pop().with_context(|| format!("{name} is empty"))?.1.unbind(0));
            bar.inc(part.len() as u64);
        }
        let mut grids = grids.into_iter();
        let features =
            films.iter().map(|film| if film.lateral { None } else { grids.next() }).collect();
        let head = FindingHead::new(HIDDEN, scheme);
        let objective = Objective::new(films, head, 0.0, device);
        Ok(Self { stage, scheme, head, objective, films, features, device })
    }

    pub fn train(&self, recipe: &TeacherRecipe) -> Result<Weights> {
        let weights = Weights::new([], self.device);
        self.objective.prime(&weights);
        self.stage.seed_torch("start", 0);
        let examples = self.frontals(Split::Train);
        let first = examples.get(..1).context("there are no frontal training images")?;
        weights.complete("", || drop(self.forward(&Torch::inference(&weights), first)))?;
        weights.train_where(|_| true);
        fit(self.stage, recipe.schedule, &weights, self)
    }

    /// `[films, observations]`: log-odds for the frontal training views, and zeros for the rest.
    pub fn teaching(&self, weights: &Weights) -> Tensor {
        let taught = self.frontals(Split::Train);
        let rows =
            Tensor::from_slice(&taught.iter().map(|&index| index as i64).collect::<Vec<_>>());
        Tensor::zeros([self.films.len() as i64, self.head.observations], (Kind::Float, self.device))
            .index_copy(0, &rows.to(self.device), &self.scores(weights, &taught))
    }

    fn frontals(&self, split: Split) -> Vec<usize> {
        (0..self.films.len()).filter(|&index| self.films[index].is_frontal_of(split)).collect()
    }

    fn chosen(&self, indices: &[usize]) -> Vec<&Film<'a>> {
        indices.iter().map(|&index| &self.films[index]).collect()
    }

    fn forward(&self, l: &Torch, batch: &[usize]) -> Logits<Tensor> {
        let grids: Vec<&Tensor> =
            batch.iter().filter_map(|&index| self.features[index].as_ref()).collect();
        let grids = Tensor::stack(&grids, 0).to(self.device).to_kind(Kind::Float); // [N, side, side, channels]
        let channels = grids.size()[3];
        let kept = l.dropout(
            Tensor::ones([batch.len() as i64, 1, 1, channels], (Kind::Float, self.device)),
            INPUT_DROPOUT,
        );
        let hidden = l.silu(l.linear("hidden", &(grids * kept), channels, HIDDEN));
        self.head.forward(l, hidden.permute([0, 3, 1, 2]))
    }

    fn scores(&self, weights: &Weights, indices: &[usize]) -> Tensor {
        let score = |batch: &[usize]| {
            raised_logits(&self.forward(&Torch::inference(weights), batch).states)
        };
        Tensor::cat(&indices.chunks(BATCH).map(score).collect::<Vec<_>>(), 0)
    }
}

fn extract(backbone: &Dinov2, films: &[&Film], size: usize, device: Device) -> Result<Tensor> {
    let of_batch = |batch: &[&Film]| {
        let views: Vec<_> = batch.iter().map(|film| film.view.resized(size)).collect();
        Ok(backbone
            .features(&films::standardised(&views, device))?
            .to_kind(Kind::Half)
            .to(Device::Cpu))
    };
    Ok(Tensor::cat(&films.chunks(BATCH).map(of_batch).collect::<Result<Vec<_>>>()?, 0))
}

impl Task for Teacher<'_> {
    type Example = usize;

    fn examples(&self, epoch: usize) -> Vec<usize> {
        let mut order = self.frontals(Split::Train);
        order.shuffle(&mut self.stage.rng("order", epoch));
        order
    }

    fn loss(&self, weights: &Weights, batch: &[usize], _progress: f64) -> Tensor {
        let logits = self.forward(&Torch::training(weights), batch);
        self.objective.loss(
            &logits,
            &self.chosen(batch),
            None,
            &Tensor::from(1.0_f32).to(self.device),
        )
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        match self.frontals(Split::Val).as_slice() {
            [] => Ok(Map::new()),
            held => {
                validation_metrics(self.scheme, &self.chosen(held), &self.scores(weights, held))
            }
        }
    }
}
