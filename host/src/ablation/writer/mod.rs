//! `ablate-writer`: TS-MRGen's comparison of baselines and training strategies, on IU.

mod baselines;
mod plot;
mod reports;
mod scoring;
mod table;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tch::Device;

use self::scoring::{Judge, Scores};
use super::{CONTROL, MAX_SEEDS};
use crate::atomic;
use crate::corpus::{self, LabelRules, Reader, Split};
use crate::layers::{Torch, Weights};
use crate::recipe::{self, AdapterRecipe, ReconstructorRecipe, ReinforcementRecipe, WriterRecipe};
use crate::run::{self, Stage};
use crate::train::reconstructor;
use crate::train::writer::{self, reinforcement};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    seeds: u64,
    /// Beside cross-entropy. Without it, all that the recipe has sections for.
    arms: Option<Vec<Arm>>,
    writer: WriterRecipe,
    reconstructor: ReconstructorRecipe,
    reinforcement: ReinforcementRecipe,
    writer_adapter: Option<AdapterRecipe>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Arm {
    CrossEntropy,
    Adapter,
    RlRouge,
    RlCrs,
    RlBoth,
    RlDa,
}

#[derive(Serialize)]
struct System {
    name: &'static str,
    /// A baseline has one.
    seeds: Vec<Scores>,
}

impl Arm {
    fn name(self) -> &'static str {
        [CONTROL, "adapter", "rl-rouge", "rl-crs", "rl-both", "rl-da"][self as usize]
    }

    fn reinforcement(self, whole: ReinforcementRecipe) -> ReinforcementRecipe {
        let both = ReinforcementRecipe { augmented_weight: 0.0, ..whole };
        match self {
            Self::CrossEntropy | Self::Adapter => ReinforcementRecipe { rl_weight: 0.0, ..both },
            Self::RlRouge => ReinforcementRecipe { rouge_weight: 1.0, ..both },
            Self::RlCrs => ReinforcementRecipe { rouge_weight: 0.0, ..both },
            Self::RlBoth => both,
            Self::RlDa => whole,
        }
    }
}

impl Recipe {
    fn read(path: &Path) -> Result<Self> {
        let mut recipe: Self = recipe::from_toml(&fs::read_to_string(path)?)?;
        recipe.writer.whole_reports = true;
        ensure!((1..=MAX_SEEDS).contains(&recipe.seeds), "seeds must be from 1 to {MAX_SEEDS}");
        recipe.writer.check().context("[writer]")?;
        recipe.reconstructor.check().context("[reconstructor]")?;
        recipe.reinforcement.check().context("[reinforcement]")?;
        match recipe.writer_adapter {
            Some(adapter) => adapter.check().context("[writer_adapter]")?,
            None => ensure!(
                !recipe.arms().contains(&Arm::Adapter),
                "the arm adapter needs a [writer_adapter]"
            ),
        }
        Ok(recipe)
    }

    fn arms(&self) -> BTreeSet<Arm> {
        let all = [Arm::RlRouge, Arm::RlCrs, Arm::RlBoth, Arm::RlDa].into_iter();
        let all = all.chain(self.writer_adapter.map(|_| Arm::Adapter)).collect();
        self.arms.clone().unwrap_or(all).into_iter().chain([Arm::CrossEntropy]).collect()
    }
}

/// Trains what `out` does not hold yet, writes `SPLIT.json`, `.md` and `.svg` there, and gives the Markdown.
pub fn ablate(
    recipe_file: &Path,
    data: &Path,
    split: Split,
    out: &Path,
    device: Device,
) -> Result<String> {
    let recipe = Recipe::read(recipe_file).with_context(|| recipe_file.display().to_string())?;
    let scheme = Scheme::standard();
    let language = Language::parse(STANDARD_LANGUAGE, &scheme)?;
    let studies = corpus::read(data, &[Reader::Iu.into()], &LabelRules::new(&scheme, &language))?;
    let text = reports::for_writer(&studies, &language);
    let references = reports::whole(&studies, split, &language);
    ensure!(!references.is_empty(), "{} has no reports in that split", data.display());
    let topics = Vec::from_iter(references.iter().map(|example| &example.topic));

    let _lock = run::lock(out)?;
    let labels = run::fingerprint::of_labels(&studies);
    let complete = |stage: &Stage, recipe: Value, train: &dyn Fn() -> Result<Weights>| {
        let language = run::fingerprint::of_bytes(STANDARD_LANGUAGE.as_bytes());
        super::complete(
            stage,
            &json!({"labels": labels, "language": language, "recipe": recipe}),
            train,
        )
    };
    let stage = Stage::new("reconstructor", out, 1);
    complete(&stage, json!(recipe.reconstructor), &|| {
        let sentences = reports::for_reconstructor(&studies, &language);
        reconstructor::train(&stage, &recipe.reconstructor, &sentences, device)
    })?;
    let reader = reconstructor::load(&stage, &scheme, device)?;
    let judge = Judge::new(&language, &reader, &text.real, &references);

    // Every arm goes on from its seed's writer for the same steps, on the same batches.
    let scores = |arm: Arm, seed: u64| {
        eprintln!("{}: seed {seed}", arm.name());
        let folder = out.join(format!("seed-{seed}"));
        let start = Stage::new("writer", &folder, seed);
        complete(&start, json!(recipe.writer), &|| {
            writer::train(&start, &recipe.writer, &text, device)
        })?;
        let stage = Stage::new("reinforcement", &folder.join(arm.name()), seed);
        let own = arm.reinforcement(recipe.reinforcement);
        let adapter = recipe.writer_adapter.filter(|_| arm == Arm::Adapter);
        complete(&stage, json!([own, adapter, recipe.writer, recipe.reconstructor]), &|| {
            let from = (&start, &recipe.writer);
            match adapter {
                Some(adapter) => {
                    writer::adapt(&stage, adapter, from, &start.weights(device)?, &text)
                }
                None => reinforcement::train(&stage, &own, from, &text, &reader, device),
            }
        })?;
        let (model, weights) =
            (writer::model_of(&start, &recipe.writer, &language)?, stage.weights(device)?);
        let texts = model.search(&Torch::inference(&weights), &topics, recipe.writer.beam_width)?;
        stage.save_json(&format!("reports-{}", split.name()), &texts)?;
        anyhow::Ok(judge.score(&texts))
    };
    let mut arms = Vec::from_iter(
        recipe.arms().iter().map(|arm| System { name: arm.name(), seeds: Vec::new() }),
    );
    for seed in 1..=recipe.seeds {
        for (system, arm) in arms.iter_mut().zip(recipe.arms()) {
            system.seeds.push(scores(arm, seed)?);
        }
    }
    let baselines = [
        ("nearest neighbour", baselines::nearest(&text.real, &topics)),
        ("templates", baselines::templates(&language, &topics)),
    ]
    .map(|(name, texts)| System { name, seeds: vec![judge.score(&texts)] });

    let markdown = table::markdown(&baselines, &arms);
    let file = |extension: &str| out.join(split.name()).with_extension(extension);
    let systems = Vec::from_iter(baselines.iter().chain(&arms));
    let figures =
        json!({"figures": scoring::FIGURES, "frequencies": judge.frequencies, "systems": systems});
    atomic::write(&file("json"), &serde_json::to_vec_pretty(&figures)?)?;
    atomic::write(&file("svg"), plot::f1_by_frequency(&arms, &judge.frequencies)?.as_bytes())?;
    atomic::write(&file("md"), markdown.as_bytes())?;
    Ok(markdown)
}
