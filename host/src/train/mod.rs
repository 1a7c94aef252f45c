//! Training one stage of a run.

mod adamw;
mod adapter;
pub mod anatomy;
pub mod classifier;
mod fit;
mod flat;
pub mod generator;
mod objective;
mod prediction;
pub mod reconstructor;
mod regions;
pub mod writer;

use std::cell::OnceCell;

use anyhow::{Context, Result, bail};
use plainfilm_models::text::Language;
use tch::Device;

use self::generator::GeneratorTrainer;
use self::writer::reinforcement;
use self::writer::text::TextDataset;
use crate::corpus::{self, Study};
use crate::data::cache::ImageCache;
use crate::data::dataset::ImageDataset;
use crate::layers::Weights;
use crate::recipe::{StageName, section};
use crate::run::{Planned, Run};

pub struct Trainer<'a> {
    run: &'a Run,
    studies: &'a [Study],
    language: &'a Language,
    device: Device,
    /// Made when the first stage needs it, like the next.
    text: OnceCell<TextDataset<'a>>,
    images: OnceCell<ImageDataset<'a>>,
}

impl<'a> Trainer<'a> {
    pub fn new(run: &'a Run, studies: &'a [Study], language: &'a Language, device: Device) -> Self {
        Self { run, studies, language, device, text: OnceCell::new(), images: OnceCell::new() }
    }

    /// The stage's inputs must be finished.
    pub fn train(&self, planned: &Planned) -> Result<()> {
        let Planned { stage, fingerprint, .. } = planned;
        stage.begin(fingerprint)?;
        stage.finish(&self.weights(planned).with_context(|| stage.name.clone())?)
    }

    fn weights(&self, Planned { name, stage, .. }: &Planned) -> Result<Weights> {
        let Self { run, device, .. } = *self;
        let (recipe, studies) = (&run.recipe, corpus::unreserved(self.studies));
        let text =
            || self.text.get_or_init(|| TextDataset::new(studies, &run.scheme, self.language));
        let images = || match self.images.get() {
            Some(images) => anyhow::Ok(images),
            None => ImageCache::of(run)
                .map(|it| self.images.get_or_init(|| ImageDataset::of(studies, it))),
        };
        let (first_writer, generator) =
            (run.stage(StageName::Writer), run.stage(StageName::Generator));
        let writer = || (&first_writer, section(&recipe.writer));
        match name {
            StageName::Writer => writer::train(stage, section(&recipe.writer), text(), device),
            StageName::Reconstructor => {
                reconstructor::train(stage, section(&recipe.reconstructor), text(), device)
            }
            StageName::Reinforcement => {
                let judge =
                    reconstructor::load(&run.stage(StageName::Reconstructor), &run.scheme, device)?;
                reinforcement::train(
                    stage,
                    section(&recipe.reinforcement),
                    writer(),
                    text(),
                    &judge,
                    device,
                )
            }
            StageName::WriterAdapter => {
                let start =
                    recipe.reinforcement.map_or(StageName::Writer, |_| StageName::Reinforcement);
                let weights = run.stage(start).weights(device)?;
                writer::adapt(stage, *section(&recipe.writer_adapter), writer(), &weights, text())
            }
            StageName::Anatomy => {
                anatomy::train(stage, run, &run.anatomy_images(self.studies)?, device)
            }
            StageName::Gate => bail!("it can no longer be trained"),
            StageName::Teacher => classifier::train_teacher(run, images()?, device),
            StageName::Classifier => classifier::train(stage, run, images()?, device),
            StageName::TunedTeacher => classifier::tune_teacher(stage, run, images()?, device),
            StageName::Refinement => classifier::refine(stage, run, images()?, device),
            StageName::Generator => GeneratorTrainer::new(run, studies, device)?.train(stage),
            StageName::Adapter => {
                generator.check_finished()?;
                let trainer = GeneratorTrainer::new(run, studies, device)?;
                trainer.adapt(stage, *section(&recipe.adapter), &generator)
            }
        }
    }
}
