//! The writer's two graphs.

use anyhow::Result;
use plainfilm_models::decoding::{Vocabulary, WriterSettings};
use plainfilm_models::text::Language;
use tch::{Device, Tensor};

use super::agreement::{NamedGraph, checked_graph};
use super::graphs::{Decoder, Encoder, Exported};
use crate::layers::{Precision, Torch, Weights};
use crate::recipe::{Part, StageName, section};
use crate::run::Run;
use crate::train::writer::model::{MAX_TOKENS, WriterModel, prompt_tensors};
use crate::train::writer::text::TextDataset;

/// How many random topics tract and tch are compared on.
const CHECKED_TOPICS: usize = 8;

/// Of the run's last writer.
pub fn export(run: &Run, precision: Precision) -> Result<(WriterSettings, [NamedGraph; 2])> {
    let (recipe, weights) =
        (section(&run.recipe.writer), run.maker_of(Part::Writer).weights(Device::Cpu)?);
    let language = Language::parse(&run.language, &run.scheme)?;
    let model = crate::train::writer::model_of(&run.stage(StageName::Writer), recipe, &language)?;
    graphs(&model, &weights, recipe.beam_width, precision)
}

fn graphs(
    model: &WriterModel,
    weights: &Weights,
    beam_width: usize,
    precision: Precision,
) -> Result<(WriterSettings, [NamedGraph; 2])> {
    let WriterModel { language, ref vocabulary, network, .. } = *model;
    let topics = TextDataset::new(&[], language.scheme(), language)
        .composed(CHECKED_TOPICS, &mut rand::SeedableRng::seed_from_u64(0));
    let encoder_inputs = |topic| Vec::from(prompt_tensors(&[model.prompt(topic)], Device::Cpu));
    let prompts: Vec<_> = topics.iter().map(|example| encoder_inputs(&example.topic)).collect();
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
    Ok((
        WriterSettings { vocabulary: vocabulary.clone(), beam_width, max_tokens: MAX_TOKENS },
        [encoder, decoder],
    ))
}
