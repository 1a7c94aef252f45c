//! The writer in training: scoring given texts, and generating its own.

use plainfilm_models::decoding::{Prompt, PromptShape, Vocabulary};
use plainfilm_models::text::{Language, Topic};
use tch::{Device, Kind, Tensor};

use super::text::Example;
use crate::compute::{self, Transfer};
use crate::layers::Torch;
use crate::networks::writer::{Memory, WriterNetwork};
use crate::recipe::WriterRecipe;
use crate::train::prediction::Prediction;

/// More than the longest text about one topic.
pub const MAX_TOKENS: usize = 40;
/// Asking whether every text has ended waits for the device, so it is not done at each token.
const TOKENS_BETWEEN_CHECKS: usize = 4;

pub struct WriterModel<'a> {
    pub language: &'a Language,
    pub shape: PromptShape,
    pub vocabulary: Vocabulary,
    pub network: WriterNetwork,
}

#[derive(Clone)]
pub struct Pair {
    pub topic: Topic,
    /// With the end token, unless the text was cut off.
    pub tokens: Vec<usize>,
}

/// Labels, words and mask, as the encoder takes them.
pub fn prompt_tensors(prompts: &[Prompt], device: Device) -> [Tensor; 3] {
    let stacked = |part: fn(&Prompt) -> Tensor| {
        Tensor::stack(&prompts.iter().map(part).collect::<Vec<_>>(), 0).send(device)
    };
    [
        stacked(|prompt| Tensor::from_slice(&prompt.labels)),
        stacked(|prompt| Tensor::from_slice(&prompt.words).view([prompt.labels.len() as i64, -1])),
        stacked(|prompt| Tensor::from_slice(&prompt.mask).view([-1, 1])),
    ]
}

impl<'a> WriterModel<'a> {
    pub fn new(recipe: &WriterRecipe, language: &'a Language, vocabulary: Vocabulary) -> Self {
        let shape = PromptShape::of(language);
        Self {
            network: WriterNetwork::new(recipe.embedding, recipe.hidden, shape, &vocabulary),
            language,
            shape,
            vocabulary,
        }
    }

    /// Without the held-out sentences that have a word which training has not.
    pub fn pairs<'e>(&self, examples: impl IntoIterator<Item = &'e Example>) -> Vec<Pair> {
        let pair = |example: &Example| {
            let mask =
                |words: &Vec<String>| words.iter().map(|it| Topic::masked(it).into()).collect();
            let masked: Vec<_> = example.sentences.iter().map(mask).collect();
            let tokens = [self.vocabulary.encode(&masked)?, vec![Vocabulary::END]];
            Some(Pair { topic: example.topic.clone(), tokens: tokens.concat() })
        };
        examples.into_iter().filter_map(pair).collect()
    }

    pub fn sentences(&self, pair: &Pair) -> Vec<Vec<String>> {
        let tokens = pair.tokens.strip_suffix(&[Vocabulary::END]).unwrap_or(&pair.tokens);
        pair.topic.filled(self.vocabulary.decode(tokens))
    }

    pub fn predict(&self, l: &Torch, batch: &[Pair], temperature: f64) -> Prediction {
        let (state, memory) = self.encode(l, batch.iter().map(|pair| &pair.topic));
        Prediction::new(batch.iter().map(|pair| &pair.tokens[..]), l.weights.device(), |tokens| {
            self.network.decode(l, &tokens.unbind(1), &memory, &state).0 / temperature
        })
    }

    /// A text for each topic, drawn at its temperature. At 0 that is the greedy one.
    pub fn generate(&self, l: &Torch, requests: &[(&Topic, f64)]) -> Vec<Pair> {
        let _no_grad = tch::no_grad_guard();
        let device = l.weights.device();
        let temperatures: Vec<f32> = requests.iter().map(|request| request.1 as f32).collect();
        let temperatures = Tensor::from_slice(&temperatures).view([-1, 1]).send(device);
        let (mut state, memory) = self.encode(l, requests.iter().map(|request| request.0));
        let start =
            Tensor::full([requests.len() as i64], Vocabulary::START as i64, (Kind::Int64, device));
        let (mut ended, mut steps) = (start.lt(0), vec![start]);
        for step in 1..=MAX_TOKENS {
            let (logits, next) = self.network.decode(l, &steps[step - 1..], &memory, &state);
            let logits = logits.squeeze_dim(1);
            // The largest of the logits plus Gumbel noise is a draw from their softmax.
            let noise = -(-compute::uniform(&logits.size(), device).clamp_min(1e-20).log()).log();
            let tokens = (logits + noise * &temperatures).argmax(-1, false);
            (state, ended) = (next, ended.logical_or(&tokens.eq(Vocabulary::END as i64)));
            steps.push(tokens);
            if step % TOKENS_BETWEEN_CHECKS == 0 && ended.all().int64_value(&[]) == 1 {
                break;
            }
        }
        let rows = Vec::<Vec<i64>>::try_from(Tensor::stack(&steps[1..], 1).to(Device::Cpu));
        let pair = |(row, &(topic, _)): (Vec<i64>, &(&Topic, f64))| {
            let mut tokens: Vec<usize> = row.into_iter().map(|id| id as usize).collect();
            let end = tokens.iter().position(|&id| id == Vocabulary::END);
            tokens.truncate(end.map_or(usize::MAX, |end| end + 1));
            Pair { topic: topic.clone(), tokens }
        };
        rows.expect("there is a row for each request").into_iter().zip(requests).map(pair).collect()
    }

    pub fn prompt(&self, topic: &Topic) -> Prompt {
        Prompt::new(self.language, self.shape, &self.vocabulary, topic)
    }

    fn encode<'f>(
        &self,
        l: &Torch,
        topics: impl Iterator<Item = &'f Topic>,
    ) -> (Tensor, Memory<Tensor>) {
        let prompts = topics.map(|topic| self.prompt(topic));
        let [labels, words, mask] =
            prompt_tensors(&prompts.collect::<Vec<_>>(), l.weights.device());
        self.network.encode(l, &labels, &words, &mask)
    }
}
