//! Answers go to standard output, and complaints to standard error.

use std::io::{self, Write};
use std::process::ExitCode;

use plainfilm_models::bundle::Manifest;

use crate::answer::Answer;
use crate::record::{self, Outcome, Record};
use crate::terminal::{self, printable};

pub struct Output<'a> {
    manifest: &'a Manifest,
    json: bool,
    any_failed: bool,
}

impl<'a> Output<'a> {
    pub fn new(manifest: &'a Manifest, json: bool) -> Self {
        Self { manifest, json, any_failed: false }
    }

    pub fn give(&mut self, answer: &Answer) -> io::Result<()> {
        if let Outcome::Failed(cause) = &answer.outcome {
            self.fail(cause);
        }
        if self.json {
            let model = self.manifest.model_version.clone();
            let record =
                Record { model, notes: answer.notes.clone(), outcome: answer.outcome.clone() };
            let mut line = record::to_json(&answer.subject, Some(&record));
            line["heat_maps"] = record::names(&answer.heat_maps).into();
            writeln!(io::stdout(), "{line}")
        } else {
            terminal::write(&mut anstream::stdout().lock(), answer, self.manifest)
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

pub fn complain(message: &str) {
    // With standard error gone, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "plainfilm: {}", printable(message));
}
