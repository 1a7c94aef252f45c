//! The TOML file that describes a run.

mod anatomy;
mod carry_over;
mod images;
mod text;
mod timer;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::anatomy::AnatomyRecipe;
pub use self::carry_over::{CarryOver, Part};
pub use self::images::{
    ClassifierRecipe, CompanionRecipe, GateRecipe, RefinementRecipe, TeacherRecipe,
    TunedTeacherRecipe,
};
pub use self::text::{ReconstructorRecipe, ReinforcementRecipe, WriterRecipe, check_text_recipes};
pub use self::timer::{AdapterRecipe, GeneratorRecipe, Reward};
use crate::corpus::Source;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub seed: u64,
    pub sources: Vec<Source>,
    /// For a trial run: at most this many studies of each source and split.
    pub max_studies: Option<usize>,
    /// Convolutions and matrix products run in bfloat16 while they learn.
    #[serde(default)]
    pub mixed_precision: bool,
    pub carry_over: Option<CarryOver>,
    pub teacher: Option<TeacherRecipe>,
    pub classifier: Option<ClassifierRecipe>,
    pub companion: Option<CompanionRecipe>,
    pub tuned_teacher: Option<TunedTeacherRecipe>,
    pub refinement: Option<RefinementRecipe>,
    /// A gate that also outlines the chest. It takes the place of the next, which needs no outlines.
    pub anatomy: Option<AnatomyRecipe>,
    pub gate: Option<GateRecipe>,
    pub writer: Option<WriterRecipe>,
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
        recipe.sources = Source::ordered(recipe.sources)?;
        ensure!(!recipe.sources.is_empty(), "sources must name a corpus");
        for part in recipe.carry_over.iter().flat_map(|it| it.parts.clone()).collect::<Vec<_>>() {
            recipe.leave_out(part);
        }
        recipe.check_dependencies()?;
        recipe.check_values()?;
        Ok(recipe)
    }

    pub fn trains(&self, part: Part) -> bool {
        match part {
            Part::Gate => self.anatomy.is_some() || self.gate.is_some(),
            Part::Classifier => self.classifier.is_some(),
            Part::Timer => self.generator.is_some(),
            Part::Writer => self.writer.is_some(),
        }
    }

    fn leave_out(&mut self, part: Part) {
        match part {
            Part::Gate => (self.anatomy, self.gate) = (None, None),
            Part::Classifier => {
                (self.companion, self.tuned_teacher) = (None, None);
                (self.teacher, self.classifier, self.refinement) = Default::default();
                self.leave_out(Part::Timer);
            }
            Part::Timer => (self.generator, self.adapter) = (None, None),
            Part::Writer => {
                (self.writer, self.reconstructor, self.reinforcement, self.writer_adapter) =
                    Default::default();
            }
        }
    }

    fn check_dependencies(&self) -> Result<()> {
        for (part, name) in
            [(Part::Classifier, "classifier"), (Part::Gate, "gate"), (Part::Writer, "writer")]
        {
            ensure!(
                self.trains(part) || self.carry_over.is_some(),
                "it needs a [{name}], or a [carry_over] that names a bundle to take one from"
            );
        }
        ensure!(
            self.anatomy.is_none() || self.gate.is_none(),
            "[anatomy] trains the gate, so leave out [gate]"
        );
        ensure!(
            self.teacher.is_none() || self.tuned_teacher.is_none(),
            "[tuned_teacher] takes the place of [teacher], so leave one out"
        );
        ensure!(
            !self.trains(Part::Classifier)
                || self.carry_over.iter().all(|it| !it.parts.contains(&Part::Timer)),
            "TIMER reads its own classifier's features, so it cannot be carried over to a new [classifier]"
        );
        let classifier = ("classifier", self.classifier.is_some());
        let writer = ("writer", self.writer.is_some());
        let has_resnet = self.generator.as_ref().is_some_and(|it| it.resnet.is_some());
        for (name, is_given, (needed, is_there)) in [
            ("teacher", self.teacher.is_some(), classifier),
            ("refinement", self.refinement.is_some(), classifier),
            ("companion", self.companion.is_some(), ("refinement", self.refinement.is_some())),
            ("companion", self.companion.is_some(), ("carry_over", self.carry_over.is_some())),
            (
                "tuned_teacher",
                self.tuned_teacher.is_some(),
                ("refinement", self.refinement.is_some()),
            ),
            ("generator.resnet", has_resnet, classifier),
            ("adapter", self.adapter.is_some(), ("generator", self.generator.is_some())),
            ("reconstructor", self.reconstructor.is_some(), writer),
            ("reinforcement", self.reinforcement.is_some(), writer),
            ("writer_adapter", self.writer_adapter.is_some(), writer),
        ] {
            ensure!(is_there || !is_given, "[{name}] needs a [{needed}]");
        }
        Ok(())
    }

    fn check_values(&self) -> Result<()> {
        if let Some(classifier) = &self.classifier {
            classifier.check().context("[classifier]")?;
            for name in classifier.repeats.keys() {
                let is_source = self.sources.iter().any(|source| source.id.name() == name);
                ensure!(is_source, "[classifier]: repeats names {name}, which is no source");
            }
            ensure!(
                classifier.pretrained.is_some()
                    || self.carry_over.is_some()
                        && self.refinement.is_none()
                        && self.teacher.is_none(),
                "[classifier] needs `pretrained`, unless it goes on from the bundle in [carry_over] with no [teacher] or [refinement]"
            );
            check(&self.refinement, "refinement", |it| it.check(classifier))?;
        }
        if let Some(writer) = &self.writer {
            check_text_recipes(writer, self.reconstructor.as_ref(), self.reinforcement.as_ref())?;
        }
        ensure!(
            self.anatomy.iter().all(|it| it.pretrained.is_some()) || self.carry_over.is_some(),
            "[anatomy] needs `pretrained`, unless it goes on from the bundle in [carry_over]"
        );
        check(&self.anatomy, "anatomy", AnatomyRecipe::check)?;
        check(&self.gate, "gate", GateRecipe::check)?;
        check(&self.teacher, "teacher", TeacherRecipe::check)?;
        check(&self.companion, "companion", CompanionRecipe::check)?;
        check(&self.tuned_teacher, "tuned_teacher", TunedTeacherRecipe::check)?;
        check(&self.writer_adapter, "writer_adapter", AdapterRecipe::check)?;
        check(&self.generator, "generator", GeneratorRecipe::check)?;
        check(&self.adapter, "adapter", AdapterRecipe::check)
    }
}

