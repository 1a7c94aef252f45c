//! Training the reconstructor, on whole reports with their corpus's labels and on the writer's text.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use plainfilm_models::findings::{FindingId, Scheme, State};
use plainfilm_models::text::{Language, prose, sentences};
use serde_json::{Map, Value, json};
use tch::{Device, Kind, Reduction, Tensor};

use super::fit::{Task, batched_by_length, fit};
use super::writer::text::{Example, TextDataset};
use crate::compute::Transfer;
use crate::corpus::{Reader, Split, Study};
use crate::layers::{Torch, Weights};
use crate::metrics::clinical::Tally;
use crate::networks::bert::Bert;
use crate::networks::facts::{self, Fact, FactSet};
use crate::networks::reconstructor::{Reconstructor, ReconstructorConfig};
use crate::recipe::ReconstructorRecipe;
use crate::run::Stage;

/// The name is part of the run folder's format.
const CONFIG_FILE: &str = "blueprint";
/// Cui et al.'s beta.
const BALANCE: f64 = 0.999;
/// Nearly every label is wrong for nearly every report, so the head starts by saying so.
const START_LOGIT: f64 = -5.0;
const HELD_OUT_COMPOSED: usize = 300;

struct Labelled {
    text: String,
    labels: FactSet,
    /// For a whole report, the findings whose being present or not the corpus settles. Corpora
    /// disagree on what counts as a denial, so nothing else is learnt from one.
    settled: Option<Vec<FindingId>>,
}

struct Training<'a> {
    stage: &'a Stage,
    recipe: &'a ReconstructorRecipe,
    corpus_text: &'a TextDataset<'a>,
    network: &'a Reconstructor,
    /// Shared with each epoch, since a large corpus has millions.
    real: Vec<Rc<Labelled>>,
    /// `[labels]`
    label_weights: Tensor,
}

pub fn train(
    stage: &Stage,
    recipe: &ReconstructorRecipe,
    corpus_text: &TextDataset,
    device: Device,
) -> Result<Weights> {
    let (bert, vocabulary, weights) = Bert::pretrained(&recipe.pretrained, device)?;
    let config = ReconstructorConfig { bert, vocabulary };
    stage.save_json(CONFIG_FILE, &config)?;
    let network = &Reconstructor::new(&config, corpus_text.scheme, weights)?;
    let (weights, floats) = (&network.weights, (Kind::Float, device));
    let start = Tensor::full([network.labels.len() as i64], START_LOGIT, floats);
    weights.insert(&format!("{}.bias", Reconstructor::HEAD), &start);
    stage.seed_torch("start", 0);
    weights.complete(Reconstructor::HEAD, || {
        drop(network.logits(&Torch::inference(weights), &[""]))
    })?;
    weights.train_where(|_| true);

    let whole = corpus_text.studies(Split::Train).filter_map(Labelled::whole_report);
    let real = whole
        .chain(corpus_text.real.iter().map(|it| Labelled::of(corpus_text.language, it)))
        .map(Rc::new)
        .collect();
    let mut training = Training { stage, recipe, corpus_text, network, real, label_weights: start };
    training.label_weights = class_balance(&network.labels, &training.examples(0)).to(device);
    fit(stage, recipe.schedule, weights, &training)
}

/// That of a finished stage.
pub fn load(stage: &Stage, scheme: &Scheme, device: Device) -> Result<Reconstructor> {
    let weights = stage.weights(device)?;
    Reconstructor::new(&stage.load_json(CONFIG_FILE)?, scheme, weights)
}

/// The inverse of each label's effective number of examples (Cui et al. 2019), with a mean of 1.
fn class_balance(labels: &[Fact], examples: &[Rc<Labelled>]) -> Tensor {
    let mut counts: BTreeMap<&Fact, i32> = BTreeMap::new();
    for label in examples.iter().flat_map(|example| &example.labels) {
        *counts.entry(label).or_default() += 1;
    }
    let weight = |label| (1.0 - BALANCE) / (1.0 - BALANCE.powi(*counts.get(label).unwrap_or(&1)));
    let weights = Tensor::from_slice(&labels.iter().map(weight).collect::<Vec<_>>());
    (&weights / weights.mean(Kind::Double)).to_kind(Kind::Float)
}

