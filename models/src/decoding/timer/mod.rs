//! TIMER's two graphs, from a study's image features straight to text. The encoder takes
//! `features [1, 2, F]` and gives any number of memories, and perhaps `word_chances [1, V]`. The decoder takes `tokens [B, 1]`,
//! `position [1]`, `cache [B, P, C]` and those memories, and gives `logits [B, 1, V]` and the
//! cache's next entry.

mod consensus;
mod expectation;
mod known;

use std::cell::LazyCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tract_onnx::prelude::Tensor;

pub use self::consensus::Consensus;
use self::consensus::{Candidate, Pool, Search};
use self::expectation::Expectation;
pub use self::known::KnownSentences;
use super::beam::{BeamSearch, Decoder};
use super::sampling::{DrawnText, Sampling};
use super::{MAX_BEAM_WIDTH, Vocabulary};
use crate::graphs::{Graph, Outputs, ViewScores};
use crate::text::Language;

const MAX_SAMPLES: usize = 256;
const MAX_TOKENS: usize = 500;
/// Shorter words, such as "the" and "left", may rightly come twice in a sentence.
const MIN_STUTTER_LETTERS: usize = 6;
const MAX_HEADING_WORDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimerSettings {
    pub vocabulary: Vocabulary,
    /// One for each word.
    pub kinds: Vec<WordKind>,
    pub max_tokens: usize,
    pub cache_width: usize,
    pub decoding: Decoding,
    /// Consensus uses only these. An older bundle has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_sentences: Option<KnownSentences>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WordKind {
    Common,
    Rare,
    Comma,
    /// About what no single study shows, such as an earlier one. Its sentence is never given out.
    Unknowable,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decoding {
    BeamWidth(usize),
    Consensus(Consensus),
}

pub struct Timer {
    encoder: Graph,
    decoder: Graph,
    settings: TimerSettings,
}

impl Decoding {
    pub fn check(self) -> Result<()> {
        match self {
            Self::BeamWidth(width) => ensure!(
                (1..=MAX_BEAM_WIDTH).contains(&width),
                "beam_width must be from 1 to {MAX_BEAM_WIDTH}"
            ),
            Self::Consensus(Consensus {
                samples,
                rare_word_weight,
                length,
                rouge_weight,
                false_finding_cost,
            }) => {
                ensure!(
                    (2..=MAX_SAMPLES).contains(&samples),
                    "samples must be from 2 to {MAX_SAMPLES}"
                );
                ensure!(
                    (0.0..=10.0).contains(&rare_word_weight),
                    "rare_word_weight must be from 0 to 10"
                );
                ensure!((0.0..=3.0).contains(&length), "length must be from 0 to 3");
                ensure!((0.0..=10.0).contains(&rouge_weight), "rouge_weight must be from 0 to 10");
                ensure!(
                    (0.0..=10.0).contains(&false_finding_cost),
                    "false_finding_cost must be from 0 to 10"
                );
            }
        }
        Ok(())
    }
}

impl Timer {
    pub const ENCODER_GRAPH: &str = "timer_encoder";
    pub const DECODER_GRAPH: &str = "timer_decoder";

    pub fn new([encoder, decoder]: [&[u8]; 2], settings: TimerSettings) -> Result<Self> {
        settings.decoding.check()?;
        ensure!(
            settings.max_tokens <= MAX_TOKENS && settings.kinds.len() == settings.vocabulary.size(),
            "TIMER's settings are out of range"
        );
        Ok(Self {
            encoder: Graph::load(Self::ENCODER_GRAPH, encoder)?,
            decoder: Graph::load(Self::DECODER_GRAPH, decoder)?,
            settings,
        })
    }

    /// Sentences that nothing has checked against the findings. Without a lateral view, the
    /// frontal one stands in for it.
    pub fn write(
        &self,
        frontal: &ViewScores,
        lateral: Option<&ViewScores>,
        language: &Language,
    ) -> Result<Vec<Vec<String>>> {
        let views = frontal.features.as_deref().zip(lateral.unwrap_or(frontal).features.as_deref());
        let features = <[_; 2]>::from(views.context("the classifier gave no features")?).concat();
        Ok(self.write_from(&features, &[self.settings.decoding], language)?.remove(0))
    }

    /// A text for each decoding. `features` are the frontal view's, then the lateral's.
    pub fn write_from(
        &self,
        features: &[f32],
        decodings: &[Decoding],
        language: &Language,
    ) -> Result<Vec<Vec<Vec<String>>>> {
        let features = Tensor::from_shape(&[1, 2, features.len() / 2], features)?;
        let memories = self.encoder.run([("features", features.into())])?;
        let has_chances = self.encoder.has_output("word_chances");
        let word_chances = has_chances.then(|| memories.floats("word_chances")).transpose()?;
        ensure!(
            word_chances.as_ref().is_none_or(|it| it.len() == self.settings.kinds.len()),
            "TIMER's encoder does not fit its settings"
        );
        let steps =
            || Steps { timer: self, memories: &memories, caches: vec![Vec::new()], position: 0 };
        let (max_tokens, start, end) =
            (self.settings.max_tokens, Vocabulary::START, Vocabulary::END);
        let mut pools = BTreeMap::new();
        let write = |decoding: &Decoding| match *decoding {
            Decoding::BeamWidth(width) => {
                let texts = BeamSearch { width, max_tokens, start, end, per_token: false }
                    .run(&mut steps())?;
                let sentences = texts.first().into_iter().flat_map(|text| sentences(text));
                Ok(sentences.filter_map(|tokens| self.words(tokens)).collect())
            }
            Decoding::Consensus(settings) => {
                let count = settings.samples;
                let pool = match pools.entry(count) {
                    Entry::Occupied(pool) => pool.into_mut(),
                    Entry::Vacant(place) => {
                        let drawn = Sampling { count, max_tokens, start, end }.run(&mut steps())?;
                        place.insert(self.pool(&drawn, language))
                    }
                };
                let (kinds, word_chances) = (&self.settings.kinds, word_chances.as_deref());
                Ok(Search { settings, kinds, word_chances, pool }.best())
            }
        };
        decodings.iter().map(write).collect()
    }

    /// Of a whole sentence that may be given out.
    fn words(&self, tokens: &[usize]) -> Option<Vec<String>> {
        let is_knowable = |&token: &usize| self.settings.kinds[token] != WordKind::Unknowable;
        let tokens = tokens.strip_suffix(&[Vocabulary::FULL_STOP])?;
        tokens.iter().all(is_knowable).then(|| self.settings.vocabulary.decode(tokens).pop())?
    }

    fn pool(&self, drawn: &[DrawnText], language: &Language) -> Pool {
        let kinds = &self.settings.kinds;
        let is_scored = |token: usize| kinds[token] != WordKind::Comma;
        let mut draws: BTreeMap<&[usize], usize> = BTreeMap::new();
        drawn
            .iter()
            .flat_map(|text| sentences(&text.tokens))
            .for_each(|tokens| *draws.entry(tokens).or_default() += 1);
        let candidate = |(tokens, draws): (_, usize)| {
            let words = self.words(tokens).filter(|words| !stutters(words))?;
            let claims = LazyCell::new(|| language.claims(&words));
            let is_sound = match &self.settings.known_sentences {
                // Real reports have stray headings too, such as "Thoracic spine."
                Some(known) => {
                    known.contains(tokens)
                        && (words.len() > MAX_HEADING_WORDS || !claims.is_empty())
                }
                // A garbled sentence seldom comes twice, and never fits the grammar of drafts.
                None => draws > 1 || language.is_writable(&words),
            };
            let claims = is_sound.then(|| claims.clone())?;
            let scored = tokens.iter().copied().filter(|&token| is_scored(token)).collect();
            Some((tokens, Candidate { claims, words, tokens: scored }))
        };
        let (sorted, candidates): (Vec<&[usize]>, Vec<_>) =
            draws.into_iter().filter_map(candidate).unzip();
        let report = |text: &DrawnText| {
            sentences(&text.tokens)
                .filter_map(|tokens| sorted.binary_search(&tokens).ok())
                .collect()
        };
        let reports: Vec<Vec<usize>> = drawn.iter().map(report).collect();
        Pool::new(Expectation::new(drawn, kinds.len(), is_scored), candidates, reports)
    }
}

fn sentences(text: &[usize]) -> impl Iterator<Item = &[usize]> {
    text.split_inclusive(|&token| token == Vocabulary::FULL_STOP)
}

/// As in "scarring or scarring".
fn stutters(words: &[String]) -> bool {
    let mut seen = HashSet::new();
    words.iter().any(|word| word.len() >= MIN_STUTTER_LETTERS && !seen.insert(word))
}

struct Steps<'a> {
    timer: &'a Timer,
    memories: &'a Outputs<'a>,
    /// Each row's keys and values so far.
    caches: Vec<Vec<f32>>,
    position: usize,
}

