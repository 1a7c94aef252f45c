//! The bundle's sample, and the answers that are known for it.

use super::loading::sample_view;
use super::{Model, ModelError, Parts};
use crate::bundle::KnownAnswer;
use crate::findings::Edits;
use crate::image::InputImage;
use crate::reading::{Analysis, StudyScores, study_scores};

fn scores_of(sample: &Analysis) -> StudyScores {
    study_scores([sample].into_iter()).expect("the sample is a frontal view")
}

impl Model {
    /// The bundle's composite as a frontal view, if the classifier and the writer give their known
    /// answers for it.
    pub fn sample(&self) -> Result<Analysis, ModelError> {
        let (sample, known) = (self.unchecked_sample()?, &self.manifest().known_answer);
        let found = self.answer_for(&sample)?;
        let is_right = known.is_close_to(&found.probabilities)
            && (known.report.is_none() || known.report == found.report);
        is_right.then_some(sample).ok_or(ModelError::WrongAnswers)
    }

    /// What this machine makes of the composite, for the host to record as the known answer.
    pub fn sample_answer(&self) -> Result<KnownAnswer, ModelError> {
        self.answer_for(&self.unchecked_sample()?)
    }

    /// Runs every graph once. The gate and TIMER have no known answers, and must give finite numbers.
    pub fn self_test(&self) -> Result<(), ModelError> {
        self.load(Parts::ALL)?;
        let (manifest, sample) = (self.manifest(), self.sample()?);
        let input = InputImage::of(&manifest.known_answer.image(), manifest.input_size);
        self.analyser()?.gate.check(&input).map_err(ModelError::inference)?;
        self.timer_text(&scores_of(&sample)).map(drop)
    }

    fn unchecked_sample(&self) -> Result<Analysis, ModelError> {
        let view = sample_view(&self.analyser()?.classifier, self.manifest());
        let outcome = Ok(view.map_err(ModelError::inference)?);
        Ok(Analysis { patient: Default::default(), outcome, failure: None })
    }

    fn answer_for(&self, sample: &Analysis) -> Result<KnownAnswer, ModelError> {
        let (scores, manifest) = (scores_of(sample), self.manifest());
        let draft = self.draft(&scores, &Edits::default())?;
        Ok(KnownAnswer {
            probabilities: self.assess(&scores).probabilities,
            report: Some(draft.report),
            ..manifest.known_answer.clone()
        })
    }
}
