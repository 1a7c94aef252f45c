//! The TOML file that describes a run.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use plainfilm_models::runtime::MAX_BEAM_WIDTH;
use serde::{Deserialize, Serialize};

use crate::corpus::Source;
use crate::networks::efficientnet::EfficientNet;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub seed: u64,
    pub sources: Vec<Source>,
    /// For a trial run: at most this many studies of each source and split.
    pub max_studies: Option<usize>,
    pub teacher: Option<TeacherRecipe>,
    pub classifier: ClassifierRecipe,
    pub refinement: Option<RefinementRecipe>,
    pub gate: GateRecipe,
    pub writer: WriterRecipe,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeacherRecipe {
    pub pretrained: String,
    pub size: usize,
    pub schedule: Schedule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClassifierRecipe {
    pub architecture: EfficientNet,
    pub pretrained: String,
    pub size: usize,
    /// Training grows the images from this size to `size`, which saves time.
    pub start_size: usize,
    pub frozen_stages: usize,
    /// The share of the lateral views that each epoch sees.
    pub lateral_share: f64,
    /// The weight of telling absent from omitted and present from uncertain. The paper's is 1.
    pub wording_weight: f64,
    /// The share of the steps, at the end, that also teach a film and a resaved copy to score alike.
    pub steadying_share: f64,
    pub schedule: Schedule,
}

/// More training for the classifier, at its full size.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefinementRecipe {
    /// The deviation, in pixels, of a blur that becomes the network's first layer.
    pub softening: f64,
    /// The share of the frontal views that get a lesion painted on them.
    pub painted_share: f64,
    pub frozen_stages: usize,
    pub steadying_share: f64,
    pub schedule: Schedule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateRecipe {
    /// An EfficientNet-B0, which stays frozen.
    pub pretrained: String,
    /// How many chest films of each source and view it learns from, at most.
    pub films: usize,
    pub schedule: Schedule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriterRecipe {
    pub embedding: usize,
    pub hidden: usize,
    pub beam_width: usize,
    /// Reports put together from single sentences for each epoch, beside the real ones.
    pub composed_reports: usize,
    pub schedule: Schedule,
}

impl Recipe {
    /// The recipe, and its text.
    pub fn read(path: &Path) -> Result<(Self, String)> {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok((Self::parse(&text).with_context(|| path.display().to_string())?, text))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut recipe: Self = toml::from_str(text).map_err(|error: toml::de::Error| {
            let before = error.span().map_or("", |span| &text[..span.start]);
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        recipe.sources.sort();
        recipe.sources.dedup();
        ensure!(
            recipe.sources.contains(&Source::Iu),
            "sources must hold \"iu\", which has the reports"
        );
        recipe.classifier.check().context("[classifier]")?;
        recipe.gate.check().context("[gate]")?;
        recipe.writer.check().context("[writer]")?;
        if let Some(teacher) = &recipe.teacher {
            teacher.check().context("[teacher]")?;
        }
        if let Some(refinement) = &recipe.refinement {
            refinement.check(&recipe.classifier).context("[refinement]")?;
        }
        Ok(recipe)
    }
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

fn check_size(key: &str, size: usize, step: usize) -> Result<()> {
    ensure!(
        size.is_multiple_of(step) && (2 * step..=1024).contains(&size),
        "{key} must be a multiple of {step}, from {} to 1024",
        2 * step
    );
    Ok(())
}

impl TeacherRecipe {
    fn check(&self) -> Result<()> {
        check_size("size", self.size, crate::networks::dinov2::PATCH as usize)?;
        self.schedule.check()
    }
}

impl RefinementRecipe {
    /// The classifier's recipe, as it applies to this stage.
    pub fn applied_to(&self, classifier: &ClassifierRecipe) -> ClassifierRecipe {
        let Self { frozen_stages, steadying_share, schedule, .. } = *self;
        let start_size = classifier.size;
        ClassifierRecipe {
            start_size,
            frozen_stages,
            steadying_share,
            schedule,
            ..classifier.clone()
        }
    }

    fn check(&self, classifier: &ClassifierRecipe) -> Result<()> {
        ensure!((0.1..=1.5).contains(&self.softening), "softening must be from 0.1 to 1.5");
        ensure!((0.0..=1.0).contains(&self.painted_share), "painted_share must be from 0 to 1");
        self.applied_to(classifier).check()
    }
}

impl GateRecipe {
    fn check(&self) -> Result<()> {
        ensure!(self.films >= 4, "films must be at least 4");
        self.schedule.check()
    }
}

impl WriterRecipe {
    fn check(&self) -> Result<()> {
        ensure!((2..=4096).contains(&self.embedding), "embedding must be from 2 to 4096");
        ensure!((2..=4096).contains(&self.hidden), "hidden must be from 2 to 4096");
        ensure!(
            (1..=MAX_BEAM_WIDTH).contains(&self.beam_width),
            "beam_width must be from 1 to {MAX_BEAM_WIDTH}"
        );
        ensure!(self.composed_reports <= 1_000_000, "composed_reports must be at most 1000000");
        self.schedule.check()
    }
}

impl ClassifierRecipe {
    fn check(&self) -> Result<()> {
        check_size("size", self.size, EfficientNet::STRIDE)?;
        check_size("start_size", self.start_size, EfficientNet::STRIDE)?;
        ensure!(self.start_size <= self.size, "start_size must not be above size");
        ensure!((0.0..=1.0).contains(&self.steadying_share), "steadying_share must be from 0 to 1");
        ensure!(self.frozen_stages <= 7, "frozen_stages must be from 0 to 7");
        ensure!((0.0..=1.0).contains(&self.lateral_share), "lateral_share must be from 0 to 1");
        ensure!((0.0..=1.0).contains(&self.wording_weight), "wording_weight must be from 0 to 1");
        self.schedule.check()
    }
}
