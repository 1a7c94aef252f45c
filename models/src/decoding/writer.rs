//! The writer's two graphs. The encoder takes a [`Prompt`] and gives a first state, then any
//! number of memories. The decoder takes `tokens [B]`, `state [B, H]` and those memories, and
//! gives `logits [B, V]` and the next state.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tract_onnx::prelude::Tensor;

use super::beam::{BeamSearch, Decoder};
use super::{Prompt, PromptShape, Vocabulary};
use crate::findings::Findings;
use crate::graphs::{Graph, Outputs};
use crate::text::{Brief, Language, Prose, Topic, Wording};

pub const MAX_BEAM_WIDTH: usize = 64;
const MAX_TOKENS: usize = 2000;
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriterSettings {
    pub vocabulary: Vocabulary,
    pub beam_width: usize,
    pub max_tokens: usize,
}

pub struct Writer {
    encoder: Graph,
    decoder: Graph,
    settings: WriterSettings,
    shape: PromptShape,
    language: Language,
    /// An edit leaves most topics as they were, and studies share many.
    remembered: Mutex<HashMap<Topic, Wording>>,
}

impl Writer {
    pub const ENCODER_GRAPH: &str = "encoder";
    pub const DECODER_GRAPH: &str = "decoder";

    pub fn new(
        [encoder, decoder]: [&[u8]; 2],
        settings: WriterSettings,
        language: Language,
    ) -> Result<Self> {
        ensure!(
            (1..=MAX_BEAM_WIDTH).contains(&settings.beam_width)
                && settings.max_tokens <= MAX_TOKENS,
            "the beam settings are out of range"
        );
        Ok(Self {
            encoder: Graph::load(Self::ENCODER_GRAPH, encoder)?,
            decoder: Graph::load(Self::DECODER_GRAPH, decoder)?,
            shape: PromptShape::of(&language),
            language,
            remembered: Mutex::default(),
            settings,
        })
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    /// A report that states every one of these findings, and nothing else.
    pub fn write(&self, findings: &Findings) -> Result<Prose> {
        self.report(&Brief::of(findings))
    }

    pub fn report(&self, brief: &Brief) -> Result<Prose> {
        self.language.compose(brief, |topic| self.word(topic))
    }

    fn word(&self, topic: &Topic) -> Result<Wording> {
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(wording) = remembered().get(topic) {
            return Ok(wording.clone());
        }
        let wording = self.language.choose(topic, &self.candidates(topic)?);
        let mut remembered = remembered();
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(topic.clone(), wording.clone());
        Ok(wording)
    }

    /// The decoder's own texts, likeliest first and unchecked.
    pub fn candidates(&self, topic: &Topic) -> Result<Vec<Vec<Vec<String>>>> {
        let WriterSettings { ref vocabulary, beam_width: width, max_tokens } = self.settings;
        let Prompt { labels, words, mask } =
            Prompt::new(&self.language, self.shape, vocabulary, topic);
        let PromptShape { slots, label_words, .. } = self.shape;
        let encoded = self.encoder.run([
            ("labels", Tensor::from_shape(&[1, slots], &labels)?.into()),
            ("words", Tensor::from_shape(&[1, slots, label_words], &words)?.into()),
            ("mask", Tensor::from_shape(&[1, slots, 1], &mask)?.into()),
        ])?;
        let states = vec![encoded.floats("state")?];
        let mut steps = Steps { graph: &self.decoder, width, states, memories: &encoded };
        let search = BeamSearch {
            width,
            max_tokens,
            start: Vocabulary::START,
            end: Vocabulary::END,
            per_token: true,
        };
        Ok(search.run(&mut steps)?.iter().map(|ids| topic.filled(vocabulary.decode(ids))).collect())
    }
}

struct Steps<'a> {
    graph: &'a Graph,
    width: usize,
    states: Vec<Vec<f32>>,
    memories: &'a Outputs<'a>,
}

impl Decoder for Steps<'_> {
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
        // The graph has a fixed batch, so spare rows repeat the others.
        let parents = parents.iter().cycle().take(self.width);
        let states: Vec<f32> = parents.flat_map(|&parent| &self.states[parent]).copied().collect();
        let tokens: Vec<i64> =
            tokens.iter().cycle().take(self.width).map(|&token| token as i64).collect();
        let states = Tensor::from_shape(&[self.width, states.len() / self.width], &states)?;
        let tokens = Tensor::from_shape(&[self.width], &tokens)?;
        let inputs = [("tokens", tokens.into()), ("state", states.into())];
        let outputs = self.graph.run(inputs.into_iter().chain(self.memories.named()))?;
        let rows = |name: &str| -> Result<Vec<Vec<f32>>> {
            let values = outputs.floats(name)?;
            ensure!(values.len() >= self.width, "the decoder's output is too short");
            Ok(values.chunks(values.len() / self.width).map(<[f32]>::to_vec).collect())
        };
        self.states = rows("next_state")?;
        rows("logits")
    }
}
