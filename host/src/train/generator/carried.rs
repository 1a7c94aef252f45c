//! The features of a classifier that is carried over from a bundle, as the device computes them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::bundle::Bundle;
use plainfilm_models::graphs::ViewScores;
use plainfilm_models::image::{Image, InputImage};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use tch::Tensor;

use crate::networks::finding_head::STATES;
use crate::networks::generator::Layout;
use crate::networks::resnet::ResNet;

const NO_FEATURES: &str = "the classifier in [carry_over] gives no features for a [generator]; \
    export its run again, or train a [classifier] too";

pub struct CarriedClassifier(Model);

impl CarriedClassifier {
    pub fn new(bundle: &Bundle<'static>) -> Self {
        Self(Model::new(bundle.clone()))
    }

    pub fn layout(&self) -> Result<Layout> {
        let scores = self.without_gate(&self.0.manifest().known_answer.image())?;
        let length = scores.features.context(NO_FEATURES)?.len() as i64;
        let cells = (scores.heat[0].side.div_ceil(2) as i64).pow(2);
        let logits = scores.raised.len() as i64 * STATES;
        let layout = Layout { cells, channels: (length - logits) / cells, logits };
        // The graph may hold a ResNet for its own TIMER, and give that one's features instead.
        ensure!(layout.length() == length && layout.channels < ResNet::CHANNELS, NO_FEATURES);
        Ok(layout)
    }

    /// `[N, F]`. An image that the device would refuse is still read, since its report is known.
    pub fn features(&self, images: &[&Path]) -> Result<Tensor> {
        let analyser = self.0.analyser()?;
        let of = |image: &Path| {
            let radiograph = analyser.read(image)?;
            let scores = match analyser.analyse(&radiograph)?.outcome {
                Ok(view) => view.scores,
                Err(_) => self.without_gate(&radiograph.picture)?,
            };
            scores.features.context(NO_FEATURES)
        };
        let rows = images.par_iter().map(|it| of(it).with_context(|| it.display().to_string()));
        Ok(Tensor::from_slice2(&rows.collect::<Result<Vec<_>>>()?))
    }

    fn without_gate(&self, image: &Image) -> Result<ViewScores> {
        let analyser = self.0.analyser()?;
        analyser.classifier.score(&InputImage::of(image, analyser.input_size))
    }
}
