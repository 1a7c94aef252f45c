//! The writer in training: scoring given texts, and generating its own.

use std::slice;

use anyhow::Result;
use plainfilm_models::decoding::{BeamSearch, Decoder, Prompt, PromptShape, Vocabulary};
use plainfilm_models::text::{Language, Topic};
use tch::{Device, Kind, Tensor};

use super::text::Example;
use crate::compute::{self, Transfer};
use crate::layers::Torch;
use crate::networks::writer::{Memory, WriterNetwork};
use crate::recipe::WriterRecipe;
use crate::train::prediction::{Prediction, ids};

/// More than the longest text about one topic.
pub const MAX_TOKENS: usize = 40;
/// A whole report's.
const MAX_REPORT_TOKENS: usize = 60;
const MAX_REPORT_LABELS: usize = 14;
/// Asking which texts have ended waits for the device, so it is not done at each token.
const TOKENS_BETWEEN_CHECKS: usize = 4;
const TOPICS_AT_ONCE: usize = 64;

pub type Sentences = Vec<Vec<String>>;

pub struct WriterModel<'a> {
    pub language: &'a Language,
    pub shape: PromptShape,
    pub vocabulary: Vocabulary,
    pub network: WriterNetwork,
    pub whole_reports: bool,
}

/// The decoder's state and memory, with a row for each text that is being written.
struct Steps<'a> {
    network: WriterNetwork,
    l: &'a Torch<'a>,
    state: Tensor,
    memory: Memory<Tensor>,
}

impl Steps<'_> {
    fn keep(&mut self, rows: &Tensor) {
        self.state = self.state.index_select(0, rows);
        self.memory = self.memory.map(|part| part.index_select(0, rows));
    }

    /// `[N]` tokens to `[N, V]` logits.
    fn after(&mut self, tokens: &Tensor) -> Tensor {
        let logits;
        (logits, self.state) =
            self.network.decode(self.l, slice::from_ref(tokens), &self.memory, &self.state);
        logits.squeeze_dim(1)
    }
}

impl Decoder for Steps<'_> {
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
        let device = self.state.device();
        self.keep(&ids(parents, device));
        Ok(Vec::try_from(self.after(&ids(tokens, device)).to(Device::Cpu))?)
    }
}

#[derive(Clone)]
pub struct Pair {
    pub topic: Topic,
    /// With the end token, unless the text was cut off.
    pub tokens: Vec<usize>,
}

/// A token for each row of `[N, V]` logits, at its `[N, 1]` temperature. At 0 that is the likeliest.
fn drawn(logits: &Tensor, temperatures: &Tensor) -> Tensor {
    let is_greedy = temperatures.eq(0.0);
    let below = (logits / (temperatures + &is_greedy)).softmax(-1, Kind::Float).cumsum(-1, None);
    let draws = compute::uniform(&temperatures.size(), logits.device()) * below.narrow(1, -1, 1);
    let tokens = draws.searchsorted(&below, false, false, "left", None::<Tensor>);
    logits.max_dim(-1, true).1.where_self(&is_greedy, &tokens).squeeze_dim(1)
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
        let mut shape = PromptShape::of(language);
        if recipe.whole_reports {
            shape.slots = MAX_REPORT_LABELS + 1;
        }
        Self {
            whole_reports: recipe.whole_reports,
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
        let mut temperatures = Tensor::from_slice(&temperatures).view([-1, 1]).send(device);
        let mut steps = self.steps(l, requests.iter().map(|request| request.0));
        let pair = |&(topic, _): &(&Topic, f64)| Pair { topic: topic.clone(), tokens: Vec::new() };
        let mut texts = Vec::from_iter(requests.iter().map(pair));
        let mut open = Vec::from_iter(0..texts.len());
        let mut last = ids(&vec![Vocabulary::START; open.len()], device);
        for _ in 0..self.max_tokens() / TOKENS_BETWEEN_CHECKS {
            let mut next = |_| {
                last = drawn(&steps.after(&last), &temperatures);
                last.shallow_clone()
            };
            let written =
                Tensor::stack(&Vec::from_iter((0..TOKENS_BETWEEN_CHECKS).map(&mut next)), 1);
            let written = Vec::<Vec<i64>>::try_from(written.to(Device::Cpu));
            let mut going_on = Vec::new();
            for (row, tokens) in written.expect("it is a table").into_iter().enumerate() {
                let tokens = Vec::from_iter(tokens.into_iter().map(|id| id as usize));
                let end = tokens.iter().position(|&id| id == Vocabulary::END);
                texts[open[row]].tokens.extend(end.map_or(&tokens[..], |end| &tokens[..=end]));
                going_on.extend(end.is_none().then_some(row));
            }
            if going_on.is_empty() {
                break;
            }
            let rows = ids(&going_on, device);
            steps.keep(&rows);
            [last, temperatures] = [last, temperatures].map(|it| it.index_select(0, &rows));
            open = going_on.into_iter().map(|row| open[row]).collect();
        }
        texts
    }

    /// The likeliest sentences for each topic, by the device's beam search.
    pub fn search(&self, l: &Torch, topics: &[&Topic], width: usize) -> Result<Vec<Sentences>> {
        let (_no_grad, mut texts) = (tch::no_grad_guard(), Vec::new());
        let (start, end, max_tokens) = (Vocabulary::START, Vocabulary::END, self.max_tokens());
        let search = BeamSearch { width, max_tokens, start, end, per_token: true };
        for part in topics.chunks(TOPICS_AT_ONCE) {
            let found = search.run_each(part.len(), &mut self.steps(l, part.iter().copied()))?;
            let best = found.iter().map(|ended| ended.first().map_or(&[][..], Vec::as_slice));
            texts.extend(best.zip(part).map(|(ids, it)| it.filled(self.vocabulary.decode(ids))));
        }
        Ok(texts)
    }

    fn max_tokens(&self) -> usize {
        if self.whole_reports { MAX_REPORT_TOKENS } else { MAX_TOKENS }
    }

    fn steps<'l, 'f>(&self, l: &'l Torch, topics: impl Iterator<Item = &'f Topic>) -> Steps<'l> {
        let (state, memory) = self.encode(l, topics);
        Steps { network: self.network, l, state, memory }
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