impl Labelled {
    fn of(language: &Language, example: &Example) -> Self {
        Self {
            text: language.prose(&example.sentences),
            labels: facts::of(&example.topic.findings()),
            settled: None,
        }
    }

    fn whole_report(study: &Study) -> Option<Self> {
        let findings = study.labels.findings();
        // Only IU has a second opinion on its labels.
        let is_settled = |id: &FindingId| match study.source.reader {
            Reader::Iu => study.labels[*id].is_undisputed(),
            _ => study.labels[*id].reference.truth().is_some(),
        };
        Some(Self {
            text: prose(&sentences(study.report.as_ref()?)),
            labels: facts::of(&findings),
            settled: Some(study.labels.iter().map(|(id, _)| id).filter(is_settled).collect()),
        })
    }

    fn knows(&self, fact: &Fact) -> bool {
        let is_settled = |settled: &Vec<FindingId>| matches!(fact, Fact::State(id, State::Present) if settled.contains(id));
        self.settled.as_ref().is_none_or(is_settled)
    }
}

impl Task for Training<'_> {
    type Example = Rc<Labelled>;

    fn examples(&self, epoch: usize) -> Vec<Rc<Labelled>> {
        let mut rng = self.stage.rng("order", epoch);
        let composed = self.corpus_text.composed(self.recipe.composed_reports, &mut rng);
        let examples =
            self.real.iter().cloned().chain(
                composed.iter().map(|it| Rc::new(Labelled::of(self.corpus_text.language, it))),
            );
        let batch_size = self.recipe.schedule.batch_size;
        batched_by_length(examples.collect(), batch_size, |example| example.text.len(), &mut rng)
    }

    fn loss(&self, weights: &Weights, batch: &[Rc<Labelled>], _progress: f64) -> Tensor {
        let texts: Vec<&str> = batch.iter().map(|example| example.text.as_str()).collect();
        let logits = self.network.logits(&Torch::training(weights), &texts);
        let table = |holds: fn(&Labelled, &Fact) -> bool| {
            let row = |example| self.network.labels.iter().map(move |label| holds(example, label));
            let cells: Vec<bool> = batch.iter().map(Rc::as_ref).flat_map(row).collect();
            Tensor::from_slice(&cells).send(weights.device()).to_kind(Kind::Float).view_as(&logits)
        };
        let targets = table(|example, label| example.labels.contains(label));
        let weight = table(Labelled::knows) * &self.label_weights;
        logits.binary_cross_entropy_with_logits(&targets, Some(&weight), None, Reduction::Sum)
            / batch.len() as f64
    }

    fn validate(&self, weights: &Weights) -> Result<Map<String, Value>> {
        let composed =
            self.corpus_text.composed(HELD_OUT_COMPOSED, &mut self.stage.rng("held out", 0));
        let whole =
            self.corpus_text.studies(Split::Val).filter_map(Labelled::whole_report).collect();
        let of = |examples: &[Example]| {
            examples
                .iter()
                .map(|it| Labelled::of(self.corpus_text.language, it))
                .collect::<Vec<_>>()
        };
        let sets = [
            ("whole reports", whole),
            ("real sentences", of(&self.corpus_text.held_out)),
            ("composed sentences", of(&composed)),
        ];
        let f1 = |(name, examples): (&str, Vec<Labelled>)| {
            let texts: Vec<String> = examples.iter().map(|example| example.text.clone()).collect();
            let mut tally = Tally::default();
            for (example, found) in examples.iter().zip(self.network.read_with(weights, &texts)) {
                for label in example.labels.union(&found).filter(|label| example.knows(label)) {
                    tally.add(example.labels.contains(label), found.contains(label));
                }
            }
            (format!("F1 on {name}"), json!(tally.f1()))
        };
        Ok(sets.into_iter().map(f1).collect())
    }
}
