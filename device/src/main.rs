//! The device's command line.

mod answer;
mod describe;
mod draft;
mod inputs;
mod model;
mod output;
mod overlay;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use plainfilm_models::findings::EditError;

const WRONG_CALL: u8 = 2;
const FINDING_HELP: &str = "\
A FINDING is ID=STATE[:MODIFIER]..., as in pleural_effusion=present:left:mild.
  States:    present, absent, uncertain, omitted, undecided, not_assessed
  Modifiers: left, right, bilateral; mild, moderate, severe
`plainfilm model` lists the ids.";

/// Drafts chest radiograph reports, offline. Research software, not a medical device.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Classify the findings in radiographs and draft their reports
    #[command(after_help = FINDING_HELP)]
    Draft(draft::Arguments),
    /// Write the report for findings that you give
    #[command(after_help = FINDING_HELP)]
    Describe(describe::Arguments),
    /// Show the model's version, terms and findings
    Model(model::Choice),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Draft(arguments) => draft::run(&arguments),
        Command::Describe(arguments) => describe::run(&arguments),
        Command::Model(choice) => model::show(&choice),
    };
    outcome.unwrap_or_else(|error| {
        let reader_left = error
            .downcast_ref()
            .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe);
        if !reader_left {
            output::complain(&format!("{error:#}"));
        }
        if error.is::<EditError>() { ExitCode::from(WRONG_CALL) } else { ExitCode::FAILURE }
    })
}