fn check<T>(section: &Option<T>, name: &str, check: impl Fn(&T) -> Result<()>) -> Result<()> {
    section.as_ref().map_or(Ok(()), check).with_context(|| format!("[{name}]"))
}

/// The section of a stage that is being trained or exported.
pub fn section<T>(optional: &Option<T>) -> &T {
    optional.as_ref().expect("a stage that the recipe leaves out is not run")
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
    fn a_source_is_a_readers_name_or_a_table() {
        let parse = |sources: &str| {
            Recipe::parse(&format!("seed = 1\nsources = [{sources}]\ncarry_over.bundle = 'a'"))
        };
        let north = "{ name = 'north', reader = 'site', path = '/n', terms = 'Ours.' }";
        let sources = parse(&format!("{{ name = 'south', reader = 'site' }}, {north}, 'iu', 'iu'"))
            .unwrap()
            .sources;
        let found = sources.iter().map(|source| (source.id.name(), source.path.to_str().unwrap()));
        assert_eq!(
            Vec::from_iter(found),
            [("iu-xray", "iu-xray"), ("north", "/n"), ("south", "south")]
        );
        assert_eq!(sources[1].terms, "Ours.");
        for (sources, expected) in [
            ("'nhi'", "line 2: \"nhi\" is none of the readers: iu, nih"),
            ("{ name = 'a' }", "missing field `reader`"),
            ("'nih', { name = 'nih', reader = 'site' }", "two sources are named nih"),
        ] {
            let error = parse(sources).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn timer_is_carried_over_only_with_its_classifier() {
        let with = |parts: &str| {
            let default = include_str!("../../../models/default.toml");
            Recipe::parse(&default.replace(r#"parts = ["gate","#, &format!("parts = [{parts},")))
        };
        assert!(with("'gate', 'timer'").unwrap_err().to_string().contains("cannot be carried"));
        with("'gate', 'timer', 'classifier'").unwrap();
    }

    #[test]
    fn the_example_recipes_are_valid() {
        for name in [
            "timer",
            "timer-small",
            "timer-mimic",
            "ts-mrgen",
            "ts-mrgen-mimic",
            "rad-dino",
            "tuned-teacher",
            "companion",
            "fine-tune",
            "other-hospitals",
            "writer",
        ] {
            let file = format!("{}/recipes/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let (recipe, _) = Recipe::read(file.as_ref()).unwrap();
            assert_eq!(recipe.sources.contains(&"mimic".parse().unwrap()), name.ends_with("mimic"));
        }
    }
}
