//! The two papers' comparisons of ways to train, each over several seeds.

pub mod timer;
pub mod writer;

use anyhow::{Context, Result};
use serde_json::Value;
use tch::Device;

use crate::layers::Weights;
use crate::run::Stage;

const CONTROL: &str = "cross-entropy";
const MAX_SEEDS: u64 = 100;

/// The stage's weights, which `train` makes unless they are there already.
fn trained(
    stage: &Stage,
    settings: &Value,
    train: &dyn Fn() -> Result<Weights>,
) -> Result<Weights> {
    stage.check_settings(settings)?;
    if !stage.is_finished() {
        stage.begin(settings)?;
        stage.finish(&train().context(stage.name)?)?;
    }
    stage.weights(Device::Cpu)
}
