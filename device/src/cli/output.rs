//! Answers go to standard output, and complaints to standard error.

use std::io;
use std::process::ExitCode;

use plainfilm_models::draft::Outcome;

use super::answer::Answer;
use super::json::{self, DraftLine};
use super::terminal;
use crate::log::complain;

pub struct Output {
    json: bool,
    any_failed: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, any_failed: false }
    }

    pub fn give(&mut self, answer: &Answer) -> io::Result<()> {
        if let Outcome::Failed(cause) = &answer.record.outcome {
            self.fail(cause);
        }
        if self.json {
            let mut line = DraftLine::new(&answer.subject, Some(&answer.record));
            line.heat_maps = json::names(&answer.heat_maps);
            line.masks = json::names(&answer.masks);
            json::print(&line)
        } else {
            terminal::write(&mut anstream::stdout().lock(), answer)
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
