//! The writer's two graphs.

use anyhow::Result;
use plainfilm_models::findings::{Findings, State};
use plainfilm_models::runtime::{Prompt, Vocabulary, WriterSettings};
use tch::{Device, Tensor};

use super::NamedGraph;
use super::agreement::checked_graph;
use super::graphs::{Decoder, Encoder, Exported};
use crate::layers::{Precision, Torch, Weights};
use crate::train::writer::model::{MAX_TOKENS_PER_FINDING, Model, prompt_tensors};

pub fn graphs(
    model: &Model,
    weights: &Weights,
    beam_width: usize,
    precision: Precision,
) -> Result<(WriterSettings, [NamedGraph; 2])> {
    let Model { scheme, ref vocabulary, network } = *model;
    // Between them, these give every finding each of its four states.
    let encoder_inputs = |shift: usize| {
        let findings: Findings =
            (0..scheme.kinds().len()).map(|place| State::ALL[(place + shift) % 4].into()).collect();
        Vec::from(prompt_tensors(&[Prompt::new(scheme, vocabulary, &findings)], Device::Cpu))
    };
    let prompts: Vec<Vec<Tensor>> = (0..4).map(encoder_inputs).collect();
    let decoder_inputs = |prompt: &Vec<Tensor>| {
        let mut inputs = Encoder(network).outputs(&Torch::inference(weights), prompt);
        inputs[0] = inputs[0].repeat([beam_width as i64, 1]);
        let tokens: Vec<i64> = (0..beam_width)
            .map(|row| ((Vocabulary::START + 7 * row) % vocabulary.size()) as i64)
            .collect();
        inputs.insert(0, Tensor::from_slice(&tokens));
        inputs
    };
    let steps: Vec<Vec<Tensor>> = prompts.iter().map(decoder_inputs).collect();
    let encoder = checked_graph(&Encoder(network), weights, &prompts, precision)?;
    let decoder = checked_graph(&Decoder(network), weights, &steps, precision)?;
    let max_tokens = MAX_TOKENS_PER_FINDING * scheme.kinds().len();
    Ok((
        WriterSettings { vocabulary: vocabulary.clone(), beam_width, max_tokens },
        [encoder, decoder],
    ))
}
