//! The writer's two graphs. The encoder takes a [`Prompt`] and gives a first state, then any
//! number of memories. The decoder takes `tokens [B]`, `state [B, H]` and those memories, and
//! gives `logits [B, V]` and the next state.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tract_onnx::prelude::{TValue, Tensor};

use super::beam::{BeamSearch, Decoder};
use super::{Graph, Prompt, Vocabulary, floats};
use crate::bundle::Bundle;
use crate::findings::{Findings, Scheme};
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

    pub fn load(bundle: &Bundle) -> Result<Self> {
        let manifest = &bundle.manifest;
        let graphs = [bundle.graph(Self::ENCODER_GRAPH)?, bundle.graph(Self::DECODER_GRAPH)?];
        let language = Language::parse(&manifest.language, &manifest.scheme)?;
        Self::new(graphs, manifest.writer.clone(), manifest.scheme.clone(), language)
    }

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
            Tensor::from_shape(&[1, slots], &labels)?.into(),
            Tensor::from_shape(&[1, slots, Prompt::LABEL_WORDS], &words)?.into(),
            Tensor::from_shape(&[1, slots, 1], &mask)?.into(),
        ])?;
        let (state, memories) = encoded.split_first().context("the encoder has no outputs")?;
        let mut steps =
            Steps { graph: &self.decoder, width, states: vec![floats(state)?], memories };
        let search =
            BeamSearch { width, max_tokens, start: Vocabulary::START, end: Vocabulary::END };
        Ok(search.run(&mut steps)?.iter().map(|ids| vocabulary.decode(ids)).collect())
    }
}

struct Steps<'a> {
    graph: &'a Graph,
    width: usize,
    states: Vec<Vec<f32>>,
    memories: &'a [TValue],
}

impl Decoder for Steps<'_> {
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
        // The graph has a fixed batch, so spare rows repeat the others.
        let parents = parents.iter().cycle().take(self.width);
        let states: Vec<f32> = parents.flat_map(|&parent| &self.states[parent]).copied().collect();
        let tokens: Vec<i64> =
            tokens.iter().cycle().take(self.width).map(|&token| token as i64).collect();
        let inputs = [
            Tensor::from_shape(&[self.width], &tokens)?.into(),
            Tensor::from_shape(&[self.width, states.len() / self.width], &states)?.into(),
        ];
        let outputs = self.graph.run(inputs.into_iter().chain(self.memories.iter().cloned()))?;
        let rows = |output: usize| -> Result<Vec<Vec<f32>>> {
            let values = floats(outputs.get(output).context("the decoder lacks an output")?)?;
            ensure!(values.len() >= self.width, "the decoder's output is too short");
            Ok(values.chunks(values.len() / self.width).map(<[f32]>::to_vec).collect())
        };
        self.states = rows(1)?;
        rows(0)
    }
}