impl Decoder for Steps<'_> {
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
        let TimerSettings { cache_width, ref kinds, .. } = self.timer.settings;
        let rows = tokens.len();
        let past: Vec<&[f32]> = parents.iter().map(|&parent| &self.caches[parent][..]).collect();
        let tokens: Vec<i64> = tokens.iter().map(|&token| token as i64).collect();
        let cache = Tensor::from_shape(&[rows, self.position, cache_width], &past.concat())?;
        let inputs = [
            ("tokens", Tensor::from_shape(&[rows, 1], &tokens)?.into()),
            ("position", Tensor::from_shape(&[1], &[self.position as i64])?.into()),
            ("cache", cache.into()),
        ];
        let outputs = self.timer.decoder.run(inputs.into_iter().chain(self.memories.named()))?;
        let output = |name: &str, width: usize| {
            let values = outputs.floats(name)?;
            ensure!(
                width > 0 && values.len() == rows * width,
                "TIMER's decoder does not fit its settings"
            );
            Ok(values)
        };
        let (logits, entries) = (output("logits", kinds.len())?, output("entry", cache_width)?);
        let extended = past.into_iter().zip(entries.chunks(cache_width));
        self.caches = extended.map(|(past, entry)| [past, entry].concat()).collect();
        self.position += 1;
        Ok(logits.chunks(kinds.len()).map(<[f32]>::to_vec).collect())
    }
}
