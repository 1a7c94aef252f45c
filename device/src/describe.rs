//! `describe`: from typed findings to a report.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result};
use plainfilm_models::findings::{Edits, Scheme};
use plainfilm_models::lines::for_each_line;
use plainfilm_models::runtime::Writer;

use crate::answer;
use crate::model;
use crate::output::Output;
use crate::record::Outcome;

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
    model: model::Choice,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let bundle = arguments.model.open()?;
    let scheme = &bundle.manifest.scheme;
    let writer = Writer::load(&bundle).with_context(|| arguments.model.name())?;
    let mut output = Output::new(&bundle.manifest, arguments.json);
    if !arguments.findings.is_empty() {
        output.give(&describe(&writer, scheme, &arguments.findings.join(" "))?.into())?;
        return Ok(output.exit_code());
    }

    for_each_line(io::stdin().lock(), MAX_LINE_BYTES, |number, line| {
        let failed = |error| Outcome::Failed(format!("line {number}: {error:#}"));
        let outcome = describe(&writer, scheme, &String::from_utf8_lossy(line));
        Ok(output.give(&outcome.unwrap_or_else(failed).into())?)
    })?;
    Ok(output.exit_code())
}

fn describe(writer: &Writer, scheme: &Scheme, typed: &str) -> Result<Outcome> {
    let edits = Edits::parse_list(scheme, typed)?;
    Ok(Outcome::Drafted(answer::draft(writer, scheme, None, &edits)?))
}
