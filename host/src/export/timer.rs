//! TIMER's two graphs.

use anyhow::Result;
use plainfilm_models::decoding::{Decoding, Timer, TimerSettings, Vocabulary};
use plainfilm_models::graphs::{Classifier, Graph};
use tch::{Device, Kind, Tensor};

use super::agreement::{NamedGraph, checked_graph};
use super::examples::examples;
use super::graphs::Exported;
use crate::corpus::Study;
use crate::layers::{Layers, Precision, Share, Torch, Weights};
use crate::networks::generator::{Generator, Memory};
use crate::networks::word_regression::WordRegression;
use crate::recipe::section;
use crate::run::Run;
use crate::train::generator::{self, GeneratorModel};

struct Encoder(Generator, Option<WordRegression>);

impl Exported for Encoder {
    const NAME: &str = Timer::ENCODER_GRAPH;
    const INPUTS: &[&str] = &["features"];
    const OUTPUTS: &[&str] = &["image", "findings", "word_chances"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let Memory { image, findings } = self.0.encode(l, &inputs[0]);
        let chances = self.1.map(|regression| regression.chances(l, &inputs[0]));
        [image].into_iter().chain(findings).chain(chances).collect()
    }
}

/// One step.
struct Decoder(Generator);

impl Exported for Decoder {
    const NAME: &str = Timer::DECODER_GRAPH;
    const INPUTS: &[&str] = &["tokens", "position", "cache", "image", "findings"];
    const OUTPUTS: &[&str] = &["logits", "entry"];

    fn free_axes(port: &str) -> &'static [&'static str] {
        match port {
            "tokens" | "logits" | "entry" => &["rows"],
            "cache" => &["rows", "past"],
            _ => &[],
        }
    }

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let memory = Memory { image: inputs[3].share(), findings: inputs.get(4).map(Share::share) };
        let (logits, entry) = self.0.decode(l, &inputs[0], &inputs[1], Some(&inputs[2]), &memory);
        vec![logits, entry]
    }
}

/// The run's generator, checked on the features that the `classifier` graph gives.
pub fn export(
    run: &Run,
    studies: &[Study],
    classifier: &[u8],
    precision: Precision,
) -> Result<(TimerSettings, [NamedGraph; 2])> {
    let classifier = Graph::load(Classifier::GRAPH, classifier)?;
    let features = |view: &Vec<Tensor>| {
        let outputs = classifier.run_on_image(&Vec::try_from(view[0].flatten(0, -1))?)?;
        Ok(Tensor::from_slice(&outputs.floats("features")?).unsqueeze(0))
    };
    let views = examples(run, studies, run.image_size())?;
    let views: Vec<Tensor> = views.iter().map(features).collect::<Result<_>>()?;
    let pair = |views: &[Tensor]| Tensor::stack(&[&views[0], &views[views.len() - 1]], 1);
    let (model, decoding) = (GeneratorModel::of(run)?, section(&run.recipe.generator).decoding);
    let studies = Vec::from_iter(views.chunks(2).map(pair));
    graphs(&model, &generator::finished(run)?, decoding, &studies, precision)
}

/// The graphs are checked on `studies`, each `[1, 2, F]`.
pub fn graphs(
    model: &GeneratorModel,
    weights: &Weights,
    decoding: Decoding,
    studies: &[Tensor],
    precision: Precision,
) -> Result<(TimerSettings, [NamedGraph; 2])> {
    let (network, l) = (model.network, Torch::inference(weights));
    let studies: Vec<_> = studies.iter().map(|features| vec![features.shallow_clone()]).collect();
    // Each study's greedy text, from an empty cache on, in another number of rows.
    let mut steps = Vec::new();
    for (rows, study) in (1..).zip(&studies) {
        let memories = Encoder(network, None).outputs(&l, study);
        let mut tokens =
            Tensor::full([rows, 1], Vocabulary::START as i64, (Kind::Int64, Device::Cpu));
        let mut cache = Tensor::zeros([rows, 0, network.cache_width()], (Kind::Float, Device::Cpu));
        for position in 0..network.shape.max_tokens.min(8) {
            let mut inputs = vec![tokens, Tensor::from_slice(&[position]), cache];
            inputs.extend(memories.iter().map(Tensor::shallow_clone));
            let outputs = Decoder(network).outputs(&l, &inputs);
            (tokens, cache) =
                (outputs[0].argmax(-1, false), Tensor::cat(&[&inputs[2], &outputs[1]], 1));
            steps.push(inputs);
        }
    }
    let encoder = checked_graph(&Encoder(network, model.regression), weights, &studies, precision)?;
    let decoder = checked_graph(&Decoder(network), weights, &steps, precision)?;
    let settings = TimerSettings {
        vocabulary: model.wording.vocabulary.clone(),
        kinds: model.wording.kinds.clone(),
        max_tokens: network.shape.max_tokens as usize,
        cache_width: network.cache_width() as usize,
        decoding,
        known_sentences: model.wording.known_sentences.clone(),
    };
    Ok((settings, [encoder, decoder]))
}
