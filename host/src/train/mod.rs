//! `train`: each stage of a recipe in turn, skipping those that are finished.

mod adamw;
mod adapter;
mod augment;
pub mod classifier;
pub mod command;
mod features;
pub mod films;
mod fit;
mod flat;
pub mod gate;
pub mod generator;
mod objective;
mod painting;
mod prediction;
pub mod reconstructor;
mod teacher;
mod views;
pub mod writer;

use std::cell::LazyCell;

use anyhow::{Context, Result};
use clap::ValueEnum;
use plainfilm_models::findings::{Severity, Side};
use plainfilm_models::text::Language;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tch::{Device, Tensor};

use self::films::Films;
use self::generator::Course;
use self::teacher::Teacher;
use self::writer::reinforcement;
use self::writer::text::Material;
use crate::corpus::{Label, Split, Study};
use crate::recipe::Recipe;
use crate::run::{Run, Stage};

/// In the order in which they are trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum StageName {
    Writer,
    Reconstructor,
    Reinforcement,
    WriterAdapter,
    Gate,
    Teacher,
    Classifier,
    Refinement,
    Generator,
    Adapter,
}

impl StageName {
    fn reads_every_film(self) -> bool {
        matches!(self, Self::Gate | Self::Teacher | Self::Classifier | Self::Refinement)
    }

    /// The last of these stages that the recipe has. It always has the first.
    pub fn last_of(stages: &[Self], run: &Run) -> Stage {
        let last = stages.iter().rfind(|stage| stage.settings(&run.recipe).is_some());
        run.stage(last.unwrap_or(&stages[0]).folder())
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Writer => "writer",
            Self::Reconstructor => "reconstructor",
            Self::Reinforcement => "reinforcement",
            Self::WriterAdapter => "writer-adapter",
            Self::Gate => "gate",
            Self::Teacher => "teacher",
            Self::Classifier => "classifier",
            Self::Refinement => "refinement",
            Self::Generator => "generator",
            Self::Adapter => "adapter",
        }
    }

    /// The parts of the recipe that the stage depends on, or `None` if the recipe leaves it out.
    fn settings(self, recipe: &Recipe) -> Option<Value> {
        match self {
            Self::Writer => Some(json!([recipe.writer])),
            Self::Reconstructor => Some(json!([recipe.reconstructor.as_ref()?])),
            Self::Reinforcement => {
                Some(json!([recipe.reinforcement.as_ref()?, recipe.writer, recipe.reconstructor]))
            }
            Self::WriterAdapter => Some(json!([
                recipe.writer_adapter?,
                recipe.writer,
                Self::Reinforcement.settings(recipe)
            ])),
            Self::Gate => Some(json!([recipe.gate, recipe.classifier.size])),
            Self::Teacher => Some(json!([recipe.teacher.as_ref()?, recipe.classifier.size])),
            Self::Classifier => Some(json!([recipe.classifier, recipe.teacher])),
            Self::Refinement => {
                Some(json!([recipe.refinement.as_ref()?, recipe.classifier, recipe.teacher]))
            }
            Self::Generator => {
                let generator = recipe.generator.as_ref()?;
                let blur = recipe.refinement.as_ref().map(|it| it.exported_softening);
                let sight = match generator.resnet {
                    Some(_) => json!(recipe.classifier.size),
                    None => json!([recipe.classifier, recipe.teacher, recipe.refinement, blur]),
                };
                Some(json!([generator, sight]))
            }
            Self::Adapter => Some(json!([recipe.adapter?, Self::Generator.settings(recipe)])),
        }
    }
}

