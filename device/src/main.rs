//! The device's command line.

mod answer;
mod clock;
mod config;
mod describe;
mod dicom;
mod draft;
mod inputs;
mod manual;
mod model;
mod net;
mod node;
mod outgoing;
mod output;
mod overlay;
mod panel;
mod parallel;
mod password;
mod record;
mod reporter;
mod review;
mod store;
mod stored;
mod terminal;
mod training_export;
mod update;
mod user;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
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
    Model(model::Show),
    /// Run the DICOM node and the review page: receive images, draft reports, send them once signed
    Serve(node::Arguments),
    /// Print the node's settings file, with every default
    Config,
    /// List the stored studies, or show one
    Studies(stored::Studies),
    /// Change findings of a stored study; its text follows
    #[command(after_help = FINDING_HELP)]
    Amend(stored::Amend),
    /// Sign a stored study's report, which sends it
    Sign(stored::Sign),
    /// Have the node examine a study's failed images again
    Retry(stored::Retry),
    /// List the results that wait to be delivered, and why
    Queue(stored::Queue),
    /// Print the audit trail, one JSON object a line
    Audit(stored::Place),
    /// Manage who may use the review page
    #[command(subcommand)]
    User(user::Command),
    /// Write the signed studies as a training corpus, without identifiers
    ExportTraining(training_export::Arguments),
    /// Install the newest model that an update repository offers this box
    Update(update::commands::Update),
    /// Go back to the model before, and never install this release again
    Rollback(stored::Place),
    /// Show the model in use, and how the last update went
    Status(update::commands::Status),
    /// Write the man pages and shell completions
    Manual(manual::Arguments),
    /// The node's child process
    #[command(hide = true)]
    Examine(model::Running),
    /// The child process that decodes an image for the review page
    #[command(hide = true)]
    Render(node::render::Arguments),
}

fn main() -> ExitCode {
    let done = |()| ExitCode::SUCCESS;
    let outcome = match Cli::parse().command {
        Command::Draft(arguments) => draft::run(&arguments),
        Command::Describe(arguments) => describe::run(&arguments),
        Command::Model(arguments) => model::show(&arguments),
        Command::Serve(arguments) => node::serve(&arguments).map(done),
        Command::Config => {
            io::stdout().write_all(config::TEMPLATE.as_bytes()).map(done).map_err(Into::into)
        }
        Command::Studies(arguments) => stored::studies(&arguments).map(done),
        Command::Amend(arguments) => stored::amend(&arguments).map(done),
        Command::Sign(arguments) => stored::sign(&arguments).map(done),
        Command::Retry(arguments) => stored::retry(&arguments).map(done),
        Command::Queue(arguments) => stored::queue(&arguments).map(done),
        Command::Audit(place) => stored::audit(&place).map(done),
        Command::User(command) => user::run(&command).map(done),
        Command::ExportTraining(arguments) => training_export::run(&arguments),
        Command::Update(arguments) => update::commands::update(&arguments).map(done),
        Command::Rollback(place) => update::commands::rollback(&place).map(done),
        Command::Status(arguments) => update::commands::status(&arguments).map(done),
        Command::Manual(arguments) => manual::write(Cli::command(), &arguments).map(done),
        Command::Render(arguments) => node::render::run(&arguments).map(done),
        Command::Examine(model) => node::examiner::run(&model).map(done),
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
