//! `draft`: from files to findings and a report.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use plainfilm_models::batch::{Answer, Batch, Grouping, Inputs, cores};
use plainfilm_models::{Model, Parts};

use super::drawings::Drawings;
use super::memory;
use super::model::Running;
use super::output::{Layout, Output};
use super::typed_findings::Preview;
use crate::log::complain;
use crate::model;

/// Each holds a full-size image twice.
const MAX_THREADS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// DICOM files or pictures (PNG, JPEG, TIFF, BMP, WebP), or folders of them
    #[arg(value_name = "PATH", required_unless_present = "sample")]
    paths: Vec<PathBuf>,
    /// Use the sample image, a composite of many normal chests
    #[arg(long, conflicts_with_all = ["paths", "one_study"])]
    sample: bool,
    /// Change a finding; the text follows
    #[arg(long = "set", value_name = "FINDING")]
    edits: Vec<String>,
    /// Take all the files as views of one study
    #[arg(long)]
    one_study: bool,
    /// Write an overlay for each present, uncertain or undecided finding into this folder
    #[arg(long, value_name = "DIR")]
    heat_maps: Option<PathBuf>,
    /// Write the outlines of the heart and each lung into this folder
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// Show the patient's name and ID from the DICOM header
    #[arg(long)]
    identify: bool,
    /// What writes the report
    #[arg(long, default_value = "findings")]
    writer: WriterChoice,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    model: Running,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum WriterChoice {
    /// From the findings, and checked against them
    Findings,
    /// Straight from the images, and not checked
    Timer,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    memory::keep_freed_memory();
    let model = arguments.open_model()?;
    let batch = Batch {
        model: &model,
        edits: arguments.preview.edits(&model, &arguments.edits.join(" "))?,
        timer: arguments.needs_timer(),
        identify: arguments.identify,
    };
    let drawings = Drawings::new(arguments.heat_maps.as_deref(), arguments.masks.as_deref())?;
    let mut output = Output::new(arguments.layout);
    // Images are drawn here, in the studies' order, since that decides their names.
    let mut give = |mut answer: Answer| {
        if let Err(error) = drawings.draw(&mut answer) {
            output.fail(&format!("{error:#}"));
        }
        anyhow::Ok(output.give(&answer)?)
    };
    if arguments.sample {
        give(batch.sample().with_context(|| model::name(arguments.model.choice.file()))?)?;
    }
    let grouping = if arguments.one_study { Grouping::All } else { Grouping::ByUid };
    let own_output = arguments.heat_maps.iter().chain(&arguments.masks);
    let inputs = Inputs::gather(&arguments.paths, grouping, own_output);
    for companion in &inputs.companions {
        complain(&format!("{}: skipped, not an image", companion.display()));
    }
    batch.run(inputs.found, cores().min(MAX_THREADS), give)?;
    Ok(output.exit_code())
}

impl Arguments {
    fn needs_timer(&self) -> bool {
        self.writer == WriterChoice::Timer
    }

    fn open_model(&self) -> Result<Model> {
        let file = self.model.choice.file();
        let parts = Parts { timer: self.needs_timer(), ..Parts::DRAFTING };
        let model =
            self.preview.with_site_wording(model::open(file, self.model.runtime, parts)?)?;
        ensure!(
            self.masks.is_none() || model.manifest().gate.anatomy.is_some(),
            "{}: it draws no outlines, so leave --masks out",
            model::name(file)
        );
        ensure!(
            !self.needs_timer() || model.manifest().timer.is_some(),
            "{}: it has no TIMER; use --writer findings",
            model::name(file)
        );
        Ok(model)
    }
}
