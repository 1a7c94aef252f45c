//! `describe`: from typed findings to a report.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::draft::Outcome;
use plainfilm_models::findings::Edits;
use plainfilm_models::lines::for_each_line;

use super::answer::Answer;
use super::model::Choice;
use super::output::Output;
use crate::model::WRITER;

const MAX_LINE_BYTES: usize = 64 * 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// With none, each line of standard input is a set of findings
    #[arg(value_name = "FINDING")]
    findings: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: Choice,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let model = arguments.model.open(WRITER)?;
    let mut output = Output::new(arguments.json);
    if !arguments.findings.is_empty() {
        output.give(&Answer::bare(&model, describe(&model, &arguments.findings.join(" "))?))?;
        return Ok(output.exit_code());
    }

    for_each_line(io::stdin().lock(), MAX_LINE_BYTES, |number, line| {
        let failed = |error| Outcome::Failed(format!("line {number}: {error:#}"));
        let outcome = describe(&model, &String::from_utf8_lossy(line));
        Ok(output.give(&Answer::bare(&model, outcome.unwrap_or_else(failed)))?)
    })?;
    Ok(output.exit_code())
}

fn describe(model: &Model, typed: &str) -> Result<Outcome> {
    Ok(Outcome::Drafted(model.describe(&Edits::parse_list(model.scheme(), typed)?)?))
}
