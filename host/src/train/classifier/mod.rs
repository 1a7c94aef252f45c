//! The stages that make the classifier: its own, its tuned teacher's, and its refinement.

mod base;
mod epoch;
mod network;
mod teaching;
mod training;

use anyhow::{Context, Result, ensure};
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

/// While a companion teaches, it counts as much as the classifier.
const TEACHING_COMPANION_SHARE: f64 = 0.5;

fn is_trained(frozen_stages: usize) -> impl Fn(&str) -> bool {
    move |name| {
        ![Classifier::SOFTENING, Classifier::COMPANION].iter().any(|fixed| name.starts_with(fixed))
            && !EfficientNet::is_early(name, frozen_stages)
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
        None => {
            let (base, sizes) = (section(&run.base), [recipe.start_size, recipe.size]);
            let (weights, own) =
                (base::weights(base, &run.scheme, device)?, base.manifest.input_size);
            let can_grow = weights.find(Classifier::COMPANION_SHARES).is_none();
            ensure!(
                sizes == [own; 2] || can_grow && recipe.size == own,
                "size and start_size must be {own}, as in the bundle that it goes on from"
            );
            weights
        }
    };
    let network = network_of(run, &weights);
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
    let (network, weights) = TunedTeacher::pretrained(own, &run.scheme, device)?;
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

/// Goes on from what [`train`] gave, behind a blur.
pub fn refine(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    taught: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let refinement = section(&run.recipe.refinement);
    let recipe = refinement.applied_to(section(&run.recipe.classifier));
    let weights = run.stage(StageName::Classifier).weights(device)?;
    Classifier::set_softening(&weights, refinement.softening);
    let network = network_of(run, &weights);
    let mut training = Training::new(stage, run, recipe, &network, samples, device);
    training.teaching = match run.recipe.tuned_teacher.is_some() || run.recipe.companion.is_some() {
        true => Some(Teaching::Live(live_teachers(stage, run, device)?)),
        false => taught.map(Teaching::Fixed),
    };
    training.fit(&weights, is_trained(refinement.frozen_stages))
}

/// The unrefined classifier, with its companion and the tuned teacher if the recipe has them.
fn live_teachers(stage: &Stage, run: &Run, device: Device) -> Result<Vec<Teacher>> {
    let weights = run.stage(StageName::Classifier).weights(device)?;
    if run.recipe.companion.is_some() {
        base::add_companion(&weights, section(&run.base), &run.scheme, TEACHING_COMPANION_SHARE)?;
    }
    let mut teachers = vec![Teacher { network: Box::new(network_of(run, &weights)), weights }];
    if let Some(recipe) = &run.recipe.tuned_teacher {
        let weights = run.stage(StageName::TunedTeacher).weights(device)?;
        let backbone = Dinov2::of(&recipe.pretrained, &weights)?;
        let network = Box::new(TunedTeacher::new(backbone, recipe, &run.scheme));
        teachers.push(Teacher { network, weights });
    }
    teachers.iter().for_each(|teacher| teacher.weights.training_kind.set(stage.training_kind()));
    Ok(teachers)
}

fn network_of(run: &Run, weights: &Weights) -> Classifier {
    let recipe = section(&run.recipe.classifier);
    Classifier::new(recipe.architecture, &run.scheme).fitted_to(weights, recipe.size)
}

/// The run's last classifier, as it is exported.
pub fn finished(run: &Run, device: Device) -> Result<(Classifier, Weights)> {
    let weights =
        run.last_stage_of(&[StageName::Classifier, StageName::Refinement]).weights(device)?;
    if let Some(deviation) = run.recipe.refinement.as_ref().and_then(|it| it.exported_softening) {
        Classifier::set_softening(&weights, deviation);
    }
    if let Some(companion) = &run.recipe.companion {
        base::add_companion(&weights, section(&run.base), &run.scheme, companion.share)?;
    }
    Ok((network_of(run, &weights), weights))
}
