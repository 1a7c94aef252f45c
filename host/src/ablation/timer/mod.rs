//! `ablate-timer`: the paper's Table 4 and Figure 3, on IU.

mod plot;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plainfilm_models::decoding::{Consensus, Decoding, Timer};
use plainfilm_models::text::{Language, prose};
use rayon::prelude::{IntoParallelIterator, IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;
use serde_json::{Value, json};
use tch::{Device, Tensor};

use super::{CONTROL, MAX_SEEDS, trained};
use crate::compute::DeviceChoice;
use crate::corpus::{self, Split};
use crate::eval::reports::{Benchmark, System};
use crate::layers::{Precision, Torch, Weights};
use crate::metrics::statistics::mean;
use crate::recipe::AdapterRecipe;
use crate::run::{self, Run, Stage, StageName};
use crate::train::generator::GeneratorTrainer;
use crate::train::generator::inputs::GeneratorInputs;

use crate::{atomic, export};

/// The paper's, on IU, like the next.
const FIXED_TOKENS: usize = 100;
const BEAM_WIDTH: usize = 3;
/// The arm with the recipe's own policy.
const FULL: &str = "full";
/// Places among an arm's decodings.
const BEAM: usize = 0;
const OWN: usize = 1;

#[derive(clap::Args)]
pub struct Request {
    /// A run whose generator is trained, and whose recipe has an [adapter]
    run: PathBuf,
    #[arg(long)]
    split: Split,
    /// The folder for the weights, the tables and the plots
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS))]
    seeds: u64,
    /// The seeds count up from this one, so that several machines can share them out
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS))]
    first_seed: u64,
    /// Further sizes of the fixed set
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "25,50,200")]
    sizes: Vec<usize>,
    /// Further values of rare_word_weight to decode with, if the recipe decodes by consensus
    #[arg(long, value_name = "W", value_delimiter = ',', default_value = "0,0.15,0.25,0.5,1,4")]
    rare_word_weights: Vec<f32>,
    /// Where the run's data is now, if it has moved
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// auto, cpu or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
}

#[derive(Serialize)]
struct Arm {
    name: String,
    /// `None` where the policy chooses.
    fixed_tokens: Option<usize>,
    /// The paper's, the recipe's, and any further ones.
    decodings: Vec<Decoding>,
    /// A system for each decoding.
    seeds: Vec<Vec<System>>,
}

struct Ablation<'a> {
    request: &'a Request,
    run: &'a Run,
    trainer: GeneratorTrainer<'a>,
    inputs: GeneratorInputs<'a>,
    benchmark: Benchmark<'a>,
    language: &'a Language,
    /// Those of the run's generator.
    settings: Value,
    device: Device,
}

/// Trains what `out` does not hold yet, writes `SPLIT.json`, `.md` and `.svg` there, and gives the Markdown.
pub fn ablate(request: &Request, device: Device) -> Result<String> {
    let mut run = Run::open(&request.run)?;
    run.data = request.data.clone().unwrap_or(run.data.clone());
    let sections = run.recipe.generator.as_ref().zip(run.recipe.adapter);
    let (generator, adapter) = sections.context("the run's recipe has no [adapter]")?;
    let decodings = decodings(generator.decoding, &request.rare_word_weights)?;
    let (studies, language) = (run.studies()?, run.parsed_language()?);
    let mut stages = run.checked_stages(&studies)?.into_iter();
    let (_, stage, settings) =
        stages.find(|stage| stage.0 == StageName::Generator).expect("the recipe has one");
    stage.check_finished()?;
    let studies = corpus::unreserved(&studies);

    let _lock = run::lock(&request.out)?;
    let cache = Stage::new("features", &request.out, 0);
    cache.check_settings(&settings)?;
    cache.begin(&settings)?;
    let inputs = GeneratorInputs::new(&run, studies, request.split, &cache, device)?;
    ensure!(!inputs.studies.is_empty(), "{} has no reports in that split", run.data.display());
    let is_shown = |study: &_| inputs.studies.iter().any(|shown| std::ptr::eq(*shown, study));
    let ablation = Ablation {
        request,
        run: &run,
        trainer: GeneratorTrainer::new(&run, studies, device)?,
        benchmark: Benchmark::new(studies, is_shown, &language),
        inputs,
        language: &language,
        settings,
        device,
    };

    // Only the two arms that are compared most closely are worth every decoding.
    let (paper, usual) = (adapter.as_printed(), &decodings[..=OWN]);
    let fixed = |count| AdapterRecipe { fixed_tokens: Some(count), ..paper };
    let mut plans = vec![(CONTROL.to_owned(), fixed(0), &decodings[..])];
    let sizes = request.sizes.iter().copied().chain([FIXED_TOKENS]).filter(|&size| size > 0);
    plans.extend(
        BTreeSet::from_iter(sizes).into_iter().map(|n| (format!("fixed-{n}"), fixed(n), usual)),
    );
    if paper.reward != adapter.reward {
        plans.push(("paper".to_owned(), paper, usual));
    }
    plans.push((FULL.to_owned(), AdapterRecipe { fixed_tokens: None, ..adapter }, &decodings));
    let arms =
        plans.into_iter().map(|(name, recipe, decodings)| ablation.arm(name, recipe, decodings));
    let arms = arms.collect::<Result<Vec<_>>>()?;

    let markdown = table::markdown(&arms);
    let write = |ending: &str, bytes: &[u8]| {
        atomic::write(&request.out.join([request.split.name(), ending].concat()), bytes)
    };
    write(".json", &serde_json::to_vec_pretty(&arms)?)?;
    write(".svg", plot::trade_off(&arms, OWN)?.as_bytes())?;
    write("-beam.svg", plot::trade_off(&arms, BEAM)?.as_bytes())?;
    write(".md", markdown.as_bytes())?;
    Ok(markdown)
}

