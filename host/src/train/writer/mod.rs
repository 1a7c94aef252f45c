//! Training the data-to-text module with cross-entropy.

mod text;

use anyhow::Result;
use plainfilm_models::findings::{Findings, Scheme};
use plainfilm_models::runtime::{Prompt, Vocabulary};
use plainfilm_models::text::Language;
use rand::seq::SliceRandom;
use serde_json::{Map, Value, json};
use tch::{Device, Reduction, Tensor};

use self::text::{Composer, Example};
use super::fit::{Task, fit};
use crate::corpus::{Split, Study};
use crate::layers::{Torch, Weights};
use crate::networks::writer::WriterNetwork;
use crate::recipe::WriterRecipe;
use crate::run::{Run, Stage};

pub const VOCABULARY: &str = "vocabulary";
/// Reports are sorted by length within this many batches, so that little of a batch is padding.
const BATCHES_SORTED_TOGETHER: usize = 8;

#[derive(Clone)]
struct Pair {
    prompt: Prompt,
    tokens: Vec<usize>,
}

struct Training<'a> {
    stage: &'a Stage,
    recipe: &'a WriterRecipe,
    scheme: &'a Scheme,
    vocabulary: Vocabulary,
    network: WriterNetwork,
    composer: Composer<'a>,
    real: Vec<Example>,
    held_out: Vec<Example>,
}

pub fn train(stage: &Stage, run: &Run, studies: &[Study], device: Device) -> Result<Weights> {
    let (recipe, scheme) = (&run.recipe.writer, &run.scheme);
    let language = Language::parse(&run.language, scheme)?;
    let of_split = |split| studies.iter().filter(|study| study.split == split).collect::<Vec<_>>();
    let composer = Composer::new(&of_split(Split::Train), scheme, &language);
    let vocabulary = Vocabulary::new(scheme, composer.words());
    stage.save_json(VOCABULARY, &vocabulary)?;
    let [real, held_out] = [Split::Train, Split::Val]
        .map(|split| text::real_reports(&of_split(split), scheme, &language));
    let network = WriterNetwork::new(recipe, scheme, &vocabulary);
    let training =
        Training { stage, recipe, scheme, vocabulary, network, composer, real, held_out };

    let weights = Weights::new([], device);
    let silence =
        training.pairs([&Example { findings: Findings::omitted(scheme), sentences: Vec::new() }]);
    stage.seed_torch("start", 0);
    weights.complete("", || {
        drop(training.cross_entropy(&Torch::inference(&weights), &silence, device))
    })?;
    weights.train_where(|_| true);
    fit(stage, recipe.schedule, &weights, &training)
}

/// Labels, words and mask, as the encoder takes them.
pub fn prompt_tensors(prompts: &[&Prompt], device: Device) -> [Tensor; 3] {
    let stacked = |part: fn(&Prompt) -> Tensor| {
        Tensor::stack(&prompts.iter().map(|prompt| part(prompt)).collect::<Vec<_>>(), 0).to(device)
    };
    [
        stacked(|prompt| Tensor::from_slice(&prompt.labels)),
        stacked(|prompt| Tensor::from_slice(&prompt.words).view([-1, Prompt::LABEL_WORDS as i64])),
        stacked(|prompt| Tensor::from_slice(&prompt.mask).view([-1, 1])),
    ]
}

impl Training<'_> {
    /// Without the held-out reports that have a word which training has not.
    fn pairs<'e>(&self, examples: impl IntoIterator<Item = &'e Example>) -> Vec<Pair> {
        let pair = |example: &Example| {
            let prompt = Prompt::new(self.scheme, &self.vocabulary, &example.findings);
            Some(Pair { prompt, tokens: self.vocabulary.encode(&example.sentences)? })
        };
        examples.into_iter().filter_map(pair).collect()
    }

    /// The mean over tokens.
    fn cross_entropy(&self, l: &Torch, batch: &[Pair], device: Device) -> Tensor {
        let length = batch.iter().map(|pair| pair.tokens.len()).max().unwrap_or(0) + 2;
        let padded = |pair: &Pair| {
            let mut ids =
                [&[Vocabulary::START], pair.tokens.as_slice(), &[Vocabulary::END]].concat();
            ids.resize(length, Vocabulary::PAD);
            ids.into_iter().map(|id| id as i64)
        };
        let ids: Vec<i64> = batch.iter().flat_map(padded).collect();
        let ids = Tensor::from_slice(&ids).view([-1, length as i64]).to(device); // [N, length]

        let prompts: Vec<&Prompt> = batch.iter().map(|pair| &pair.prompt).collect();
        let [labels, words, mask] = prompt_tensors(&prompts, device);
        let (state, memory) = self.network.encode(l, &labels, &words, &mask);
        let (logits, _) =
            self.network.decode(l, &ids.slice(1, 0, -1, 1).unbind(1), &memory, &state);
        let targets = ids.slice(1, 1, None, 1).flatten(0, 1);
        logits.flatten(0, 1).cross_entropy_loss::<Tensor>(
            &targets,
            None,
            Reduction::Mean,
            Vocabulary::PAD as i64,
            0.0,
        )
    }
}

impl Task for Training<'_> {
    type Example = Pair;

    fn examples(&self, epoch: usize) -> Vec<Pair> {
        let mut rng = self.stage.rng("order", epoch);
        let composed: Vec<_> =
            (0..self.recipe.composed_reports).map(|_| self.composer.compose(&mut rng)).collect();
        let mut pairs = self.pairs(self.real.iter().chain(&composed));
        pairs.shuffle(&mut rng);
        let batch_size = self.recipe.schedule.batch_size.min(pairs.len()).max(1);
        for part in pairs.chunks_mut(batch_size * BATCHES_SORTED_TOGETHER) {
            part.sort_by_key(|pair| pair.tokens.len());
        }
        let mut batches: Vec<&[Pair]> = pairs.chunks_exact(batch_size).collect();
        batches.shuffle(&mut rng);
        batches.concat()
    }

    fn loss(&self, weights: &Weights, batch: &[Pair], _progress: f64) -> Tensor {
        self.cross_entropy(&Torch::training(weights), batch, weights.device())
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        let pairs = self.pairs(&self.held_out);
        let loss = || {
            self.cross_entropy(&Torch::inference(weights), &pairs, weights.device())
                .double_value(&[])
        };
        Ok((!pairs.is_empty())
            .then(|| ("cross-entropy".to_owned(), json!(loss())))
            .into_iter()
            .collect())
    }
}
