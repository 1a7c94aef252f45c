//! `model`, and the options that choose one.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use plainfilm_models::graphs::Runtime;
use plainfilm_models::reading::Thresholds;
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
    /// Write its ONNX graphs, and what is needed to feed them, to this new folder
    #[arg(long, value_name = "DIR", conflicts_with = "test")]
    extract: Option<PathBuf>,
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

pub fn show(Show { choice, test, extract }: &Show) -> Result<ExitCode> {
    let model = choice.open(NO_PARTS)?;
    let (manifest, mut out) = (model.manifest(), io::stdout().lock());
    if let Some(folder) = extract {
        return super::extract::write(model.bundle(), folder).map(|()| ExitCode::SUCCESS);
    }
    if *test {
        model.self_test().with_context(|| model::name(choice.file()))?;
        writeln!(out, "{}", manifest.model_version)?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "Model {}\n{}\n", manifest.model_version, textwrap::fill(&manifest.terms, 80))?;
    writeln!(
        out,
        "{:<28}{:<14}{:<12}{:<14}Modifiers",
        "Finding", "Absent below", "Asked from", "Present from"
    )?;
    for kind in manifest.scheme.kinds() {
        let groups = manifest.scheme.groups_of(kind.id).map(|group| group.id.as_str());
        let rule = manifest.decisions.rules.iter().find(|rule| rule.finding == kind.id);
        let thresholds =
            rule.and_then(|rule| rule.thresholds).map_or("not assessed".to_owned(), |thresholds| {
                let Thresholds { absent_below, undecided_from, present_from } = thresholds;
                let shown = |value: f32, applies: bool| {
                    if applies { format!("{value:.3}") } else { "never".to_owned() }
                };
                let absent = shown(absent_below, absent_below > 0.0);
                let asked = shown(undecided_from, undecided_from < present_from);
                format!("{absent:<14}{asked:<12}{}", shown(present_from, present_from <= 1.0))
            });
        let row =
            format!("{:<28}{thresholds:<40}{}", kind.id, groups.collect::<Vec<_>>().join(", "));
        writeln!(out, "{}", row.trim_end())?;
    }
    writeln!(out, "\n{:<28}Words", "Modifiers")?;
    for group in manifest.scheme.groups() {
        let words = group
            .words
            .iter()
            .map(|word| word.as_str())
            .chain(group.millimetres.then_some("1mm to 500mm"));
        writeln!(out, "{:<28}{}", group.id, words.collect::<Vec<_>>().join(", "))?;
    }
    Ok(ExitCode::SUCCESS)
}
