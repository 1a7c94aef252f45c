//! The stages that make the classifier: its own, its tuned teacher's, and its refinement.

mod base;
mod epoch;
mod network;
mod teaching;
mod training;

use anyhow::{Context, Result, ensure};
use tch::{Device, Tensor};

use self::base::BaseTeacher;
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
use crate::recipe::{ClassifierRecipe, section};
use crate::run::{Run, Stage, StageName};

/// While a companion teaches, it counts as much as the classifier.
const TEACHING_COMPANION_SHARE: f64 = 0.5;

fn is_trained(recipe: &ClassifierRecipe) -> impl Fn(&str) -> bool + use<> {
    let ClassifierRecipe { frozen_stages, trains_companion, .. } = *recipe;
    // On a CPU their gradients cost a fifth of a step, and a finished network hardly changes them.
    let keeps_depthwise = recipe.pretrained.is_none();
    move |name| {
        let own =
            name.strip_prefix(Classifier::COMPANION).filter(|_| trains_companion).unwrap_or(name);
        let is_fixed = own.starts_with(Classifier::SOFTENING)
            || own.starts_with(Classifier::COMPANION)
            || [Classifier::COMPANION_SHARES, Classifier::LEANING].contains(&name)
            || keeps_depthwise && own.contains(".conv_dw.");
        !is_fixed && !EfficientNet::is_early(own, frozen_stages)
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
    for id in recipe.emphasis.keys().chain(recipe.boxed_repeats.keys()).chain(recipe.leaning.keys())
    {
        ensure!(run.scheme.kind(id).is_some(), "the recipe names {id}, which is no finding");
    }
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
    if recipe.tube_share > 0.0 {
        Classifier::add_tube_head(recipe.architecture, &weights);
    }
    let network = network_of(run, &weights);
    let mut training = Training::new(stage, run, recipe.clone(), &network, samples, device);
    if let Some(base) = run.fine_tuned_bundle() {
        training
            .check_fit(&weights)
            .context("the bundle's classifier is not of this architecture")?;
        if recipe.trains_companion {
            base::open_new_findings_to_companion(&weights, base, &run.scheme);
        }
        training.teaching = Some(Teaching::Base(Box::new(BaseTeacher::new(base, &run.scheme)?)));
    } else {
        training.add_head(&weights)?;
        training.teaching = taught.map(Teaching::Fixed);
    }
    training.fit(&weights, is_trained(recipe))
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
    let is_trained = is_trained(&recipe);
    let mut training = Training::new(stage, run, recipe, &network, samples, device);
    training.teaching = match run.recipe.tuned_teacher.is_some() || run.recipe.companion.is_some() {
        true => Some(Teaching::Live(live_teachers(stage, run, device)?)),
        false => taught.map(Teaching::Fixed),
    };
    training.fit(&weights, is_trained)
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
    let leaning = &section(&run.recipe.classifier).leaning;
    if !leaning.is_empty() {
        let shares = run.scheme.ids().map(|id| *leaning.get(id.as_str()).unwrap_or(&0.0) as f32);
        let shares = Tensor::from_slice(&Vec::from_iter(shares.chain([0.0])));
        weights.insert(Classifier::LEANING, &shares.unsqueeze(1));
    }
    Ok((network_of(run, &weights), weights))
}
