//! The writer's two graphs.

use anyhow::Result;
use plainfilm_models::decoding::{Prompt, Vocabulary, WriterSettings};
use plainfilm_models::findings::{Findings, State};
use tch::{Device, Tensor};

use super::agreement::{NamedGraph, checked_graph};
use super::graphs::{Decoder, Encoder, Exported};
use crate::layers::{Precision, Torch, Weights};
use crate::recipe::section;
use crate::run::{Run, StageName};
use crate::train::writer::model::{MAX_TOKENS_PER_FINDING, WriterModel, prompt_tensors};

/// Of the run's last writer.
pub fn export(run: &Run, precision: Precision) -> Result<(WriterSettings, [NamedGraph; 2])> {
    let stages = [StageName::Writer, StageName::Reinforcement, StageName::WriterAdapter];
    let (recipe, weights) =
        (section(&run.recipe.writer), run.last_stage_of(&stages).weights(Device::Cpu)?);
    let model = crate::train::writer::model_of(&run.stage(StageName::Writer), recipe, &run.scheme)?;
    graphs(&model, &weights, recipe.beam_width, precision)
}

pub fn graphs(
    model: &WriterModel,
    weights: &Weights,
    beam_width: usize,
    precision: Precision,
) -> Result<(WriterSettings, [NamedGraph; 2])> {
    let WriterModel { scheme, ref vocabulary, network } = *model;
    // Between them, these give every finding each of its four states.
    let encoder_inputs = |shift: usize| {
        let findings: Findings =
            scheme.ids().zip(shift..).map(|(id, turn)| (id, State::ALL[turn % 4])).collect();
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
