//! The stages that a recipe can have, and what each depends on.

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::recipe::Recipe;

/// In the order in which they are trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum StageName {
    Writer,
    Reconstructor,
    Reinforcement,
    WriterAdapter,
    Anatomy,
    Gate,
    Teacher,
    Classifier,
    TunedTeacher,
    Refinement,
    Generator,
    Adapter,
}

/// What teaches the refinement.
fn teacher(recipe: &Recipe) -> Value {
    match (&recipe.tuned_teacher, recipe.companion.is_some()) {
        (None, false) => json!(recipe.teacher),
        live => json!(live),
    }
}

impl StageName {
    pub fn reads_images(self) -> bool {
        !matches!(
            self,
            Self::Writer | Self::Reconstructor | Self::Reinforcement | Self::WriterAdapter
        )
    }

    pub(super) fn depends_on_classifier(self) -> bool {
        matches!(self, Self::Classifier | Self::Generator | Self::Adapter)
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Writer => "writer",
            Self::Reconstructor => "reconstructor",
            Self::Reinforcement => "reinforcement",
            Self::WriterAdapter => "writer-adapter",
            Self::Anatomy => "anatomy",
            Self::Gate => "gate",
            Self::Teacher => "teacher",
            Self::Classifier => "classifier",
            Self::TunedTeacher => "tuned-teacher",
            Self::Refinement => "refinement",
            Self::Generator => "generator",
            Self::Adapter => "adapter",
        }
    }

    /// The parts of the recipe that the stage depends on, or `None` if the recipe leaves it out.
    /// `size` is the side of the classifier's input, at which every stage reads its images.
    pub(super) fn settings(self, recipe: &Recipe, size: usize) -> Option<Value> {
        match self {
            Self::Writer => Some(json!([recipe.writer.as_ref()?])),
            Self::Reconstructor => Some(json!([recipe.reconstructor.as_ref()?])),
            Self::Reinforcement => {
                Some(json!([recipe.reinforcement.as_ref()?, recipe.writer, recipe.reconstructor]))
            }
            Self::WriterAdapter => Some(json!([
                recipe.writer_adapter?,
                recipe.writer,
                Self::Reinforcement.settings(recipe, size)
            ])),
            Self::Anatomy => Some(json!([recipe.anatomy.as_ref()?])),
            Self::Gate => Some(json!([recipe.gate.as_ref()?, size])),
            Self::Teacher => Some(json!([recipe.teacher.as_ref()?, size])),
            Self::Classifier => Some(json!([recipe.classifier.as_ref()?, recipe.teacher])),
            Self::TunedTeacher => Some(json!([recipe.tuned_teacher.as_ref()?, recipe.classifier])),
            Self::Refinement => {
                Some(json!([recipe.refinement.as_ref()?, recipe.classifier, teacher(recipe)]))
            }
            Self::Generator => {
                let generator = recipe.generator.as_ref()?;
                let blur = recipe.refinement.as_ref().map(|it| it.exported_softening);
                let input = match generator.resnet {
                    Some(_) => json!(size),
                    None => json!([recipe.classifier, teacher(recipe), recipe.refinement, blur]),
                };
                Some(json!([generator, input]))
            }
            Self::Adapter => Some(json!([recipe.adapter?, Self::Generator.settings(recipe, size)])),
        }
    }
}
