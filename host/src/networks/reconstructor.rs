//! TS-MRGen's reconstructor (Nishino et al. 2020, section 3.4): from a report back to its labels.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::slice;

use anyhow::Result;
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::prose;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use super::bert::Bert;
use super::word_pieces::WordPieces;
use crate::layers::{Layers, Torch, Weights};
use crate::networks::facts::{self, Fact, FactSet};

const BATCH: usize = 32;
const MAX_REMEMBERED: usize = 200_000;

/// What a reconstructor needs beside its weights.
#[derive(Serialize, Deserialize)]
pub struct ReconstructorConfig {
    pub bert: Bert,
    pub vocabulary: String,
}

pub struct Reconstructor {
    bert: Bert,
    pieces: WordPieces,
    pub labels: Vec<Fact>,
    pub weights: Weights,
    /// A writer repeats most of its sentences.
    remembered: RefCell<HashMap<String, FactSet>>,
}

impl Reconstructor {
    pub const HEAD: &str = "head";

    pub fn new(config: &ReconstructorConfig, scheme: &Scheme, weights: Weights) -> Result<Self> {
        let pieces = WordPieces::new(&config.vocabulary)?;
        Ok(Self {
            bert: config.bert,
            pieces,
            labels: facts::all(scheme),
            weights,
            remembered: RefCell::default(),
        })
    }

    /// The last layer's tokens, `[N, length, width]`, and which of them are no padding.
    pub fn tokens(&self, l: &Torch, texts: &[&str]) -> (Tensor, Tensor) {
        let limit = self.bert.max_position_embeddings as usize;
        let ids = texts.iter().map(|text| Tensor::from_slice(&self.pieces.encode(text, limit)));
        let ids = Tensor::pad_sequence(&ids.collect::<Vec<_>>(), true, -1.0, "right");
        let ids = ids.to(l.weights.device());
        let is_token = ids.ge(0);
        (self.bert.forward(l, &ids.clamp_min(0), &is_token), is_token)
    }

    /// `[N, labels]`. Each label takes its best token: a small BERT cannot gather a whole report
    /// in its first one.
    pub fn logits(&self, l: &Torch, texts: &[&str]) -> Tensor {
        let (tokens, is_token) = self.tokens(l, texts);
        let logits = l.linear(Self::HEAD, &tokens, self.bert.hidden_size, self.labels.len() as i64);
        logits.masked_fill(&is_token.logical_not().unsqueeze(-1), -1e4).max_dim(1, false).0
    }

    /// Each text's labels, once it is trained. It learns sentence by sentence, and so it reads.
    pub fn read(&self, texts: &[Vec<Vec<String>>]) -> Vec<FactSet> {
        let mut known = self.remembered.borrow_mut();
        if known.len() > MAX_REMEMBERED {
            known.clear();
        }
        let written = |words: &Vec<String>| prose(slice::from_ref(words));
        let new = texts.iter().flatten().map(written).filter(|it| !known.contains_key(it));
        let new = Vec::from_iter(new);
        let found = self.read_with(&self.weights, &new);
        known.extend(new.into_iter().zip(found));
        let labels = |words| known[&written(words)].iter().copied();
        texts.iter().map(|text| text.iter().flat_map(labels).collect()).collect()
    }

    /// The labels with a probability above 0.5.
    pub fn read_with(&self, weights: &Weights, texts: &[String]) -> Vec<FactSet> {
        let _no_grad = tch::no_grad_guard();
        let mut distinct: Vec<&str> = texts.iter().map(String::as_str).collect();
        distinct.sort_by_key(|&text| (text.len(), text));
        distinct.dedup();
        let mut found = BTreeMap::new();
        for batch in distinct.chunks(BATCH) {
            let chosen = self.logits(&Torch::inference(weights), batch).gt(0.0).to(Device::Cpu);
            let chosen = Vec::<Vec<bool>>::try_from(chosen).expect("there is a row for each text");
            for (&text, chosen) in batch.iter().zip(chosen) {
                let labels = self.labels.iter().zip(chosen).filter(|(_, chosen)| *chosen);
                found.insert(text, labels.map(|(&label, _)| label).collect::<FactSet>());
            }
        }
        texts.iter().map(|text| found[text.as_str()].clone()).collect()
    }
}
