//! The one type that turns images and edits into a draft.

mod admission;
mod loading;
mod self_test;
mod wording;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

pub use self::loading::Parts;
use crate::bundle::{Bundle, BundleError, Manifest};
use crate::decoding::{Timer, Writer};
use crate::draft::{Draft, FRONTALS_DIFFER, Outcome, Proposal, Ratio, Record};
use crate::findings::{Edits, FindingId, Scheme};
use crate::graphs::Runtime;
use crate::reading::{Analyser, Analysis, Assessment, Refusal, StudyScores, study_scores};
use crate::text::{Language, NormalReport};

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Bundle(#[from] BundleError),
    /// A graph or the language is not one that this release can use.
    #[error("{0}")]
    Unloadable(String),
    #[error("{0}")]
    Inference(String),
    #[error("on this machine the model does not give its known answers")]
    WrongAnswers,
    #[error("the wording of the normal report says that there is {0}")]
    NotNormal(FindingId),
}

impl ModelError {
    fn inference(error: anyhow::Error) -> Self {
        Self::Inference(format!("{error:#}"))
    }
}

/// A part of the model, or why it did not load.
type Lazy<T> = OnceLock<Result<T, String>>;

/// Each part loads when it is first needed, so a process that only words findings never pays for
/// the image networks. Threads can share it.
pub struct Model {
    bundle: Bundle<'static>,
    runtime: Runtime,
    normal_report: Option<NormalReport>,
    /// With why the runtime that was asked for is not in use, if it is not.
    analyser: Lazy<(Analyser, Option<String>)>,
    writer: Lazy<Writer>,
    timer: Lazy<Option<Timer>>,
}

impl Model {
    pub fn open(bundle: impl AsRef<Path>) -> Result<Self, ModelError> {
        Ok(Self::new(Bundle::read(bundle.as_ref())?))
    }

    /// In f32, which is what a bundle was calibrated in.
    pub fn new(bundle: Bundle<'static>) -> Self {
        Self::with_runtime(bundle, Runtime::F32)
    }

    /// In `runtime` if that gives the bundle's known answers, or else in f32.
    pub fn with_runtime(bundle: Bundle<'static>, runtime: Runtime) -> Self {
        let (analyser, writer, timer) = Default::default();
        Self { bundle, runtime, normal_report: None, analyser, writer, timer }
    }

    /// With a site's own words for a study that its signer declares wholly normal.
    pub fn with_normal_report(self, report: NormalReport) -> Result<Self, ModelError> {
        let raised =
            self.language()?.label(&format!("{}\n\n{}", report.findings, report.impression));
        match raised.iter().find(|(_, finding)| finding.state().is_raised()) {
            Some((id, _)) => Err(ModelError::NotNormal(id)),
            None => Ok(Self { normal_report: Some(report), ..self }),
        }
    }

