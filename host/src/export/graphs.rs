//! Each exported graph's signature, over the one definition of its network.

use crate::layers::{Layers, Share};
use crate::networks::anatomy::AnatomyNetwork;
use crate::networks::classifier::Classifier;
use crate::networks::gate::GateNetwork;
use crate::networks::generator::cell_by_cell;
use crate::networks::resnet::ResNet;
use crate::networks::writer::{Memory, WriterNetwork};
use plainfilm_models::{decoding, graphs};

pub trait Exported {
    const NAME: &str;
    /// A network may leave out the last of these, and of its outputs.
    const INPUTS: &[&str];
    const OUTPUTS: &[&str];

    /// Names for the first axes of an input or output, whose lengths may vary.
    fn free_axes(_port: &str) -> &'static [&'static str] {
        &[]
    }

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value>;
}

/// Where TIMER's features come from.
#[derive(Clone, Copy)]
pub enum Features {
    Classifier,
    ResNet,
}

pub struct ImageNetworks(pub Classifier, pub Features);

impl Exported for ImageNetworks {
    const NAME: &str = graphs::Classifier::GRAPH;
    const INPUTS: &[&str] = &["image"];
    const OUTPUTS: &[&str] = &["states", "severities", "evidence", "features", "tubes"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let (Self(classifier, source), image) = (self, &inputs[0]);
        let (logits, features) = match source {
            Features::Classifier => classifier.with_features(l, image),
            Features::ResNet => {
                (classifier.forward(l, image), cell_by_cell(l, &ResNet::features(l, image)))
            }
        };
        let scores = [l.softmax(&logits.states), l.softmax(&logits.severities), logits.evidence];
        scores.into_iter().chain([features]).chain(logits.tubes.map(|it| l.sigmoid(&it))).collect()
    }
}

impl Exported for GateNetwork {
    const NAME: &str = graphs::Gate::GRAPH;
    const INPUTS: &[&str] = &["image"];
    const OUTPUTS: &[&str] = &["looks", "strangeness"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let features = self.features(l, &inputs[0]);
        vec![
            l.softmax(&self.looks(l, &features)),
            Self::strangeness(l, &features, Self::pooled_width()),
        ]
    }
}

impl Exported for AnatomyNetwork {
    const NAME: &str = graphs::Gate::GRAPH;
    const INPUTS: &[&str] = &["image"];
    const OUTPUTS: &[&str] = &["looks", "strangeness", "signs", "outlines"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let outputs = self.forward(l, &inputs[0]);
        let strangeness = GateNetwork::strangeness(l, &outputs.pooled, Self::POOLED_WIDTH);
        vec![l.softmax(&outputs.classes), strangeness, outputs.signs, outputs.maps]
    }
}

pub struct Encoder(pub WriterNetwork);

impl Exported for Encoder {
    const NAME: &str = decoding::Writer::ENCODER_GRAPH;
    const INPUTS: &[&str] = &["labels", "words", "mask"];
    const OUTPUTS: &[&str] = &["state", "memory", "keys", "memory_mask", "summary"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let (state, Memory { labels, keys, mask, summary }) =
            self.0.encode(l, &inputs[0], &inputs[1], &inputs[2]);
        vec![state, labels, keys, mask, summary]
    }
}

/// One step.
pub struct Decoder(pub WriterNetwork);

impl Exported for Decoder {
    const NAME: &str = decoding::Writer::DECODER_GRAPH;
    const INPUTS: &[&str] = &["tokens", "state", "memory", "keys", "memory_mask", "summary"];
    const OUTPUTS: &[&str] = &["logits", "next_state"];

    fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
        let [labels, keys, mask, summary] = [2, 3, 4, 5].map(|input| inputs[input].share());
        let (logits, state) =
            self.0.decode(l, &inputs[..1], &Memory { labels, keys, mask, summary }, &inputs[1]);
        vec![l.reshape(&logits, &[self.0.words]), state]
    }
}
