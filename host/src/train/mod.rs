//! `train`: each stage of a recipe in turn, skipping those that are finished.

mod adamw;
mod adapter;
pub mod anatomy;
pub mod classifier;
mod fit;
mod flat;
mod frozen_teacher;
pub mod gate;
pub mod generator;
mod objective;
mod prediction;
pub mod reconstructor;
mod regions;
pub mod writer;

use std::cell::{LazyCell, OnceCell};
use std::fs;

use anyhow::{Context, Result, ensure};
use tch::{Device, Tensor};

use self::frozen_teacher::FrozenTeacher;
use self::generator::GeneratorTrainer;
use self::writer::reinforcement;
use self::writer::text::TextDataset;
use crate::atomic;
use crate::corpus::{self, Split, Study};
use crate::data::cache::ImageCache;
use crate::data::dataset::ImageDataset;
use crate::recipe::section;
use crate::run::{Run, StageName};

/// An empty `only` means every stage. `gate_graph` exports a gate that the run has trained.
pub fn train(
    run: &Run,
    only: &[StageName],
    device: Device,
    gate_graph: fn(&Run, &[Study]) -> Result<Vec<u8>>,
) -> Result<()> {
    let (recipe, all_studies) = (&run.recipe, run.studies()?);
    report_counts(run, &all_studies)?;
    let (mut stages, mut ends_finished) = (Vec::new(), true);
    for (name, stage, settings) in run.checked_stages(&all_studies)? {
        if stage.is_finished() {
            eprintln!("{}: finished already", stage.name);
        } else if only.is_empty() || only.contains(&name) {
            stages.push((name, stage, settings));
        } else {
            ends_finished = false;
        }
    }
    run.record()?;

    // Each of these is made when the first stage needs it.
    let studies = corpus::unreserved(&all_studies);
    let language = run.parsed_language()?;
    let text = LazyCell::new(|| TextDataset::new(studies, &run.scheme, &language));
    let dataset = OnceCell::new();
    let images = || match dataset.get() {
        Some(images) => anyhow::Ok(images),
        None => ImageCache::of(run).map(|it| dataset.get_or_init(|| ImageDataset::of(studies, it))),
    };
    let teacher_stage = run.stage(StageName::Teacher);
    let teacher =
        |recipe| FrozenTeacher::new(&teacher_stage, recipe, &run.scheme, images()?, device);
    let taught = OnceCell::new();
    let teaching = || {
        if let Some(recipe) = recipe.teacher.as_ref().filter(|_| taught.get().is_none()) {
            let _ = taught.set(teacher(recipe)?.teaching(&teacher_stage.weights(device)?));
        }
        anyhow::Ok(taught.get().map(Tensor::shallow_clone))
    };

    for (name, stage, settings) in stages {
        let anatomy = run.stage(StageName::Anatomy);
        if run.in_thorax_frame() && anatomy.is_finished() && !anatomy.graph_file().exists() {
            atomic::write(&anatomy.graph_file(), &gate_graph(run, studies)?)?;
        }
        stage.begin(&settings)?;
        let weights = || match name {
            StageName::Writer => writer::train(&stage, section(&recipe.writer), &text, device),
            StageName::Reconstructor => {
                reconstructor::train(&stage, section(&recipe.reconstructor), &text, device)
            }
            StageName::Reinforcement => {
                let judge =
                    reconstructor::load(&run.stage(StageName::Reconstructor), &run.scheme, device)?;
                let writer = (&run.stage(StageName::Writer), section(&recipe.writer));
                reinforcement::train(
                    &stage,
                    section(&recipe.reinforcement),
                    writer,
                    &text,
                    &judge,
                    device,
                )
            }
            StageName::WriterAdapter => {
                let start = run.last_stage_of(&[StageName::Writer, StageName::Reinforcement]);
                let writer = (&run.stage(StageName::Writer), section(&recipe.writer));
                writer::adapt(
                    &stage,
                    *section(&recipe.writer_adapter),
                    writer,
                    &start.weights(device)?,
                    &text,
                )
            }
            StageName::Anatomy => {
                let images = run.anatomy_images(&all_studies)?;
                anatomy::train(&stage, run, &images, device)
            }
            StageName::Gate => gate::train(&stage, section(&recipe.gate), images()?, device),
            StageName::Teacher => {
                teacher(section(&recipe.teacher))?.train(section(&recipe.teacher))
            }
            StageName::Classifier => classifier::train(&stage, run, images()?, teaching()?, device),
            StageName::TunedTeacher => classifier::tune_teacher(&stage, run, images()?, device),
            StageName::Refinement => {
                classifier::refine(&stage, run, images()?, teaching()?, device)
            }
            StageName::Generator => GeneratorTrainer::new(run, studies, device)?.train(&stage),
            StageName::Adapter => {
                let start = run.stage(StageName::Generator);
                start.check_finished()?;
                GeneratorTrainer::new(run, studies, device)?.adapt(
                    &stage,
                    *section(&recipe.adapter),
                    &start,
                )
            }
        };
        stage.finish(&weights().context(stage.name)?)?;
    }
    if ends_finished && run.image_cache().exists() {
        fs::remove_dir_all(run.image_cache()).context("cannot remove the run's image cache")?;
    }
    Ok(())
}

/// Fails for a source that training would silently go without.
fn report_counts(run: &Run, studies: &[Study]) -> Result<()> {
    for source in &run.recipe.sources {
        let count = |split| {
            let counted = |study: &&Study| study.source == source.id && study.split == split;
            studies.iter().filter(counted).filter(|study| !study.images.is_empty()).count()
        };
        let [train, val, test] = [Split::Train, Split::Val, Split::Test].map(count);
        let name = source.id.name();
        eprintln!("{name}: {train} training, {val} validation and {test} test studies with images");
        ensure!(
            train > 0 || source.id.reader.is_reserved(),
            "{name} has no training image; docs/data.md shows its layout"
        );
    }
    Ok(())
}