    pub fn bundle(&self) -> &Bundle<'static> {
        &self.bundle
    }

    pub fn manifest(&self) -> &Manifest {
        &self.bundle.manifest
    }

    pub fn version(&self) -> &str {
        &self.manifest().model_version
    }

    pub fn scheme(&self) -> &Scheme {
        &self.manifest().scheme
    }

    pub fn language(&self) -> Result<&Language, ModelError> {
        Ok(self.writer()?.language())
    }

    /// Takes the files as the images of one study. One that cannot be read is left out with a note,
    /// or else is why the outcome is a failure.
    pub fn draft_files(
        &self,
        files: &[impl AsRef<Path>],
        edits: &Edits,
    ) -> Result<Record, ModelError> {
        self.load(Parts::DRAFTING)?;
        let (analyser, paths) = (self.analyser()?, files.iter().map(AsRef::as_ref));
        let analyses: Vec<_> = paths.clone().map(|path| analyser.analyse_file(path).0).collect();
        let names = paths.map(|path| path.display().to_string());
        Ok(self.draft_study(&names.zip(&analyses).collect::<Vec<_>>(), edits))
    }

    /// What a study comes to, from each image's analysis and the name that notes give the image.
    pub fn draft_study(&self, images: &[(String, &Analysis)], edits: &Edits) -> Record {
        let analyses = images.iter().map(|&(_, analysis)| analysis);
        let failure = analyses.clone().find_map(|analysis| analysis.failure.clone());
        let (mut on_frontals, mut proposal) = (Vec::new(), None);
        let outcome = match (study_scores(analyses), failure) {
            (Ok(scores), _) => {
                let proposed = self.propose(&scores);
                match self.word(&proposed, edits) {
                    Ok(draft) => {
                        on_frontals = self.notes_on_frontals(&scores, &proposed.assessment, images);
                        proposal = Some(proposed);
                        Outcome::Drafted(draft)
                    }
                    Err(error) => Outcome::Failed(error.to_string()),
                }
            }
            // A good copy of the damaged image would not change these.
            (Err(refusal @ (Refusal::Child | Refusal::MixedPatients)), _)
            | (Err(refusal), None) => Outcome::NotAnalysed(refusal.to_string()),
            (Err(_), Some(cause)) => Outcome::Failed(cause),
        };
        let is_drafted = outcome.draft().is_ok();
        let noted = images.iter().filter(|(_, analysis)| is_drafted || analysis.failure.is_some());
        let unworded = edits.iter().filter(|edit| is_drafted && !edit.fits(self.scheme()));
        let unworded = unworded
            .map(|edit| format!("Set by a person, but not among this model's findings: {edit}."));
        let notes = noted
            .filter_map(|(name, analysis)| analysis.note(name, images.iter().map(|it| it.1)))
            .chain(on_frontals)
            .chain(unworded);
        Record { model: self.version().to_owned(), notes: notes.collect(), proposal, outcome }
    }

    /// Where a study's frontal images differ, which of them shows each finding.
    fn notes_on_frontals(
        &self,
        scores: &StudyScores,
        found: &Assessment,
        images: &[(String, &Analysis)],
    ) -> Vec<String> {
        let mut by_image: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for (id, image) in self.manifest().decisions.shown_by_only_some(scores, found) {
            by_image
                .entry(image)
                .or_default()
                .extend(self.scheme().kind(&id).map(|kind| kind.name.as_str()));
        }
        let note = |(image, findings): (usize, Vec<&str>)| {
            format!("{FRONTALS_DIFFER} Look at {} for: {}.", images[image].0, findings.join(", "))
        };
        by_image.into_iter().map(note).collect()
    }

    pub fn assess(&self, scores: &StudyScores) -> Assessment {
        self.manifest().decisions.assess(self.scheme(), scores)
    }

    pub fn propose(&self, scores: &StudyScores) -> Proposal {
        let (decisions, mut assessment) = (&self.manifest().decisions, self.assess(scores));
        for rule in decisions.rules.iter().filter(|rule| !rule.is_validated()) {
            assessment.probabilities.remove(&rule.finding);
        }
        let ratio = |(image, lines)| Ratio { image, lines, edited: false, disagrees: false };
        Proposal {
            assessment,
            observations: decisions.observations().map(|(row, rule)| (rule.finding, row)).collect(),
            quality: scores.quality(),
            ratio: scores.ratio().map(ratio),
        }
    }

    pub fn draft(&self, scores: &StudyScores, edits: &Edits) -> Result<Draft, ModelError> {
        self.word(&self.propose(scores), edits)
    }

    /// Whether this model knows every finding of the draft.
    pub fn can_word(&self, draft: &Draft) -> bool {
        draft.findings.iter().all(|entry| self.scheme().kind(&entry.id).is_some())
    }

    /// TIMER's sentences, which nothing has checked. There are none if the bundle lacks TIMER.
    pub fn timer_text(&self, scores: &StudyScores) -> Result<Vec<Vec<String>>, ModelError> {
        let Some(timer) = self.timer()? else { return Ok(Vec::new()) };
        timer
            .write(&scores.frontals()[0].view.scores, scores.laterals().first(), self.language()?)
            .map_err(ModelError::inference)
    }
}
