//! From inputs to their answers.

use std::path::Path;

use anyhow::{Result, ensure};
use image::GrayImage;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};

use super::answer::Answer;
use super::inputs::Input;
use super::json::{Patient, Subject};
use super::parallel::in_order;
use super::source::{Content, Source};
use crate::draft::{Draft, Outcome, Record};
use crate::findings::{EditError, Edits, Findings, Rest};
use crate::reading::{Analysis, study_scores};
use crate::{Model, ModelError, Parts};

/// A PNG that `plainfilm-host sample` has composed of many normal chests.
pub const SAMPLE: &[u8] = include_bytes!("../../data/sample.png");

/// One call of `draft`.
pub struct Batch<'a> {
    pub model: &'a Model,
    pub edits: Edits,
    /// Whether TIMER writes the report.
    pub timer: bool,
    /// Whether the answers name their patients.
    pub identify: bool,
}

/// Nobody signs here, so a typed `rest=normal` is the preview too.
pub fn preview_edits(model: &Model, typed: &str, rest_normal: bool) -> Result<Edits> {
    let mut edits = Edits::parse_list(model.scheme(), typed)?;
    let findings: Findings = edits.iter().map(|edit| (edit.id, edit.finding)).collect();
    if let Some(found) = model.language()?.review(&findings, &[]).contradictions.pop() {
        let first = format!("the sentence {:?}", found.sentence);
        let second = format!("{}={}", found.finding, findings.state(found.finding));
        return Err(EditError::Contradiction { first, second }.into());
    }
    if rest_normal || edits.rest == Rest::Normal {
        edits.rest = Rest::PreviewedNormal;
    }
    Ok(edits)
}

impl Batch<'_> {
    /// Gives the answers in the order of the inputs. A file that fails gets an answer of its own,
    /// and its study goes on without it.
    pub fn run(
        &self,
        inputs: Vec<Input>,
        max_threads: usize,
        mut give: impl FnMut(Answer) -> Result<()>,
    ) -> Result<()> {
        self.model.load(Parts { timer: self.timer, ..Parts::DRAFTING })?;
        ensure!(!self.timer || self.model.manifest().timer.is_some(), "the model has no TIMER");
        let images = inputs.iter().map(|input| match input {
            Input::Study { files, .. } => files.len(),
            Input::Unreadable { .. } => 0,
        });
        let threads = max_threads.min(images.sum());
        let give_each = |answers: Vec<Answer>| answers.into_iter().try_for_each(&mut give);
        in_order(inputs, threads, |input| self.answers(input), give_each)
    }

    /// It fails unless this machine gives the bundle's known answers. They are of the bundle's own
    /// image, which stands in where a barely trained gate does not take the sample for a chest.
    pub fn sample(&self) -> Result<Answer, ModelError> {
        let own = self.model.sample()?;
        let mut source = Source { name: "sample".into(), content: Content::Bytes(SAMPLE.into()) };
        let mut analysis = source.analysed_by(self.model.analyser()?);
        let mut kind = "normal chests from NIH's ChestX-ray14";
        if analysis.frontal().is_none() {
            let pixels = self.model.manifest().known_answer.pixels.clone();
            let side = pixels.len().isqrt() as u32;
            let picture = GrayImage::from_raw(side, side, pixels).expect("it is square");
            source.content = Content::Picture(picture.into());
            (analysis, kind) = (own, "this model's training images");
        }
        let mut answer = self.answer(Subject::default(), vec![(source, analysis)]);
        answer.record.notes.push(format!("Sample: a composite of {kind}, not a patient."));
        Ok(answer)
    }

    fn failure(&self, path: &Path, study_uid: Option<String>, cause: &str) -> Answer {
        let subject = Subject { files: vec![path.to_owned()], study_uid, ..Subject::default() };
        let outcome = Outcome::Failed(format!("{}: {cause}", path.display()));
        Answer { subject, ..Answer::bare(self.model, outcome) }
    }

    fn answers(&self, input: Input) -> Vec<Answer> {
        let (study_uid, files) = match input {
            Input::Study { uid, files } => (uid, files),
            Input::Unreadable { path, cause } => return vec![self.failure(&path, None, &cause)],
        };
        let analyser = self.model.analyser().expect("it was loaded");
        let analyse = |source: Source| {
            let analysis = source.analysed_by(analyser);
            (source, analysis)
        };
        let images: Vec<_> = files.into_par_iter().map(analyse).collect();
        let (mut read, mut answers) = (Vec::new(), Vec::new());
        for (source, analysis) in &images {
            match &analysis.failure {
                Some(cause) => answers.push(self.failure(&source.name, study_uid.clone(), cause)),
                None => read.push(source),
            }
        }
        if read.is_empty() {
            return answers;
        }
        let patient = if self.identify { patient_in(&read) } else { Patient::default() };
        let files = read.iter().map(|source| source.name.clone()).collect();
        let mut answer = self.answer(Subject { files, study_uid, patient }, images);
        if let Outcome::Failed(cause) = &mut answer.record.outcome {
            let first = answer.subject.files[0].display();
            *cause = format!("{first}: its study has no draft: {cause}");
        }
        answers.push(answer);
        answers
    }

    fn answer(&self, subject: Subject, images: Vec<(Source, Analysis)>) -> Answer {
        let named = images.iter().map(|(source, it)| (source.name.display().to_string(), it));
        let mut answer = Answer::new(subject, self.record(&named.collect::<Vec<_>>()));
        if answer.record.outcome.draft().is_ok() {
            let frontal = |(source, it): (Source, Analysis)| Some((source, it.frontal()?.clone()));
            answer.frontals = images.into_iter().filter_map(frontal).collect();
        }
        answer
    }

    fn record(&self, images: &[(String, &Analysis)]) -> Record {
        let mut record = self.model.draft_study(images, &self.edits);
        if let Ok(draft) = record.outcome.draft()
            && self.timer
        {
            let failed = |error| Outcome::Failed(format!("{error:#}"));
            record.outcome =
                self.with_timer(draft.clone(), images).map_or_else(failed, Outcome::Drafted);
        }
        record
    }

    fn with_timer(&self, draft: Draft, images: &[(String, &Analysis)]) -> Result<Draft> {
        let text = self.model.timer_text(&study_scores(images.iter().map(|image| image.1))?)?;
        Ok(draft.written_by_timer(&text))
    }
}

/// Nobody, if the files disagree.
fn patient_in(files: &[&Source]) -> Patient {
    let tags = files.iter().filter_map(|source| source.tags().ok().flatten());
    let mut patients = tags.map(|tags| Patient { name: tags.patient_name, id: tags.patient_id });
    let first = patients.next();
    first.filter(|first| patients.all(|other| other == *first)).unwrap_or_default()
}
