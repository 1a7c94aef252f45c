//! Training the gate. It sees chest images alone, so every other kind of image is new to it.

mod examples;
mod whitening;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use plainfilm_models::graphs::{GateSettings, ImageClass};
use rand::seq::SliceRandom;
use serde_json::{Map, Value, json};
use tch::{Device, Kind, Tensor};

use self::examples::{Examples, Origin};
pub(super) use self::whitening::Whitening;
use super::fit::{Task, fit};
use crate::corpus::{SourceId, Split};
use crate::data::dataset::ImageDataset;
use crate::layers::{Torch, Weights};
use crate::networks::efficientnet::EfficientNet;
use crate::networks::gate::GateNetwork;
use crate::networks::hub;
use crate::recipe::GateRecipe;
use crate::run::{LIMITS, Stage};

/// The limit on strangeness admits this share of the chests of each hospital, when it is left out.
const ADMITTED_SHARE: f64 = 0.982;
/// With one source, none can be left out. The limit is then this far above its own held-out images'.
const ONE_SOURCE_MARGIN: f64 = 1.5;

struct Training<'a> {
    stage: &'a Stage,
    examples: Examples,
    classes: Tensor,
    held_out: Examples,
}

pub fn train(
    stage: &Stage,
    recipe: &GateRecipe,
    samples: &ImageDataset,
    device: Device,
) -> Result<Weights> {
    let weights = EfficientNet::pretrained(&hub::weights_file(&recipe.pretrained)?, device)?;
    stage.seed_torch("start", 0);
    weights.complete(GateNetwork::LOOKS_PREFIX, || {
        let l = Torch::inference(&weights);
        let blank = Tensor::zeros(
            [1, 1, GateNetwork::SIZE as i64, GateNetwork::SIZE as i64],
            (Kind::Float, device),
        );
        drop(GateNetwork.looks(&l, &GateNetwork.features(&l, &blank)));
    })?;
    let examples = examples_of(stage, samples, Split::Train, recipe.images, &weights)?;
    let held_out = examples_of(stage, samples, Split::Val, recipe.images / 4, &weights)?;

    let mut max_strangeness = [0.0; 2];
    for (name, lateral) in GateNetwork::WHITENINGS.into_iter().zip([false, true]) {
        let upright = ImageClass::Chest { lateral, turns: 0 };
        let whitening = Whitening::of(&examples.rows(|origin| origin.class == upright));
        weights.insert(&format!("{name}.weight"), &whitening.kernel);
        weights.insert(&format!("{name}.bias"), &whitening.bias);
        max_strangeness[usize::from(lateral)] =
            match limit_across_sources(stage, &examples, upright)? {
                Some(limit) => limit,
                None => {
                    let own = held_out.rows(|origin| origin.class == upright && origin.unchanged);
                    ONE_SOURCE_MARGIN * admitting(&whitening.strangeness(&own))
                }
            } as f32;
    }
    stage.save_json(
        LIMITS,
        &GateSettings { size: GateNetwork::SIZE, max_strangeness, anatomy: None },
    )?;

    weights.train_where(|name| name.starts_with(GateNetwork::LOOKS_PREFIX));
    fit(
        stage,
        recipe.schedule,
        &weights,
        &Training { stage, classes: examples.classes(), examples, held_out },
    )
}

/// From up to `limit` images of each source and view.
fn examples_of(
    stage: &Stage,
    samples: &ImageDataset,
    split: Split,
    limit: usize,
    weights: &Weights,
) -> Result<Examples> {
    let mut rng = stage.rng("films", split as usize);
    let mut chosen = samples.rows(|sample| sample.study.split == split);
    chosen.shuffle(&mut rng);
    let mut counts = HashMap::new();
    chosen.retain(|&row| {
        let sample = samples.all[row];
        *counts
            .entry((sample.study.source, sample.image.lateral))
            .and_modify(|count| *count += 1)
            .or_insert(1)
            <= limit
    });
    let has_view = |lateral| chosen.iter().any(|&row| samples.all[row].image.lateral == lateral);
    ensure!(
        has_view(false) && has_view(true),
        "training and validation each need frontal and lateral images; add a source that has both, such as iu"
    );
    let examples = Examples::of(samples, &chosen, weights, &mut rng);
    samples.loader.check().map(|()| examples)
}

fn admitting(strangeness: &Tensor) -> f64 {
    strangeness.quantile_scalar(ADMITTED_SHARE, None, false, "linear").double_value(&[])
}

/// Each source's images are measured from a Gaussian of the other sources'.
fn limit_across_sources(
    stage: &Stage,
    examples: &Examples,
    upright: ImageClass,
) -> Result<Option<f64>> {
    let has_view = |source: &SourceId| {
        examples.origins.iter().any(|origin| origin.source == *source && origin.class == upright)
    };
    let sources: Vec<SourceId> =
        SourceId::distinct(examples.origins.iter().map(|origin| origin.source))
            .into_iter()
            .filter(has_view)
            .collect();
    if sources.len() < 2 {
        return Ok(None);
    }
    let as_stranger = |&source: &SourceId| {
        let own = |origin: &Origin| {
            origin.class == upright && origin.source == source && origin.unchanged
        };
        let others = |origin: &Origin| origin.class == upright && origin.source != source;
        Whitening::of(&examples.rows(others)).strangeness(&examples.rows(own))
    };
    let strangeness: Vec<Tensor> = sources.iter().map(as_stranger).collect();
    let limit = strangeness.iter().map(admitting).fold(0.0, f64::max);
    let refused =
        |strangeness: &Tensor| json!(strangeness.gt(limit).mean(Kind::Float).double_value(&[]));
    let refused: Map<_, _> = sources
        .iter()
        .map(|source| source.name().to_owned())
        .zip(strangeness.iter().map(refused))
        .collect();
    stage.save_json("refused-when-left-out", &refused)?;
    Ok(Some(limit))
}

impl Task for Training<'_> {
    type Example = i64;

    fn examples(&self, epoch: usize) -> Vec<i64> {
        let mut order: Vec<i64> = (0..self.examples.origins.len() as i64).collect();
        order.shuffle(&mut self.stage.rng("order", epoch));
        order
    }

    fn loss(&self, weights: &Weights, batch: &[i64], _progress: f64) -> Tensor {
        let rows = Tensor::from_slice(batch).to(weights.device());
        let logits = GateNetwork
            .looks(&Torch::training(weights), &self.examples.features.index_select(0, &rows));
        logits.cross_entropy_for_logits(&self.classes.index_select(0, &rows))
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        let logits = GateNetwork.looks(&Torch::inference(weights), &self.held_out.features);
        let accuracy = logits.accuracy_for_logits(&self.held_out.classes()).double_value(&[]);
        Ok(Map::from_iter([("accuracy".to_owned(), json!(accuracy))]))
    }
}
