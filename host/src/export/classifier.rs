//! The classifier's graph, which also gives TIMER its features.

use anyhow::Result;
use tch::Device;

use super::agreement::{NamedGraph, checked_graph};
use super::examples::examples;
use super::graphs::{Features, ImageNetworks};
use crate::corpus::Study;
use crate::layers::Precision;
use crate::run::Run;
use crate::train;

/// It gives features even if the recipe has no generator, so that a later run can add one.
pub fn export(run: &Run, studies: &[Study], precision: Precision) -> Result<NamedGraph> {
    let (classifier, weights) = train::classifier::finished(run, Device::Cpu)?;
    let mut source = Features::Classifier;
    if run.recipe.generator.as_ref().is_some_and(|it| it.resnet.is_some()) {
        source = Features::ResNet;
        for (name, tensor) in train::generator::finished(run)?.named() {
            weights.insert(&name, &tensor);
        }
    }
    let examples = examples(run, studies, run.image_size())?;
    checked_graph(&ImageNetworks(classifier, source), &weights, &examples, precision)
}
