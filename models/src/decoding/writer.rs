//! The writer's two graphs. The encoder takes a [`Prompt`] and gives a first state, then any
//! number of memories. The decoder takes `tokens [B]`, `state [B, H]` and those memories, and
//! gives `logits [B, V]` and the next state.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tract_onnx::prelude::Tensor;

use super::beam::{BeamSearch, Decoder};
use super::{Prompt, Vocabulary};
use crate::findings::{Findings, Scheme};
use crate::graphs::{Graph, Outputs};
use crate::text::{Language, Report};

pub const MAX_BEAM_WIDTH: usize = 64;
const MAX_TOKENS: usize = 2000;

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
    scheme: Scheme,
    language: Language,
}

impl Writer {
    pub const ENCODER_GRAPH: &str = "encoder";
    pub const DECODER_GRAPH: &str = "decoder";

    pub fn new(
        [encoder, decoder]: [&[u8]; 2],
        settings: WriterSettings,
        scheme: Scheme,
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
            language,
            scheme,
            settings,
        })
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    /// A report that states exactly these findings.
    pub fn write(&self, findings: &Findings) -> Result<Report> {
        Ok(self.language.compose(findings, &self.candidates(findings)?))
    }

    /// The decoder's own texts, likeliest first and unchecked.
    pub fn candidates(&self, findings: &Findings) -> Result<Vec<Vec<Vec<String>>>> {
        if findings.stated().next().is_none() {
            return Ok(Vec::new());
        }
        let WriterSettings { ref vocabulary, beam_width: width, max_tokens } = self.settings;
        let Prompt { labels, words, mask } = Prompt::new(&self.scheme, vocabulary, findings);
        let slots = labels.len();
        let encoded = self.encoder.run([
            ("labels", Tensor::from_shape(&[1, slots], &labels)?.into()),
            ("words", Tensor::from_shape(&[1, slots, Prompt::LABEL_WORDS], &words)?.into()),
            ("mask", Tensor::from_shape(&[1, slots, 1], &mask)?.into()),
        ])?;
        let states = vec![encoded.floats("state")?];
        let mut steps = Steps { graph: &self.decoder, width, states, memories: &encoded };
        let search =
            BeamSearch { width, max_tokens, start: Vocabulary::START, end: Vocabulary::END };
        Ok(search.run(&mut steps)?.iter().map(|ids| vocabulary.decode(ids)).collect())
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