fn decodings(own: Decoding, rare_word_weights: &[f32]) -> Result<Vec<Decoding>> {
    let mut all = vec![Decoding::BeamWidth(BEAM_WIDTH), own];
    if let Decoding::Consensus(settings) = own {
        let further = rare_word_weights.iter().filter(|&&it| it != settings.rare_word_weight);
        let with = |&rare_word_weight: &f32| Consensus { rare_word_weight, ..settings };
        all.extend(further.map(with).map(Decoding::Consensus));
    }
    all.iter().try_for_each(|decoding| decoding.check())?;
    Ok(all)
}

impl Arm {
    /// The mean over seeds.
    fn value(&self, decoding: usize, figure: &str) -> f64 {
        let values = self.seeds.iter().map(|seed| seed[decoding].figures[figure].value);
        mean(values).expect("there is a seed")
    }

    /// Its `rare_word_weight`s in rising order, each with its place among the decodings.
    fn rare_word_weights(&self) -> Vec<(f32, usize)> {
        let weight = |(at, decoding): (usize, &Decoding)| match decoding {
            Decoding::Consensus(settings) => Some((settings.rare_word_weight, at)),
            Decoding::BeamWidth(_) => None,
        };
        let mut weights = Vec::from_iter(self.decodings.iter().enumerate().filter_map(weight));
        weights.sort_by(|a, b| a.0.total_cmp(&b.0));
        weights
    }

    fn has_further_decodings(&self) -> bool {
        self.decodings.len() > OWN + 1
    }
}

impl Ablation<'_> {
    /// Every arm goes on from its seed's generator for the same steps, on the same batches.
    fn arm(&self, name: String, recipe: AdapterRecipe, decodings: &[Decoding]) -> Result<Arm> {
        let Request { out, first_seed, seeds, .. } = self.request;
        let of_seed = |seed: u64| {
            eprintln!("{name}: seed {seed}");
            let folder = out.join(format!("seed-{seed}"));
            let start = self.run.stage_in(StageName::Generator, &folder, seed);
            trained(&start, &self.settings, &|| self.trainer.train(&start))?;
            let stage = self.run.stage_in(StageName::Adapter, &folder.join(&name), seed);
            let settings = json!([self.settings, recipe]);
            let weights =
                trained(&stage, &settings, &|| self.trainer.adapt(&stage, recipe, &start))?;
            let reports = self.reports(&stage, &weights, decodings)?;
            let benchmark = &self.benchmark;
            Ok(reports.into_par_iter().map(|reports| benchmark.score(&name, reports)).collect())
        };
        let seeds = (*first_seed..first_seed + seeds).map(of_seed).collect::<Result<_>>()?;
        Ok(Arm { name, fixed_tokens: recipe.fixed_tokens, decodings: decodings.to_vec(), seeds })
    }

    /// For each decoding, by the device's code. They are kept, since writing takes as long as training.
    fn reports(
        &self,
        stage: &Stage,
        weights: &Weights,
        decodings: &[Decoding],
    ) -> Result<Vec<Vec<String>>> {
        let name = format!("reports-{}", self.request.split.name());
        if let Ok((kept, reports)) = stage.load_json::<(Vec<Decoding>, _)>(&name)
            && kept == decodings
        {
            return Ok(reports);
        }
        let on_device = stage.weights(self.device)?;
        let features = |study| {
            self.inputs.features(&Torch::inference(&on_device), [(study, true)]).to(Device::Cpu)
        };
        let studies: Vec<Tensor> = (0..self.inputs.studies.len()).map(features).collect();
        let (settings, [encoder, decoder]) = export::timer::graphs(
            &self.trainer.model,
            weights,
            decodings[OWN],
            &studies[..1],
            Precision::F32,
        )?;
        let timer = Timer::new([&encoder.1, &decoder.1], settings)?;
        let studies = studies.iter().map(|features| Vec::try_from(features.flatten(0, -1)));
        let studies: Vec<Vec<f32>> = studies.collect::<Result<_, _>>()?;
        let write = |features: &Vec<f32>| timer.write_from(features, decodings, self.language);
        let texts = studies.par_iter().map(write).collect::<Result<Vec<_>>>()?;
        let of_decoding = |at: usize| texts.iter().map(|study| prose(&study[at])).collect();
        let reports: Vec<Vec<String>> = (0..decodings.len()).map(of_decoding).collect();
        stage.save_json(&name, &(decodings, &reports))?;
        Ok(reports)
    }
}
