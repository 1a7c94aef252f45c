//! The gate's graph.

use anyhow::Result;
use plainfilm_models::graphs::GateSettings;
use plainfilm_models::image::InputImage;
use tch::Device;

use super::agreement::{NamedGraph, checked_graph};
use super::examples::{examples, examples_as};
use crate::corpus::Study;
use crate::layers::Precision;
use crate::networks::anatomy::AnatomyNetwork;
use crate::networks::gate::GateNetwork;
use crate::recipe::Part;
use crate::run::{LIMITS, Run};

pub fn export(
    run: &Run,
    studies: &[Study],
    precision: Precision,
) -> Result<(GateSettings, [NamedGraph; 1])> {
    let stage = run.maker_of(Part::Gate);
    let weights = stage.weights(Device::Cpu)?;
    let settings: GateSettings = stage.load_json(LIMITS)?;
    let graph = match settings.anatomy {
        Some(_) => {
            let examples = examples_as(run, studies, settings.size, InputImage::equalised)?;
            checked_graph(&AnatomyNetwork, &weights, &examples, precision)
        }
        None => checked_graph(
            &GateNetwork,
            &weights,
            &examples(run, studies, settings.size)?,
            precision,
        ),
    };
    Ok((settings, [graph?]))
}
