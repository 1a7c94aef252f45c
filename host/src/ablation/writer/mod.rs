//! `ablate-writer`: TS-MRGen's comparison of baselines and training strategies, on IU.

mod baselines;
mod plot;
mod table;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::decoding::Writer;
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tch::Device;

use super::{CONTROL, MAX_SEEDS};
use crate::corpus::{self, LabelRules, Reader, Split};
use crate::eval::writing::{self, Text, WritingFigures};
use crate::layers::{Precision, Weights};
use crate::recipe::{self, AdapterRecipe, ReconstructorRecipe, ReinforcementRecipe, WriterRecipe};
use crate::run::{self, Stage};
use crate::train::writer::reinforcement;
use crate::train::writer::text::TextDataset;
use crate::train::{self, reconstructor};
use crate::{atomic, export};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    seeds: u64,
    writer: WriterRecipe,
    reconstructor: ReconstructorRecipe,
    reinforcement: ReinforcementRecipe,
    writer_adapter: Option<AdapterRecipe>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Arm {
    Reinforced(ReinforcementRecipe),
    Adapted(AdapterRecipe),
}

#[derive(Serialize)]
struct System {
    name: &'static str,
    /// A baseline has one.
    seeds: Vec<WritingFigures>,
}

impl Recipe {
    fn read(path: &Path) -> Result<Self> {
        let recipe: Self = recipe::from_toml(&fs::read_to_string(path)?)?;
        ensure!((1..=MAX_SEEDS).contains(&recipe.seeds), "seeds must be from 1 to {MAX_SEEDS}");
        recipe::check_text_recipes(
            &recipe.writer,
            Some(&recipe.reconstructor),
            Some(&recipe.reinforcement),
        )?;
        if let Some(adapter) = recipe.writer_adapter {
            adapter.check().context("[writer_adapter]")?;
        }
        Ok(recipe)
    }

    /// Each goes on from the same writer.
    fn arms(&self) -> impl Iterator<Item = (&'static str, Arm)> {
        let both = ReinforcementRecipe { augmented_weight: 0.0, ..self.reinforcement };
        let reinforced = [
            (CONTROL, ReinforcementRecipe { rl_weight: 0.0, ..both }),
            ("rl-rouge", ReinforcementRecipe { rouge_weight: 1.0, ..both }),
            ("rl-crs", ReinforcementRecipe { rouge_weight: 0.0, ..both }),
            ("rl-both", both),
            ("rl-da", self.reinforcement),
        ];
        let adapted = self.writer_adapter.map(|recipe| ("adapter", Arm::Adapted(recipe)));
        reinforced.map(|(name, recipe)| (name, Arm::Reinforced(recipe))).into_iter().chain(adapted)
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
    let corpus_text = TextDataset::new(&studies, &scheme, &language);
    let assignments = writing::assignments(&studies, split, &language);
    ensure!(!assignments.is_empty(), "{} has no reports in that split", data.display());

    let _lock = run::lock(out)?;
    let given =
        json!({ "data": run::fingerprint::of_labels(&studies), "language": STANDARD_LANGUAGE});
    let trained = |stage: &Stage, settings: Value, train: &dyn Fn() -> Result<Weights>| {
        super::trained(stage, &json!([given, settings]), train)
    };
    let stage = Stage::new("reconstructor", out, 1);
    trained(&stage, json!(recipe.reconstructor), &|| {
        reconstructor::train(&stage, &recipe.reconstructor, &corpus_text, device)
    })?;
    let judge = reconstructor::load(&stage, &scheme, device)?;
    let scored = |texts: Vec<Text>| writing::figures(&assignments, &texts, &language, Some(&judge));

    let mut systems = vec![
        System {
            name: "nearest neighbour",
            seeds: vec![scored(baselines::nearest(&corpus_text, &assignments)?)],
        },
        System {
            name: "templates",
            seeds: vec![scored(baselines::templates(&language, &assignments)?)],
        },
    ];
    for (name, arm) in recipe.arms() {
        let of_seed = |seed: u64| {
            eprintln!("{name}: seed {seed}");
            let folder = out.join(format!("seed-{seed}"));
            let start = Stage::new("writer", &folder, seed);
            trained(&start, json!(recipe.writer), &|| {
                train::writer::train(&start, &recipe.writer, &corpus_text, device)
            })?;
            let stage = Stage::new(name, &folder, seed);
            let weights =
                trained(&stage, json!([arm, recipe.writer, recipe.reconstructor]), &|| {
                    let writer = (&start, &recipe.writer);
                    match arm {
                        Arm::Reinforced(arm) => {
                            reinforcement::train(&stage, &arm, writer, &corpus_text, &judge, device)
                        }
                        Arm::Adapted(arm) => train::writer::adapt(
                            &stage,
                            arm,
                            writer,
                            &start.weights(device)?,
                            &corpus_text,
                        ),
                    }
                })?;
            let model = train::writer::model_of(&start, &recipe.writer, &language)?;
            let (settings, [encoder, decoder]) =
                export::writer::graphs(&model, &weights, recipe.writer.beam_width, Precision::F32)?;
            let writer = Writer::new([&encoder.1, &decoder.1], settings, language.clone())?;
            Ok(scored(writing::unchecked(&writer, &assignments)?))
        };
        systems
            .push(System { name, seeds: (1..=recipe.seeds).map(of_seed).collect::<Result<_>>()? });
    }

    let markdown = table::markdown(&systems, &assignments);
    let file = |extension: &str| out.join(split.name()).with_extension(extension);
    atomic::write(&file("json"), &serde_json::to_vec_pretty(&systems)?)?;
    atomic::write(
        &file("svg"),
        plot::f1_by_frequency(&systems, &corpus_text.real, &scheme)?.as_bytes(),
    )?;
    atomic::write(&file("md"), markdown.as_bytes())?;
    Ok(markdown)
}
