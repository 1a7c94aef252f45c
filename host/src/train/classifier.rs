//! Fine-tuning the image module, from labels and, if there is one, from the teacher.

use anyhow::{Context, Result};
use plainfilm_models::findings::Scheme;
use plainfilm_models::image::InputImage;
use rand::Rng;
use rand::seq::SliceRandom;
use serde_json::{Map, Value};
use tch::{Device, Kind, Reduction, Tensor};

use super::base_classifier;
use super::fit::{Task, fit};
use super::objective::{Objective, raised_logits, validation_metrics};
use crate::data::augment::{Framing, augmented, resaved};
use crate::data::dataset::{self, ImageDataset, Sample};
use crate::data::painting::{self, Painted};

use crate::compute::Transfer;
use crate::corpus::Split;
use crate::layers::{Torch, Weights};
use crate::networks::classifier::Classifier;
use crate::networks::efficientnet::EfficientNet;
use crate::networks::finding_head::{FindingHead, Logits};
use crate::networks::hub;
use crate::recipe::{ClassifierRecipe, section};
use crate::run::{Run, Stage, StageName};

/// On a frontal view, the teacher's opinion counts this much and the label the rest.
const TEACHER_SHARE: f64 = 0.5;
/// On the squared gaps between the probabilities of an image and of its resaved copy.
const STEADYING_WEIGHT: f64 = 30.0;
const VALIDATION_BATCH: usize = 8;

struct Training<'a> {
    stage: &'a Stage,
    recipe: ClassifierRecipe,
    painted_share: f64,
    scheme: &'a Scheme,
    network: Classifier,
    objective: Objective,
    samples: &'a ImageDataset<'a>,
    /// `[images, observations]`: the teacher's log-odds, for the frontal views.
    teaching: Option<Tensor>,
}

pub fn train(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    teaching: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let training = Training::new(stage, run, samples, teaching, device);
    let Some(pretrained) = &training.recipe.pretrained else {
        return fine_tune(training, run, device);
    };
    let weights = EfficientNet::pretrained(&hub::weights_file(pretrained)?, device)?;
    training.objective.prime(&weights);
    stage.seed_torch("start", 0);
    weights.complete(FindingHead::PREFIX, || {
        let blank = Tensor::zeros([1, 1, 64, 64], (Kind::Float, device));
        training.network.forward(&Torch::inference(&weights), &blank);
    })?;
    training.fit(&weights)
}

/// Goes on from a bundle's classifier. That is the teacher too, so that the findings which a
/// hospital seldom or never labels are not forgotten.
fn fine_tune(plain: Training, run: &Run, device: Device) -> Result<Weights> {
    let weights =
        base_classifier::weights(section(&run.base), &run.scheme, plain.recipe.size, device)?;
    let training = Training { network: plain.network.fitted_to(&weights), ..plain };
    let opinions = training.scores(&weights, &training.samples.rows(|_| true));
    weights.check().context("the bundle's classifier is not of this architecture")?;
    training.check()?;
    Training { teaching: Some(opinions), ..training }.fit(&weights)
}

