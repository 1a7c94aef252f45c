//! Training the anatomy network, in rounds. Few images come with outlines, so each round outlines
//! the others for the next.

mod appearance;
mod batch;
mod example;
mod framing;
mod limits;
mod plane;
mod round;
mod self_training;
mod subject;
mod whitening;

use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::graphs::Gate;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use tch::{Device, Kind, Tensor};

use self::round::Round;
use self::subject::Subject;
use super::fit::fit;
use crate::corpus::Split;
use crate::corpus::anatomy::AnatomyImage;
use crate::layers::{Weights, read_weights};
use crate::networks::anatomy::AnatomyNetwork;
use crate::networks::hub;
use crate::progress;
use crate::recipe::{Part, Role, section};
use crate::run::{LIMITS, Run, Stage};

pub fn train(stage: &Stage, run: &Run, images: &[AnatomyImage], device: Device) -> Result<Weights> {
    let (recipe, data) = (section(&run.recipe.anatomy), &run.data);
    // For whoever measures the network on the images that it never saw.
    stage.save_json("images", &images)?;
    let mut subjects = read(data, images, Split::Train)?;
    let held_out = read(data, images, Split::Val)?;
    let validation = round::validation(stage, &held_out, device);

    let mut weights = match run.bundle(Role::Start(Part::Gate)) {
        None => {
            AnatomyNetwork::pretrained(&hub::weights_file(section(&recipe.pretrained))?, device)?
        }
        Some(base) => {
            ensure!(base.manifest.gate.anatomy.is_some(), "the bundle's gate knows no anatomy");
            read_weights(base.graph(Gate::GRAPH)?, device)?
        }
    };
    stage.seed_torch("start", 0);
    let side = AnatomyNetwork::SIZE as i64;
    let blank = Tensor::zeros([1, 1, side, side], (Kind::Float, device));
    weights.complete(AnatomyNetwork::PREFIX, || drop(self_training::infer(&weights, &blank)))?;
    for (number, &schedule) in (1..).zip(&recipe.rounds) {
        let stage = &stage.round(number)?;
        if !stage.is_finished() {
            let is_first = number == 1 && recipe.pretrained.is_some();
            if !is_first {
                let [kept, tried] = self_training::label(&mut subjects, &weights)?;
                eprintln!(
                    "{}: round {number} has its own outlines on {kept} of {tried} images",
                    stage.name
                );
            }
            weights.train_where(|name| !AnatomyNetwork::is_frozen(name));
            let round = Round {
                stage,
                subjects: &subjects,
                is_first,
                examples_per_epoch: recipe.examples_per_epoch,
                validation: &validation,
            };
            stage.finish(&fit(stage, schedule, &weights, &round)?)?;
        }
        weights = stage.weights(device)?;
    }
    stage.save_json(LIMITS, &limits::choose(stage, &weights, &subjects, &held_out)?)?;
    Ok(weights)
}

fn read<'a>(data: &Path, images: &'a [AnatomyImage], split: Split) -> Result<Vec<Subject<'a>>> {
    let chosen: Vec<_> = images.iter().filter(|it| it.split == split).collect();
    let bar = progress::bar("images", chosen.len());
    chosen.par_iter().inspect(|_| bar.inc(1)).map(|image| Subject::read(data, image)).collect()
}
