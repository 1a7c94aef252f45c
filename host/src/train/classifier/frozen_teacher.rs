//! A finding head on frozen DINOv2 features. It is too large for the device, but it errs
//! differently from a fine-tuned network, so its opinions soften the noisy labels.

use std::ops::Range;

use anyhow::{Context, Result};
use plainfilm_models::findings::Scheme;
use rand::seq::SliceRandom;
use serde_json::{Map, Value};
use tch::{Device, Kind, Tensor};

use crate::corpus::Split;
use crate::data::augment::Framing;
use crate::data::dataset::{self, ImageDataset, Sample};
use crate::data::features::Features;
use crate::data::loader::ImageLoader;
use crate::layers::{Layers, Torch, Weights};
use crate::networks::dinov2::Dinov2;
use crate::networks::finding_head::{FindingHead, Logits};
use crate::train::fit::{Task, fit};
use crate::train::objective::{Objective, raised_logits, validation_metrics};

use crate::recipe::TeacherRecipe;
use crate::run::Stage;

const HIDDEN: i64 = 256;
const INPUT_DROPOUT: f64 = 0.1;
const BATCH: usize = 4;

pub struct FrozenTeacher<'a> {
    stage: &'a Stage,
    scheme: &'a Scheme,
    head: FindingHead,
    objective: Objective,
    /// Those that have boxes with their frames.
    samples: Vec<Sample<'a>>,
    /// The places of the frontal images.
    frontals: Vec<usize>,
    /// For each of those: `[side, side, channels]` in f16.
    features: Features,
    device: Device,
}

impl<'a> FrozenTeacher<'a> {
    /// Computes the features, or reads those that the stage has saved.
    pub fn new(
        stage: &'a Stage,
        recipe: &TeacherRecipe,
        scheme: &'a Scheme,
        samples: &ImageDataset<'a>,
        device: Device,
    ) -> Result<Self> {
        let backbone = Dinov2::pretrained(&recipe.pretrained, device)?;
        backbone.0.check_size(recipe.size)?;
        let frontals = samples.rows(|sample| !sample.image.lateral);
        let compute = |part: Range<usize>| {
            extract(&backbone, &samples.loader, &frontals[part], recipe.size, device)
        };
        let features = Features::new(stage, "features", frontals.len(), device, compute)?;
        let (views, boxed, mut samples) = (
            &samples.loader,
            samples.rows(|sample| !sample.image.boxes.is_empty()),
            samples.all.clone(),
        );
        for (rows, views) in views.in_batches(&boxed, BATCH) {
            rows.iter().zip(views).for_each(|(&row, view)| samples[row].frame = view.frame);
        }
        views.check()?;
        let head = FindingHead::new(HIDDEN, scheme);
        let objective = Objective::new(&samples, scheme, 0.0, device);
        Ok(Self { stage, scheme, head, objective, samples, frontals, features, device })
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

    /// `[images, observations]`: log-odds for the frontal training views, and zeros for the rest.
    pub fn teaching(&self, weights: &Weights) -> Tensor {
        let taught = self.frontals(Split::Train);
        let rows =
            Tensor::from_slice(&taught.iter().map(|&index| index as i64).collect::<Vec<_>>());
        Tensor::zeros(
            [self.samples.len() as i64, self.head.observations],
            (Kind::Float, self.device),
        )
        .index_copy(0, &rows.to(self.device), &self.scores(weights, &taught))
    }

    fn frontals(&self, split: Split) -> Vec<usize> {
        (0..self.samples.len()).filter(|&index| self.samples[index].is_frontal_of(split)).collect()
    }

    fn chosen(&self, indices: &[usize]) -> Vec<Sample<'a>> {
        indices.iter().map(|&index| self.samples[index]).collect()
    }

    fn forward(&self, l: &Torch, batch: &[usize]) -> Logits<Tensor> {
        let rows: Vec<usize> =
            batch.iter().filter_map(|sample| self.frontals.binary_search(sample).ok()).collect();
        let grids = self.features.rows(&rows); // [N, side, side, channels]
        let channels = grids.size()[3];
        let kept = l.dropout(
            Tensor::ones([batch.len() as i64, 1, 1, channels], (Kind::Float, self.device)),
            INPUT_DROPOUT,
        );
        let hidden = l.silu(l.linear("hidden", &(grids * kept), channels, HIDDEN));
        self.head.forward(l, "", hidden.permute([0, 3, 1, 2]))
    }

    fn scores(&self, weights: &Weights, indices: &[usize]) -> Tensor {
        let score = |batch: &[usize]| {
            raised_logits(&self.forward(&Torch::inference(weights), batch).states)
        };
        Tensor::cat(&indices.chunks(BATCH).map(score).collect::<Vec<_>>(), 0)
    }
}

fn extract(
    (backbone, weights): &(Dinov2, Weights),
    views: &ImageLoader,
    rows: &[usize],
    size: usize,
    device: Device,
) -> Result<Tensor> {
    let mut grids = Vec::new();
    for (_, batch) in views.in_batches(rows, BATCH) {
        let batch: Vec<_> = batch.iter().map(|view| view.resized(size)).collect();
        let images = dataset::standardised(&batch, device);
        grids.push(backbone.features(&Torch::inference(weights), &images)?.to_kind(Kind::Half));
    }
    views.check().map(|()| Tensor::cat(&grids, 0))
}

impl Task for FrozenTeacher<'_> {
    type Example = usize;

    fn examples(&self, epoch: usize) -> Vec<usize> {
        let mut order = self.frontals(Split::Train);
        order.shuffle(&mut self.stage.rng("order", epoch));
        order
    }

    fn loss(&self, weights: &Weights, batch: &[usize], _progress: f64) -> Tensor {
        let logits = self.forward(&Torch::training(weights), batch);
        let framing = Framing::unchanged(batch.len(), self.device);
        self.objective.loss(&logits, &self.chosen(batch), &framing, &Tensor::from(1.0_f32))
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