/// An empty `only` means every stage.
pub fn train(run: &Run, only: &[StageName], device: Device) -> Result<()> {
    let (recipe, studies) = (&run.recipe, run.studies()?);
    report_counts(recipe, &studies);
    let mut stages = Vec::new();
    for (name, stage, settings) in checked_stages(run, &studies)? {
        if stage.is_finished() {
            eprintln!("{}: finished already", stage.name);
        } else if only.is_empty() || only.contains(&name) {
            stages.push((name, stage, settings));
        }
    }
    run.record()?;

    let needs_images = stages.iter().any(|(name, ..)| name.reads_every_film());
    let films = Films::of(if needs_images { &studies } else { &[] }, recipe.classifier.size)?;
    let teacher_stage = run.stage(StageName::Teacher.folder());
    let teacher = |recipe| Teacher::new(&teacher_stage, recipe, &run.scheme, &films, device);
    let mut taught = None;
    let mut teaching = || {
        let teach = |recipe| anyhow::Ok(teacher(recipe)?.teaching(&teacher_stage.weights(device)?));
        if taught.is_none() {
            taught = recipe.teacher.as_ref().map(teach).transpose()?;
        }
        anyhow::Ok(taught.as_ref().map(Tensor::shallow_clone))
    };
    let language = Language::parse(&run.language, &run.scheme)?;
    let material = LazyCell::new(|| Material::new(&studies, &run.scheme, &language));
    for (name, stage, settings) in stages {
        stage.begin(&settings)?;
        let mut weights = || match name {
            StageName::Writer => writer::train(&stage, &recipe.writer, &material, device),
            StageName::Reconstructor => {
                reconstructor::train(&stage, section(&recipe.reconstructor), &material, device)
            }
            StageName::Reinforcement => {
                let [writer, judge] = [StageName::Writer, StageName::Reconstructor]
                    .map(|name| run.stage(name.folder()));
                let judge = reconstructor::load(&judge, &run.scheme, device)?;
                let (own, writer) = (section(&recipe.reinforcement), (&writer, &recipe.writer));
                reinforcement::train(&stage, own, writer, &material, &judge, device)
            }
            StageName::WriterAdapter => {
                let start = StageName::last_of(&[StageName::Writer, StageName::Reinforcement], run);
                let writer = (&run.stage(StageName::Writer.folder()), &recipe.writer);
                writer::adapt(
                    &stage,
                    *section(&recipe.writer_adapter),
                    writer,
                    &start.weights(device)?,
                    &material,
                )
            }
            StageName::Gate => gate::train(&stage, &recipe.gate, &films, device),
            StageName::Teacher => {
                teacher(section(&recipe.teacher))?.train(section(&recipe.teacher))
            }
            StageName::Classifier => classifier::train(&stage, run, &films, teaching()?, device),
            StageName::Refinement => classifier::refine(&stage, run, &films, teaching()?, device),
            StageName::Generator => Course::new(run, &studies, device)?.train(&stage),
            StageName::Adapter => {
                let start = run.stage(StageName::Generator.folder());
                start.check_finished()?;
                Course::new(run, &studies, device)?.adapt(&stage, *section(&recipe.adapter), &start)
            }
        };
        stage.finish(&weights().context(stage.name)?)?;
    }
    Ok(())
}

fn section<T>(optional: &Option<T>) -> &T {
    optional.as_ref().expect("a stage that the recipe leaves out is not run")
}

/// The recipe's stages and their settings. It fails if one was begun with other settings or data.
pub fn checked_stages(run: &Run, studies: &[Study]) -> Result<Vec<(StageName, Stage, Value)>> {
    let data = fingerprint(studies);
    let mut stages = Vec::new();
    for &name in StageName::value_variants() {
        let Some(settings) = name.settings(&run.recipe) else { continue };
        let mut settings = json!({"seed": run.recipe.seed, "data": data, "recipe": settings});
        if run.recipe.mixed_precision {
            settings["mixed_precision"] = json!(true);
        }
        let stage = run.stage(name.folder());
        stage.check_settings(&settings)?;
        stages.push((name, stage, settings));
    }
    Ok(stages)
}

fn report_counts(recipe: &Recipe, studies: &[Study]) {
    for &source in &recipe.sources {
        let count = |split| {
            let counted = |study: &&Study| study.source == source && study.split == split;
            studies.iter().filter(counted).filter(|study| !study.images.is_empty()).count()
        };
        let [train, val, test] = [Split::Train, Split::Val, Split::Test].map(count);
        eprintln!(
            "{}: {train} training, {val} validation and {test} test studies with images",
            source.name()
        );
    }
}

/// Changes when studies, splits, labels or reports do, and not when the folder moves.
pub fn fingerprint(studies: &[Study]) -> String {
    let text = |study: &Study| {
        let laterals: Vec<bool> = study.images.iter().map(|image| image.lateral).collect();
        let label = |label: &Label| {
            let modifiers = (label.side.map(Side::word), label.severity.map(Severity::word));
            (label.reference.classes(), label.target.classes(), modifiers)
        };
        let labels: Vec<_> = study.labels.iter().map(label).collect();
        let boxes =
            study.boxes.iter().map(|(place, at)| (place, [at.left, at.top, at.right, at.bottom]));
        let boxes: Vec<_> = boxes.collect();
        serde_json::to_vec(&(&study.id, study.split, laterals, labels, json!(boxes), &study.report))
            .expect("it is plain data")
    };
    let mut hash = Sha256::new();
    for part in studies.chunks(4096) {
        part.par_iter().map(text).collect::<Vec<_>>().iter().for_each(|text| hash.update(text));
    }
    format!("{:x}", hash.finalize())
}
