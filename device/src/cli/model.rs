//! `model`, and the options that choose one.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use plainfilm_models::graphs::Runtime;
use plainfilm_models::{Model, Parts};

use crate::model::{self, NO_PARTS};

#[derive(clap::Args)]
pub struct Choice {
    /// Use this model in place of the built-in one
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,
}

/// For the commands that score images.
#[derive(clap::Args)]
pub struct Running {
    #[command(flatten)]
    pub choice: Choice,
    /// What runs the classifier, if it gives the known answers: f32, f16 or cuda
    #[arg(long, default_value_t = Runtime::DEFAULT)]
    pub runtime: Runtime,
}

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    choice: Choice,
    /// Run its graphs against its known answers, and print only its version
    #[arg(long)]
    test: bool,
}

impl Choice {
    pub fn file(&self) -> Option<&Path> {
        self.bundle.as_deref()
    }

    /// In f32.
    pub fn open(&self, parts: Parts) -> Result<Model> {
        model::open(self.file(), Runtime::F32, parts)
    }
}

pub fn show(Show { choice, test }: &Show) -> Result<ExitCode> {
    let model = choice.open(NO_PARTS)?;
    let (manifest, mut out) = (model.manifest(), io::stdout().lock());
    if *test {
        model.self_test().with_context(|| model::name(choice.file()))?;
        writeln!(out, "{}", manifest.model_version)?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "Model {}\n{}\n", manifest.model_version, textwrap::fill(&manifest.terms, 80))?;
    writeln!(out, "{:<28}{:<16}{:<14}Present from", "Finding", "Modifiers", "Absent below")?;
    for kind in manifest.scheme.kinds() {
        let groups = manifest.scheme.groups_of(kind.id).map(|group| group.name.as_str());
        let modifiers = groups.collect::<Vec<_>>().join(", ");
        let rule = manifest.decisions.rules.iter().find(|rule| rule.finding == kind.id);
        let thresholds =
            rule.and_then(|rule| rule.thresholds).map_or("not assessed".to_owned(), |thresholds| {
                format!("{:<14.3}{:.3}", thresholds.absent_below, thresholds.present_from)
            });
        writeln!(out, "{:<28}{modifiers:<16}{thresholds}", kind.id)?;
    }
    Ok(ExitCode::SUCCESS)
}
