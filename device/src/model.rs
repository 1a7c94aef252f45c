//! Which bundle to use: the built-in one, or a file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::Runtime;

use crate::output;

/// A link to `models/default.bundle`. `cargo package` stores a link's contents, but drops a path
/// that leaves the crate.
static BUILT_IN: &[u8] = include_bytes!("../default.bundle");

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
    /// For errors.
    pub fn name(&self) -> String {
        self.bundle
            .as_ref()
            .map_or("the built-in model".to_owned(), |path| path.display().to_string())
    }

    pub fn open(&self) -> Result<Bundle<'static>> {
        self.bundle
            .as_deref()
            .map_or_else(|| Bundle::parse(BUILT_IN), Bundle::read)
            .with_context(|| self.name())
    }
}

pub fn examiner(bundle: &Bundle, runtime: Runtime) -> Result<Examiner> {
    let complain = |error| output::complain(&format!("{runtime} is not used: {error:#}"));
    Examiner::load_trying(bundle, runtime, complain)
}

pub fn show(Show { choice, test }: &Show) -> Result<ExitCode> {
    let bundle = choice.open()?;
    let (manifest, mut out) = (&bundle.manifest, io::stdout().lock());
    if *test {
        bundle.self_test().with_context(|| choice.name())?;
        writeln!(out, "{}", manifest.model_version)?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "Model {}\n{}\n", manifest.model_version, textwrap::fill(&manifest.terms, 80))?;
    writeln!(out, "{:<28}{:<16}{:<14}Present from", "Finding", "Modifiers", "Absent below")?;
    for (kind, rule) in manifest.scheme.kinds().iter().zip(&manifest.decisions.rules) {
        let modifiers = [kind.sided.then_some("side"), kind.graded.then_some("severity")];
        let modifiers = modifiers.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let thresholds = rule.thresholds.map_or("not assessed".to_owned(), |thresholds| {
            format!("{:<14.3}{:.3}", thresholds.absent_below, thresholds.present_from)
        });
        writeln!(out, "{:<28}{modifiers:<16}{thresholds}", kind.id)?;
    }
    Ok(ExitCode::SUCCESS)
}
