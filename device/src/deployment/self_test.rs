//! Testing a downloaded bundle against its own known answers.

use std::path::Path;
use std::process::Output;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use plainfilm_models::ModelError;

use crate::child;

const TEST_TIMEOUT: Duration = Duration::from_secs(300);

pub enum Tested {
    /// With the model's version.
    Passed(String),
    WrongAnswers,
}

/// In a child process, so that a bundle that crashes or hangs takes nothing with it. An error may
/// be the box's fault, as when memory is short.
pub fn run(bundle: &Path) -> Result<Tested> {
    let mut command = child::command("model")?;
    command.args(["--test", "--bundle"]).arg(bundle);
    let output =
        child::output_within(&mut command, TEST_TIMEOUT).context("cannot start the test")?;
    let Output { status, stdout, stderr } = output.context("its test did not end")?;
    let [version, complaint] =
        [stdout, stderr].map(|text| String::from_utf8_lossy(&text).trim().to_owned());
    match status.success() {
        true => Ok(Tested::Passed(version)),
        false if complaint.ends_with(&ModelError::WrongAnswers.to_string()) => {
            Ok(Tested::WrongAnswers)
        }
        false => {
            bail!("its test failed ({status}), and the next update tries again: {complaint:.300}")
        }
    }
}
