//! The stages that make the classifier: its own, its tuned teacher's, and its refinement.

mod base;
mod epoch;
mod network;
mod teaching;
mod training;

use anyhow::{Context, Result};
use tch::{Device, Tensor};

use self::network::TunedTeacher;
use self::teaching::{Teacher, Teaching};
use self::training::Training;
use crate::data::dataset::ImageDataset;
use crate::layers::Weights;
use crate::networks::classifier::Classifier;
use crate::networks::dinov2::Dinov2;
use crate::networks::efficientnet::EfficientNet;
use crate::networks::finding_head::FindingHead;
use crate::networks::hub;
use crate::recipe::section;
use crate::run::{Run, Stage, StageName};

fn is_trained(frozen_stages: usize) -> impl Fn(&str) -> bool {
    move |name| {
        !name.starts_with(Classifier::SOFTENING) && !EfficientNet::is_early(name, frozen_stages)
    }
}

/// `taught` is the frozen teacher's log-odds for each image, if the recipe has one.
pub fn train(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    taught: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let recipe = section(&run.recipe.classifier);
    let weights = match &recipe.pretrained {
        Some(pretrained) => EfficientNet::pretrained(&hub::weights_file(pretrained)?, device)?,
        None => base::weights(section(&run.base), &run.scheme, recipe.size, device)?,
    };
    let network = Classifier::new(recipe.architecture, &run.scheme).fitted_to(&weights);
    let mut training = Training::new(stage, run, recipe.clone(), &network, samples, device);
    if recipe.pretrained.is_some() {
        training.add_head(&weights)?;
        training.teaching = taught.map(Teaching::Fixed);
    } else {
        // A bundle's classifier teaches its own fine-tuning, so that the findings which a hospital
        // seldom or never labels are not forgotten.
        let opinions = training.scores(&weights, &samples.rows(|_| true));
        weights.check().context("the bundle's classifier is not of this architecture")?;
        samples.loader.check()?;
        training.teaching = Some(Teaching::Fixed(opinions));
    }
    training.fit(&weights, is_trained(recipe.frozen_stages))
}

pub fn tune_teacher(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    device: Device,
) -> Result<Weights> {
    let own = section(&run.recipe.tuned_teacher);
    let (network, weights) = TunedTeacher::new(own, &run.scheme, device)?;
    let recipe = own.applied_to(section(&run.recipe.classifier));
    let training = Training::new(stage, run, recipe, &network, samples, device);
    training.add_head(&weights)?;
    // DINOv2's features are large, and a random head's errors would undo its pretraining.
    for (name, mut tensor) in weights.named() {
        if name.starts_with(FindingHead::PREFIX) && tensor.dim() > 1 {
            let _ = tensor.zero_();
        }
    }
    training.fit(&weights, |name| name != Dinov2::POSITIONS)
}

/// Goes on from what [`train`] gave, behind a blur. With a tuned teacher, that and the unrefined
/// classifier teach together, since they err differently.
pub fn refine(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    taught: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let (classifier, refinement) =
        (section(&run.recipe.classifier), section(&run.recipe.refinement));
    let unrefined = Classifier::new(classifier.architecture, &run.scheme);
    let network = unrefined.softening();
    let recipe = refinement.applied_to(classifier);
    let mut training = Training::new(stage, run, recipe, &network, samples, device);
    training.teaching = taught.map(Teaching::Fixed);
    if let Some(tuned) = &run.recipe.tuned_teacher {
        let teacher = |network, name, share| {
            let weights = run.stage(name).weights(device)?;
            weights.training_kind.set(stage.training_kind());
            anyhow::Ok(Teacher { network, weights, share })
        };
        let (tuned, _) = TunedTeacher::new(tuned, &run.scheme, device)?;
        let share = refinement.tuned_teacher_share.unwrap_or(0.5);
        training.teaching = Some(Teaching::Live(vec![
            teacher(Box::new(tuned), StageName::TunedTeacher, share)?,
            teacher(Box::new(unrefined), StageName::Classifier, 1.0 - share)?,
        ]));
    }
    let weights = run.stage(StageName::Classifier).weights(device)?;
    Classifier::set_softening(&weights, refinement.softening);
    training.fit(&weights, is_trained(refinement.frozen_stages))
}

/// The run's last classifier, as it is exported.
pub fn finished(run: &Run, device: Device) -> Result<(Classifier, Weights)> {
    let network = Classifier::new(section(&run.recipe.classifier).architecture, &run.scheme);
    let Some(refinement) = &run.recipe.refinement else {
        let weights = run.stage(StageName::Classifier).weights(device)?;
        return Ok((network.fitted_to(&weights), weights));
    };
    let weights = run.stage(StageName::Refinement).weights(device)?;
    if let Some(deviation) = refinement.exported_softening {
        Classifier::set_softening(&weights, deviation);
    }
    Ok((network.softening(), weights))
}
