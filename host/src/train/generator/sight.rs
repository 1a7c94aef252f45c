//! What the generator sees of a study: a frontal view and a lateral one.

use anyhow::Result;
use plainfilm_models::view::View;
use tch::{Device, Tensor};

use crate::corpus::{self, Split, Study};
use crate::layers::Torch;
use crate::networks::generator::cell_by_cell;
use crate::networks::resnet::ResNet;
use crate::progress;
use crate::run::{Run, Stage};
use crate::train::augment::Framing;
use crate::train::{classifier, films, section};

const FEATURE_BATCH: usize = 4;

/// The studies of one split that have a report and a frontal view.
pub struct Gallery<'a> {
    pub studies: Vec<&'a Study>,
    /// Each study's frontal, then its lateral or else its frontal again.
    images: Images,
}

enum Images {
    /// `[2 * studies, F]`, from the frozen classifier.
    Features(Tensor),
    /// For a ResNet that is trained too.
    Views(Vec<View>),
}

impl<'a> Gallery<'a> {
    /// The classifier's features are computed once, and kept in `cache`.
    pub fn new(
        run: &Run,
        studies: &'a [Study],
        split: Split,
        cache: &Stage,
        device: Device,
    ) -> Result<Self> {
        let pair = |study: &'a Study| {
            let first = |lateral| study.images.iter().find(|image| image.lateral == lateral);
            let frontal =
                first(false).filter(|_| study.split == split && study.report.is_some())?;
            Some((
                study,
                [frontal, first(true).unwrap_or(frontal)].map(|image| image.path.as_path()),
            ))
        };
        let (studies, paths): (Vec<_>, Vec<_>) = studies.iter().filter_map(pair).unzip();
        let views = || corpus::read_views(paths.as_flattened(), run.recipe.classifier.size);
        if section(&run.recipe.generator).resnet.is_some() || studies.is_empty() {
            return Ok(Self { studies, images: Images::Views(views()?) });
        }
        let name = format!("features-{}", split.name());
        let features = match cache.load(&name)?.and_then(|mut tensors| tensors.pop()) {
            Some((_, features)) => features,
            None => {
                let features = frozen_features(run, &views()?, device)?;
                cache.save(&name, &[(name.clone(), features.shallow_clone())])?;
                features
            }
        };
        Ok(Self { studies, images: Images::Features(features.to(device)) })
    }

    pub fn frozen(&self) -> Option<&Tensor> {
        match &self.images {
            Images::Features(features) => Some(features),
            Images::Views(_) => None,
        }
    }

    /// `[N, 2, F]`. Each study comes with whether its lateral view is shown.
    pub fn features(&self, l: &Torch, shown: impl IntoIterator<Item = (usize, bool)>) -> Tensor {
        let rows = shown
            .into_iter()
            .flat_map(|(study, lateral)| [2 * study, 2 * study + usize::from(lateral)]);
        let device = l.weights.device();
        let features = match &self.images {
            Images::Features(features) => {
                let rows: Vec<i64> = rows.map(|row| row as i64).collect();
                features.index_select(0, &Tensor::from_slice(&rows).to(device))
            }
            Images::Views(views) => {
                let mut images = films::unit_range(rows.map(|row| &views[row]), device);
                if l.is_training() {
                    images = Framing::random(images.size()[0] as usize, device)
                        .unmirrored()
                        .apply(&images);
                }
                cell_by_cell(l, &ResNet::features(l, &films::standardise(&images)))
            }
        };
        features.unflatten(0, [-1, 2])
    }
}

fn frozen_features(run: &Run, views: &[View], device: Device) -> Result<Tensor> {
    let (network, weights) = classifier::finished(run, device)?;
    let bar = progress::bar("features", views.len());
    let features = |views: &[View]| {
        bar.inc(views.len() as u64);
        network.with_features(&Torch::inference(&weights), &films::standardised(views, device)).1
    };
    Ok(Tensor::cat(&views.chunks(FEATURE_BATCH).map(features).collect::<Vec<_>>(), 0))
}
