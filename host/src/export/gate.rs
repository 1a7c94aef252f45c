//! The gate's graph.

use anyhow::Result;
use plainfilm_models::graphs::GateSettings;
use tch::Device;

use super::agreement::{NamedGraph, checked_graph};
use super::examples::examples;
use crate::corpus::Study;
use crate::layers::Precision;
use crate::networks::gate::GateNetwork;
use crate::run::{Run, StageName};
use crate::train::gate::LIMITS;

pub fn export(
    run: &Run,
    studies: &[Study],
    precision: Precision,
) -> Result<(GateSettings, [NamedGraph; 1])> {
    let stage = run.stage(StageName::Gate);
    let weights = stage.weights(Device::Cpu)?;
    let settings: GateSettings = stage.load_json(LIMITS)?;
    let examples = examples(run, studies, settings.size)?;
    Ok((settings, [checked_graph(&GateNetwork, &weights, &examples, precision)?]))
}
