//! From a bundle's graphs to parts that are ready to run.

use std::panic::resume_unwind;
use std::thread;

use anyhow::{Result, ensure};

use super::{Lazy, Model, ModelError, admission};
use crate::bundle::Manifest;
use crate::decoding::{Timer, TimerSettings, Writer};
use crate::graphs::{Classifier, Gate, Runtime};
use crate::image::InputImage;
use crate::reading::{Analyser, ChestView, StudyScores};
use crate::text::Language;

/// Which parts of a model to load ahead of their use.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    pub analyser: bool,
    pub writer: bool,
    pub timer: bool,
}

impl Parts {
    pub const DRAFTING: Self = Self { analyser: true, writer: true, timer: false };
    pub const ALL: Self = Self { timer: true, ..Self::DRAFTING };
}

fn loaded<T>(part: &Lazy<T>, load: impl FnOnce() -> Result<T>) -> Result<&T, ModelError> {
    let part = part.get_or_init(|| load().map_err(|error| format!("{error:#}")));
    part.as_ref().map_err(|cause| ModelError::Unloadable(cause.clone()))
}

/// Optimising graphs is most of a cold start, so it is spread over threads.
fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// The composite is no radiograph, so the gate is not asked.
pub(super) fn sample_view(
    classifier: &Classifier,
    manifest: &Manifest,
) -> anyhow::Result<ChestView> {
    let input = InputImage::of(&manifest.known_answer.image(), manifest.input_size);
    let scores = classifier.score(&input)?;
    Ok(ChestView::new(input.frame, scores))
}

impl Model {
    /// This is quicker than loading each part at its first use, and finds a faulty one early.
    pub fn load(&self, parts: Parts) -> Result<(), ModelError> {
        let (analyser, writers) = side_by_side(
            || parts.analyser.then(|| self.analyser()).transpose(),
            || {
                parts.writer.then(|| self.writer()).transpose()?;
                parts.timer.then(|| self.timer()).transpose()
            },
        );
        analyser.and(writers).map(drop)
    }

    pub fn analyser(&self) -> Result<&Analyser, ModelError> {
        Ok(&loaded(&self.analyser, || self.load_analyser())?.0)
    }

    /// Why the analyser, once loaded, runs in f32 and not in the runtime that was asked for.
    pub fn runtime_fault(&self) -> Option<&str> {
        self.analyser.get()?.as_ref().ok()?.1.as_deref()
    }

    pub fn writer(&self) -> Result<&Writer, ModelError> {
        loaded(&self.writer, || {
            let (bundle, scheme) = (&self.bundle, self.scheme());
            let graphs =
                [bundle.graph(Writer::ENCODER_GRAPH)?, bundle.graph(Writer::DECODER_GRAPH)?];
            let language = Language::parse(&bundle.manifest.language, scheme)?;
            Writer::new(graphs, bundle.manifest.writer.clone(), language)
        })
    }

    /// `None` if the bundle has no TIMER.
    pub fn timer(&self) -> Result<Option<&Timer>, ModelError> {
        let bundle = &self.bundle;
        let load = |settings: &TimerSettings| {
            let graphs = [bundle.graph(Timer::ENCODER_GRAPH)?, bundle.graph(Timer::DECODER_GRAPH)?];
            Timer::new(graphs, settings.clone())
        };
        Ok(loaded(&self.timer, || bundle.manifest.timer.as_ref().map(load).transpose())?.as_ref())
    }

    fn load_analyser(&self) -> Result<(Analyser, Option<String>)> {
        let manifest = self.manifest();
        let (classifier, gate) = side_by_side(
            || match (self.runtime != Runtime::F32).then(|| self.proven_classifier()).transpose() {
                Ok(Some(classifier)) => anyhow::Ok((classifier, None)),
                other => {
                    let fault = other.err().map(|error| format!("{error:#}"));
                    Ok((self.classifier(Runtime::F32)?, fault))
                }
            },
            || Gate::load(self.bundle.graph(Gate::GRAPH)?, manifest.gate),
        );
        let (gate, (classifier, fault)) = (gate?, classifier?);
        let (input_size, in_thorax_frame) = (manifest.input_size, manifest.in_thorax_frame);
        Ok((Analyser { gate, classifier, input_size, in_thorax_frame }, fault))
    }

    fn classifier(&self, runtime: Runtime) -> Result<Classifier> {
        let findings = self.manifest().decisions.rules.len();
        Classifier::load(self.bundle.graph(Classifier::GRAPH)?, findings, runtime)
    }

    fn proven_classifier(&self) -> Result<Classifier> {
        let (manifest, classifier) = (self.manifest(), self.classifier(self.runtime)?);
        let view = sample_view(&classifier, manifest)?;
        let scores = StudyScores::new([Some(&view)]).expect("there is a frontal");
        let (found, known) = (self.assess(&scores).probabilities, &manifest.known_answer);
        ensure!(known.is_close_to(&found), "it does not give the known answers");
        admission::check(&classifier, &self.classifier(Runtime::F32)?, manifest)?;
        Ok(classifier)
    }
}
