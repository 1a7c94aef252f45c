//! Beam search over a generator that is still in libtorch, for many studies at once.

use anyhow::Result;
use plainfilm_models::decoding::{BeamSearch, Decoder, Vocabulary};
use tch::{Device, Kind, Tensor};

use super::inputs::GeneratorInputs;
use crate::layers::Torch;
use crate::networks::generator::{Generator, Memory};
use crate::train::prediction::ids;

const STUDIES_AT_ONCE: usize = 24;

struct Steps<'a> {
    network: Generator,
    l: &'a Torch<'a>,
    /// With a row for each beam, like the next two.
    memory: Memory<Tensor>,
    cache: Tensor,
    studies: Vec<usize>,
    min_tokens: usize,
}

/// The likeliest text for each of the first `count` studies. It is empty if none ended in time.
pub fn likeliest(
    network: Generator,
    l: &Torch,
    (inputs, count): (&GeneratorInputs, usize),
    width: usize,
    min_tokens: usize,
) -> Result<Vec<Vec<usize>>> {
    let (_no_grad, mut texts) = (tch::no_grad_guard(), Vec::new());
    let (start, end) = (Vocabulary::START, Vocabulary::END);
    let max_tokens = network.shape.max_tokens as usize;
    let search = BeamSearch { width, max_tokens, start, end, per_token: false };
    for part in Vec::from_iter(0..count).chunks(STUDIES_AT_ONCE) {
        let memory = network.encode(l, &inputs.features(l, part.iter().map(|&it| (it, true))));
        let empty = [part.len() as i64, 0, network.cache_width()];
        let cache = Tensor::zeros(empty, (Kind::Float, l.weights.device()));
        let mut steps = Steps { network, l, memory, cache, studies: part.to_vec(), min_tokens };
        let found = search.run_each(part.len(), &mut steps)?.into_iter();
        texts.extend(found.map(|ended| ended.into_iter().next().unwrap_or_default()));
    }
    inputs.check().map(|()| texts)
}

impl Decoder for Steps<'_> {
    fn min_tokens(&self) -> usize {
        self.min_tokens
    }

    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
        let device = self.cache.device();
        let rows = ids(parents, device);
        let studies = Vec::from_iter(parents.iter().map(|&parent| self.studies[parent]));
        if studies != self.studies {
            let of_rows = |all: &Tensor| all.index_select(0, &rows);
            let Memory { image, findings } = &self.memory;
            self.memory =
                Memory { image: of_rows(image), findings: findings.as_ref().map(of_rows) };
            self.studies = studies;
        }
        let (cache, tokens) = (self.cache.index_select(0, &rows), ids(tokens, device).unsqueeze(1));
        let position = ids(&[cache.size()[1] as usize], device);
        let (logits, entry) =
            self.network.decode(self.l, &tokens, &position, Some(&cache), &self.memory);
        self.cache = Tensor::cat(&[cache, entry], 1);
        Ok(Vec::try_from(logits.squeeze_dim(1).to(Device::Cpu))?)
    }
}
