//! The classifier's graph, which also gives TIMER its features.

use anyhow::Result;
use plainfilm_models::decoding::TimerSettings;
use tch::{Device, Tensor};

use super::agreement::{NamedGraph, checked_graph};
use super::examples::examples;
use super::graphs::{Exported, Features, ImageNetworks};
use super::timer;
use crate::corpus::Study;
use crate::layers::{Precision, Torch};
use crate::run::{Run, StageName};
use crate::train;

/// The classifier's graph, then TIMER's if the recipe has it.
pub fn export(
    run: &Run,
    studies: &[Study],
    precision: Precision,
) -> Result<(Option<TimerSettings>, Vec<NamedGraph>)> {
    let (classifier, weights) = train::classifier::finished(run, Device::Cpu)?;
    let examples = examples(run, studies, run.image_size())?;
    let Some(recipe) = &run.recipe.generator else {
        let network = ImageNetworks(classifier, Features::None);
        return Ok((None, vec![checked_graph(&network, &weights, &examples, precision)?]));
    };
    let generator = run.last_stage_of(&[StageName::Generator, StageName::Adapter]);
    for (name, tensor) in generator.weights(Device::Cpu)?.named() {
        weights.insert(&name, &tensor);
    }
    let source = if recipe.resnet.is_some() { Features::ResNet } else { Features::Classifier };
    let network = ImageNetworks(classifier, source);
    let features =
        |view: &Vec<Tensor>| network.outputs(&Torch::inference(&weights), view).remove(3);
    let features: Vec<Tensor> = examples.iter().map(features).collect();
    let pair = |views: &[Tensor]| Tensor::stack(&[&views[0], &views[views.len() - 1]], 1);
    let studies: Vec<Tensor> = features.chunks(2).map(pair).collect();
    let classifier = checked_graph(&network, &weights, &examples, precision)?;
    let model = train::generator::GeneratorModel::of(run)?;
    let (settings, graphs) = timer::graphs(&model, &weights, recipe.decoding, &studies, precision)?;
    Ok((Some(settings), [classifier].into_iter().chain(graphs).collect()))
}
