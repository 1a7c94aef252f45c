//! `ablate-timer`: the paper's Table 4 and Figure 3, on IU.

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plainfilm_models::decoding::{Decoding, Timer};
use plainfilm_models::text::{Language, prose};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;
use serde_json::{Value, json};
use tch::{Device, Tensor};

use super::{CONTROL, MAX_SEEDS, trained};
use crate::compute::DeviceChoice;
use crate::corpus::{self, Split};
use crate::eval::reports::{Benchmark, System};
use crate::layers::{Precision, Torch, Weights};
use crate::recipe::AdapterRecipe;
use crate::run::{self, Run, Stage, StageName};
use crate::train::generator::GeneratorTrainer;
use crate::train::generator::inputs::GeneratorInputs;

use crate::{atomic, export};

/// The paper's, on IU, like the next.
const FIXED_TOKENS: usize = 100;
const BEAM_WIDTH: usize = 3;

#[derive(clap::Args)]
pub struct Request {
    /// A run whose generator is trained, and whose recipe has an [adapter]
    run: PathBuf,
    #[arg(long)]
    split: Split,
    /// The folder for the weights, the tables and the plot
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS))]
    seeds: u64,
    /// Further sizes of the fixed set, for the first seed
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "25,50,200,400")]
    sizes: Vec<usize>,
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
    /// Under the paper's decoding, and under the recipe's.
    seeds: Vec<[System; 2]>,
}

struct Ablation<'a> {
    request: &'a Request,
    run: &'a Run,
    trainer: GeneratorTrainer<'a>,
    inputs: GeneratorInputs<'a>,
    benchmark: Benchmark<'a>,
    language: &'a Language,
    adapter: AdapterRecipe,
    decodings: [Decoding; 2],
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
        benchmark: Benchmark::new(studies, is_shown, &run.scheme, &language)?,
        inputs,
        language: &language,
        adapter,
        decodings: [Decoding::BeamWidth(BEAM_WIDTH), generator.decoding],
        settings,
        device,
    };

    let main = [Some(0), Some(FIXED_TOKENS), None];
    let mut arms =
        main.map(|set| ablation.arm(set, request.seeds)).into_iter().collect::<Result<Vec<_>>>()?;
    for &size in &request.sizes {
        if arms.iter().all(|arm| arm.fixed_tokens != Some(size)) {
            arms.push(ablation.arm(Some(size), 1)?);
        }
    }
    let markdown = table::markdown(&arms[..main.len()], &arms);
    let file = |extension: &str| request.out.join(request.split.name()).with_extension(extension);
    atomic::write(&file("json"), &serde_json::to_vec_pretty(&arms)?)?;
    atomic::write(&file("svg"), table::sweep_plot(&arms)?.as_bytes())?;
    atomic::write(&file("md"), markdown.as_bytes())?;
    Ok(markdown)
}

impl Ablation<'_> {
    /// Every arm goes on from its seed's generator for the same steps, on the same batches.
    fn arm(&self, fixed_tokens: Option<usize>, seeds: u64) -> Result<Arm> {
        let name = match fixed_tokens {
            Some(0) => CONTROL.to_owned(),
            Some(count) => format!("fixed-{count}"),
            None => "full".to_owned(),
        };
        let recipe = AdapterRecipe { fixed_tokens, ..self.adapter };
        let of_seed = |seed: u64| {
            eprintln!("{name}: seed {seed}");
            let folder = self.request.out.join(format!("seed-{seed}"));
            let start = self.run.stage_in(StageName::Generator, &folder, seed);
            trained(&start, &self.settings, &|| self.trainer.train(&start))?;
            let stage = self.run.stage_in(StageName::Adapter, &folder.join(&name), seed);
            let settings = json!([self.settings, recipe]);
            let weights =
                trained(&stage, &settings, &|| self.trainer.adapt(&stage, recipe, &start))?;
            Ok(self.reports(&stage, &weights)?.map(|reports| self.benchmark.score(&name, reports)))
        };
        Ok(Arm { seeds: (1..=seeds).map(of_seed).collect::<Result<_>>()?, name, fixed_tokens })
    }

    /// By the device's code. They are kept, since writing takes as long as training.
    fn reports(&self, stage: &Stage, weights: &Weights) -> Result<[Vec<String>; 2]> {
        let name = format!("reports-{}", self.request.split.name());
        if let Ok((decodings, reports)) = stage.load_json::<([Decoding; 2], _)>(&name)
            && decodings == self.decodings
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
            self.decodings[1],
            &studies[..1],
            Precision::F32,
        )?;
        let timer = Timer::new([&encoder.1, &decoder.1], settings)?;
        let studies = studies.iter().map(|features| Vec::try_from(features.flatten(0, -1)));
        let studies: Vec<Vec<f32>> = studies.collect::<Result<_, _>>()?;
        let [paper, own] = self.decodings.map(|decoding| {
            let write = |features: &Vec<f32>| {
                Ok(prose(&timer.write_from(features, decoding, self.language)?))
            };
            studies.par_iter().map(write).collect::<Result<Vec<_>>>()
        });
        let reports = [paper?, own?];
        stage.save_json(&name, &(self.decodings, &reports))?;
        Ok(reports)
    }
}
