//! `describe`: from typed findings to a report.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use plainfilm_models::batch::Answer;
use plainfilm_models::draft::Outcome;
use plainfilm_models::lines::for_each_line;

use super::model::Choice;
use super::output::{Layout, Output};
use super::typed_findings::Preview;
use crate::model::WRITER;

const MAX_LINE_BYTES: usize = 64 * 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// With none, each line of standard input is a set of findings
    #[arg(value_name = "FINDING")]
    findings: Vec<String>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    model: Choice,
    #[command(flatten)]
    preview: Preview,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let model = arguments.preview.with_site_wording(arguments.model.open(WRITER)?)?;
    let describe = |typed: &str| {
        anyhow::Ok(Outcome::Drafted(model.describe(&arguments.preview.edits(&model, typed)?)?))
    };
    let mut output = Output::new(arguments.layout);
    if !arguments.findings.is_empty() {
        output.give(&Answer::bare(&model, describe(&arguments.findings.join(" "))?))?;
        return Ok(output.exit_code());
    }

    for_each_line(io::stdin().lock(), MAX_LINE_BYTES, |number, line| {
        let failed = |error| Outcome::Failed(format!("line {number}: {error:#}"));
        let outcome = line.and_then(|line| describe(&String::from_utf8_lossy(line)));
        Ok(output.give(&Answer::bare(&model, outcome.unwrap_or_else(failed)))?)
    })?;
    Ok(output.exit_code())
}