/// Goes on from what [`train`] gave, behind a blur and with painted lesions.
pub fn refine(
    stage: &Stage,
    run: &Run,
    samples: &ImageDataset,
    teaching: Option<Tensor>,
    device: Device,
) -> Result<Weights> {
    let refinement = section(&run.recipe.refinement);
    let weights = run.stage(StageName::Classifier).weights(device)?;
    Classifier::set_softening(&weights, refinement.softening);
    let plain = Training::new(stage, run, samples, teaching, device);
    let (recipe, network) = (refinement.applied_to(&plain.recipe), plain.network.softening());
    Training { recipe, network, painted_share: refinement.painted_share, ..plain }.fit(&weights)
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

impl<'a> Training<'a> {
    fn new(
        stage: &'a Stage,
        run: &'a Run,
        samples: &'a ImageDataset<'a>,
        teaching: Option<Tensor>,
        device: Device,
    ) -> Self {
        let (recipe, scheme) = (section(&run.recipe.classifier).clone(), &run.scheme);
        let network = Classifier::new(recipe.architecture, scheme);
        let objective = Objective::new(&samples.all, network.head, recipe.wording_weight, device);
        Self { stage, recipe, painted_share: 0.0, scheme, network, objective, samples, teaching }
    }

    fn fit(&self, weights: &Weights) -> Result<Weights> {
        weights.train_where(|name| {
            !name.starts_with(Classifier::SOFTENING)
                && !EfficientNet::is_early(name, self.recipe.frozen_stages)
        });
        fit(self.stage, self.recipe.schedule, weights, self)
    }

    /// `[rows, observations]`: log-odds, for the images as the device would see them.
    fn scores(&self, weights: &Weights, rows: &[usize]) -> Tensor {
        let score = |(_, inputs): (_, Vec<InputImage>)| {
            let images = dataset::standardised(&inputs, weights.device());
            raised_logits(&self.network.forward(&Torch::inference(weights), &images).states)
        };
        Tensor::cat(
            &Vec::from_iter(self.samples.loader.in_batches(rows, VALIDATION_BATCH).map(score)),
            0,
        )
    }

    fn paint(
        &self,
        samples: &[Sample],
        views: &[InputImage],
        progress: f64,
    ) -> Vec<Option<Painted>> {
        let mut rng = self.stage.rng("painting", progress.to_bits() as usize);
        let paint = |(sample, view): (&Sample, &InputImage)| {
            let chosen = !sample.image.lateral && rng.random_bool(self.painted_share);
            chosen.then(|| painting::paint(sample, view, self.scheme, &mut rng))?
        };
        samples.iter().zip(views).map(paint).collect()
    }

    /// Each size from the first to the last gets an equal share of the steps.
    fn size_at(&self, progress: f64) -> usize {
        let sizes = (self.recipe.size - self.recipe.start_size) / EfficientNet::STRIDE + 1;
        self.recipe.start_size + (progress * sizes as f64) as usize * EfficientNet::STRIDE
    }

    /// `images` are those at `batch`, as they were shown.
    fn supervised_loss(
        &self,
        logits: &Logits<Tensor>,
        batch: &[usize],
        samples: &[Sample],
        framing: &Framing,
    ) -> Tensor {
        let device = logits.states.device();
        let shares = samples.iter().zip(batch).flat_map(|(sample, &index)| {
            let labels =
                sample.study.labels.rows().iter().zip(self.samples.all[index].study.labels.rows());
            // The teacher has not seen what was painted.
            labels.map(|(shown, own)| {
                self.teaching.is_some() && !sample.image.lateral && shown == own
            })
        });
        let taught = Tensor::from_slice(&shares.collect::<Vec<_>>()).send(device);
        let taught = taught.view([samples.len() as i64, -1]).to_kind(Kind::Float) * TEACHER_SHARE;
        let from_labels = self.objective.loss(logits, samples, Some(framing), &(-&taught + 1.0));
        let Some(teaching) = &self.teaching else { return from_labels };

        let rows: Vec<i64> = batch.iter().map(|&index| index as i64).collect();
        let offsets = self.objective.offsets(samples);
        let opinion = (teaching.index_select(0, &Tensor::from_slice(&rows).send(device))
            + &offsets)
            .sigmoid();
        let disagreement = (raised_logits(&logits.states) + offsets)
            .binary_cross_entropy_with_logits::<Tensor>(&opinion, None, None, Reduction::None);
        from_labels + (disagreement * taught).sum(Kind::Float) / samples.len() as f64
    }
}

impl Task for Training<'_> {
    type Example = usize;

    fn examples(&self, epoch: usize) -> Vec<usize> {
        let mut rng = self.stage.rng("order", epoch);
        let training = self.samples.rows(|sample| sample.study.split == Split::Train).into_iter();
        let (mut laterals, mut chosen): (Vec<_>, Vec<_>) =
            training.partition(|&index| self.samples.all[index].image.lateral);
        laterals.shuffle(&mut rng);
        chosen.extend(&laterals[..(laterals.len() as f64 * self.recipe.lateral_share) as usize]);
        chosen.shuffle(&mut rng);
        chosen
    }

    fn expect(&self, batch: &[usize]) {
        self.samples.loader.expect(batch);
    }

    fn check(&self) -> Result<()> {
        self.samples.loader.check()
    }

    fn loss(&self, weights: &Weights, batch: &[usize], progress: f64) -> Tensor {
        let views = self.samples.loader.take(batch);
        // Steadying sees each image twice, so it takes half as many.
        let steadying = progress > 1.0 - self.recipe.steadying_share;
        let batch = if steadying { &batch[..batch.len().div_ceil(2)] } else { batch };
        let framing = Framing::random(batch.len(), weights.device());
        let samples = self.samples.at(batch);
        let painted = self.paint(&samples, &views, progress);
        let plain = samples
            .iter()
            .zip(&views)
            .map(|(sample, view)| (Sample { frame: view.frame, ..*sample }, view));
        let (shown, views): (Vec<Sample>, Vec<&InputImage>) = plain
            .zip(&painted)
            .map(|(plain, painted)| painted.as_ref().map_or(plain, |it| (it.sample(), &it.view)))
            .unzip();
        let images = dataset::unit_range(views, weights.device());
        let images = augmented(&images, &framing, self.size_at(progress)); // [N, 1, S, S]
        let forward = |images: &Tensor| {
            self.network.forward(&Torch::training(weights), &dataset::standardise(images))
        };
        if !steadying {
            return self.supervised_loss(&forward(&images), batch, &shown, &framing);
        }
        let [first, second] = [resaved(&images), images].map(|images| {
            // The same dropout for both, so that only the images differ.
            self.stage.seed_torch("pair", progress.to_bits() as usize);
            forward(&images)
        });
        let gaps = raised_logits(&first.states).sigmoid() - raised_logits(&second.states).sigmoid();
        let supervised = self.supervised_loss(&first, batch, &shown, &framing)
            + self.supervised_loss(&second, batch, &shown, &framing);
        supervised / 2.0 + gaps.square().sum(Kind::Float) * (STEADYING_WEIGHT / batch.len() as f64)
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        let rows = self.samples.rows(|sample| sample.is_frontal_of(Split::Val));
        if rows.is_empty() {
            return Ok(Map::new());
        }
        validation_metrics(self.scheme, &self.samples.at(&rows), &self.scores(weights, &rows))
    }
}
