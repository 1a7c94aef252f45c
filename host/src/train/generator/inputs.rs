//! What the generator sees of a study: a frontal view and a lateral one.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::json;
use tch::{Device, Tensor};

use super::carried::CarriedClassifier;
use crate::corpus::{Split, Study};
use crate::data::augment::Framing;
use crate::data::cache::ImageCache;
use crate::data::dataset;
use crate::data::features::Features;
use crate::data::loader::ImageLoader;
use crate::layers::Torch;
use crate::networks::generator::cell_by_cell;
use crate::networks::resnet::ResNet;
use crate::recipe::{Part, Role, StageName, section};
use crate::run::{Run, Stage, fingerprint};
use crate::train::classifier;

const FEATURE_BATCH: usize = 4;
/// The features' mean and deviation are taken from this many views.
const SAMPLED_VIEWS: usize = 8192;

/// The studies of one split that have a report and a frontal view.
pub struct GeneratorInputs<'a> {
    pub studies: Vec<&'a Study>,
    /// One for each study.
    pub reports: Vec<&'a str>,
    /// Each study's frontal, then its lateral or else its frontal again.
    images: Images<'a>,
}

enum Images<'a> {
    /// `[2 * studies, F]`, from the frozen classifier.
    Features(Features),
    /// For a ResNet that is trained too.
    Pixels(ImageLoader<'a>),
}

impl<'a> GeneratorInputs<'a> {
    /// The classifier's features are computed once, and kept in the run for every generator.
    pub fn new(run: &Run, studies: &'a [Study], split: Split, device: Device) -> Result<Self> {
        let recipe = section(&run.recipe.generator);
        let takes_extra = recipe.extra_reports && split == Split::Train;
        let (mut shown, mut reports, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for study in studies.iter().filter(|study| study.split == split) {
            let first = |lateral| study.images.iter().find(|image| image.lateral == lateral);
            let extra = study.extra_report.as_deref().filter(|_| takes_extra);
            if let Some((frontal, report)) = first(false).zip(study.report.as_deref().or(extra)) {
                shown.push(study);
                reports.push(report);
                paths.extend([frontal, first(true).unwrap_or(frontal)].map(|it| it.path.as_path()));
            }
        }
        let views = ImageLoader::new(paths.clone(), ImageCache::of(run)?);
        let kept = |compute: &dyn Fn(Range<usize>) -> Result<Tensor>| {
            let cache = cache_of(run, &paths)?;
            Features::new(&cache, "features", paths.len(), device, compute).map(Images::Features)
        };
        let images = if recipe.resnet.is_some() || shown.is_empty() {
            Images::Pixels(views)
        } else if let Some(carried) =
            run.bundle(Role::Carried(Part::Classifier)).map(CarriedClassifier::new)
        {
            kept(&|rows| carried.features(&paths[rows]))?
        } else {
            // Not needed if all are in the cache.
            let classifier = LazyCell::new(|| classifier::finished(run, device));
            kept(&|rows| {
                let (network, weights) =
                    classifier.as_ref().map_err(|error| anyhow!("{error:#}"))?;
                let (rows, l) = (Vec::from_iter(rows), Torch::inference(weights));
                let batches = views.in_batches(&rows, FEATURE_BATCH);
                let parts: Vec<_> = batches
                    .map(|(_, views)| {
                        network.with_features(&l, &dataset::standardised(&views, device)).1
                    })
                    .collect();
                views.check().map(|()| Tensor::cat(&parts, 0))
            })?
        };
        Ok(Self { studies: shown, reports, images })
    }

    /// Frozen features from all over the split.
    pub fn sample(&self) -> Option<Tensor> {
        let Images::Features(features) = &self.images else { return None };
        let rows = (0..features.count()).step_by(features.count().div_ceil(SAMPLED_VIEWS));
        Some(features.rows(&rows.collect::<Vec<_>>()))
    }

    pub fn expect(&self, shown: impl IntoIterator<Item = (usize, bool)>) {
        if let Images::Pixels(views) = &self.images {
            views.expect(&rows(shown));
        }
    }

    pub fn check(&self) -> Result<()> {
        if let Images::Pixels(views) = &self.images { views.check() } else { Ok(()) }
    }

    /// `[N, 2, F]`. Each study comes with whether its lateral view is shown.
    pub fn features(&self, l: &Torch, shown: impl IntoIterator<Item = (usize, bool)>) -> Tensor {
        let device = l.weights.device();
        let features = match &self.images {
            Images::Features(features) => features.rows(&rows(shown)),
            Images::Pixels(views) => {
                let mut images = dataset::unit_range(&views.take(&rows(shown)), device);
                if l.is_training() {
                    images = Framing::random(images.size()[0] as usize, device)
                        .unmirrored()
                        .apply(&images);
                }
                cell_by_cell(l, &ResNet::features(l, &dataset::standardise(&images)))
            }
        };
        features.unflatten(0, [-1, 2])
    }
}

/// Its name changes with the images, and with the networks that the run's generator reads them by.
fn cache_of(run: &Run, images: &[&Path]) -> Result<Stage> {
    let mut key = run.stage(StageName::Generator).settings()?;
    key.retain(|name, _| {
        !["seed", "mixed_precision", "section", "labels"].contains(&name.as_str())
    });
    let files = fingerprint::of_files(images.iter().map(PathBuf::from).collect())?;
    let key = json!([key, files]);
    let name = &fingerprint::of_bytes(key.to_string().as_bytes())[..16];
    let cache = Stage::new(name, &run.folder().join("features"), 0);
    cache.begin(&key).map(|()| cache)
}

fn rows(shown: impl IntoIterator<Item = (usize, bool)>) -> Vec<usize> {
    shown
        .into_iter()
        .flat_map(|(study, lateral)| [2 * study, 2 * study + usize::from(lateral)])
        .collect()
}
