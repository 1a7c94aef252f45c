//! The TOML file that describes a run.

mod images;
mod text;
mod timer;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::images::{ClassifierRecipe, GateRecipe, RefinementRecipe, TeacherRecipe};
pub use self::text::{ReconstructorRecipe, ReinforcementRecipe, WriterRecipe, check_text_recipes};
pub use self::timer::{AdapterRecipe, GeneratorRecipe, Reward, Transformer};
use crate::corpus::Source;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub seed: u64,
    pub sources: Vec<Source>,
    /// For a trial run: at most this many studies of each source and split.
    pub max_studies: Option<usize>,
    /// Convolutions and matrix products run in bfloat16 while they learn.
    #[serde(default)]
    pub mixed_precision: bool,
    pub teacher: Option<TeacherRecipe>,
    pub classifier: ClassifierRecipe,
    pub refinement: Option<RefinementRecipe>,
    pub gate: GateRecipe,
    pub writer: WriterRecipe,
    pub reconstructor: Option<ReconstructorRecipe>,
    pub reinforcement: Option<ReinforcementRecipe>,
    pub writer_adapter: Option<AdapterRecipe>,
    pub generator: Option<GeneratorRecipe>,
    pub adapter: Option<AdapterRecipe>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub epochs: usize,
    pub batch_size: usize,
    /// The peak of one cycle.
    pub learning_rate: f64,
    pub weight_decay: f64,
}

impl Recipe {
    /// The recipe, and its text.
    pub fn read(path: &Path) -> Result<(Self, String)> {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok((Self::parse(&text).with_context(|| path.display().to_string())?, text))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut recipe: Self = from_toml(text)?;
        recipe.sources.sort();
        recipe.sources.dedup();
        ensure!(!recipe.sources.is_empty(), "sources must name a corpus");
        recipe.classifier.check().context("[classifier]")?;
        recipe.gate.check().context("[gate]")?;
        check_text_recipes(
            &recipe.writer,
            recipe.reconstructor.as_ref(),
            recipe.reinforcement.as_ref(),
        )?;
        if let Some(teacher) = &recipe.teacher {
            teacher.check().context("[teacher]")?;
        }
        if let Some(refinement) = &recipe.refinement {
            refinement.check(&recipe.classifier).context("[refinement]")?;
        }
        if let Some(adapter) = &recipe.writer_adapter {
            adapter.check().context("[writer_adapter]")?;
        }
        if let Some(generator) = &recipe.generator {
            generator.check().context("[generator]")?;
        }
        if let Some(adapter) = &recipe.adapter {
            ensure!(recipe.generator.is_some(), "[adapter] needs a [generator]");
            adapter.check().context("[adapter]")?;
        }
        Ok(recipe)
    }
}

/// With errors of one line.
pub fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().map_or("", |span| &text[..span.start]);
        anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })
}

impl Schedule {
    fn check(self) -> Result<()> {
        ensure!(self.epochs > 0, "epochs must be at least 1");
        ensure!(self.batch_size > 1, "batch_size must be at least 2");
        ensure!(
            self.learning_rate > 0.0 && self.learning_rate < 1.0,
            "learning_rate must be between 0 and 1"
        );
        ensure!((0.0..=10.0).contains(&self.weight_decay), "weight_decay must be from 0 to 10");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_recipes_are_valid() {
        for name in ["timer", "timer-mimic", "ts-mrgen", "ts-mrgen-mimic"] {
            let file = format!("{}/recipes/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let (recipe, _) = Recipe::read(file.as_ref()).unwrap();
            assert_eq!(recipe.sources.contains(&Source::Mimic), name.ends_with("mimic"));
        }
    }
}
