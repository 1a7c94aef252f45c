//! Answers go to standard output, and complaints to standard error.

use std::io;
use std::process::ExitCode;

use plainfilm_models::batch::Answer;
use plainfilm_models::draft::Outcome;

use super::{json, terminal};
use crate::log::complain;

#[derive(Clone, Copy, clap::Args)]
pub struct Layout {
    /// Also show each finding's probability, and list what was not assessed
    #[arg(long)]
    details: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub struct Output {
    layout: Layout,
    any_failed: bool,
}

impl Output {
    pub fn new(layout: Layout) -> Self {
        Self { layout, any_failed: false }
    }

    pub fn give(&mut self, answer: &Answer) -> io::Result<()> {
        if let Outcome::Failed(cause) = &answer.record.outcome {
            self.fail(cause);
        }
        if self.layout.json {
            json::print(&answer.line())
        } else {
            terminal::write(&mut anstream::stdout().lock(), answer, self.layout.details)
        }
    }

    pub fn fail(&mut self, cause: &str) {
        self.any_failed = true;
        complain(cause);
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.any_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
