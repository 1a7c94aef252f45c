//! `export`: from a finished run to a bundle.

mod agreement;
mod calibrate;
mod composite;
mod graphs;
pub mod writer;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::{Bundle, KnownAnswer, Manifest};
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::{self, Gate, GateSettings, Writer};
use plainfilm_models::view::View;
use tch::{Device, Tensor};

use self::agreement::checked_graph;
use crate::atomic;
use crate::corpus::{self, Split, Study};
use crate::eval::{figures, scoring};
use crate::layers::Precision;
use crate::networks::classifier::Classifier;
use crate::networks::gate::GateNetwork;
use crate::run::Run;
use crate::train::{self, StageName, films, gate};

const TERMS: &str = "Trained on the Indiana University chest X-ray collection (CC BY-NC-ND 4.0): \
                     for non-commercial research only.";
/// How many validation images tract and tch are compared on.
const CHECKED_IMAGES: usize = 8;

type NamedGraph = (String, Vec<u8>);

pub fn export(run: &Run, out: &Path, model_version: &str, precision: Precision) -> Result<()> {
    let folder =
        out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir() && !out.is_dir(), "cannot write a file at {}", out.display());
    let studies = run.studies()?;
    // With another split, thresholds could be chosen on studies that were trained on.
    train::checked_stages(run, &studies)?;
    let recipe = &run.recipe.writer;
    let model =
        train::writer::model_of(&run.stage(StageName::Writer.folder()), recipe, &run.scheme);
    let last_stage = match run.recipe.reinforcement {
        Some(_) => StageName::Reinforcement,
        None => StageName::Writer,
    };
    let weights = run.stage(last_stage.folder()).weights(Device::Cpu)?;
    let (writer, writer_graphs) = writer::graphs(&model?, &weights, recipe.beam_width, precision)?;
    let view_size = run.recipe.classifier.size;
    let (gate, [gate_graph, classifier_graph]) = image_graphs(run, &studies, precision)?;

    let examiner = Examiner {
        gate: Gate::load(&gate_graph.1, gate)?,
        classifier: runtime::Classifier::load(&classifier_graph.1, &run.scheme)?,
        view_size,
    };
    let validation = scoring::score(&examiner, &studies, Split::Val)?;
    let decisions = calibrate::decisions(&run.scheme, &validation.scored);
    let figures = figures::figures(&run.scheme, &decisions, &validation);
    let assessed = decisions.rules.iter().filter(|rule| rule.thresholds.is_some()).count();
    eprintln!(
        "validation: {} studies and {} refused; skill shown at {assessed} of {} findings",
        validation.scored.len(),
        validation.refused.len(),
        decisions.rules.len()
    );

    let composite::Composite { films, pixels } = composite::composite(&studies, view_size)?;
    let manifest = Manifest {
        model_version: model_version.to_owned(),
        terms: TERMS.to_owned(),
        recipe: run.recipe_text.clone(),
        metrics: serde_json::to_string(&figures)?,
        scheme: run.scheme.clone(),
        language: run.language.clone(),
        view_size,
        gate,
        decisions,
        writer,
        known_answer: KnownAnswer {
            films,
            pixels,
            probabilities: Vec::new(),
            report: String::new(),
        },
    };
    let graphs = [gate_graph, classifier_graph].into_iter().chain(writer_graphs);
    let mut bundle =
        Bundle { manifest, graphs: graphs.map(|(name, onnx)| (name, Cow::Owned(onnx))).collect() };
    let found = examiner.assess_sample(&bundle.manifest)?.1;
    bundle.manifest.known_answer.report =
        Writer::load(&bundle)?.write(&found.findings)?.findings_text;
    bundle.manifest.known_answer.probabilities = found.probabilities;

    let bytes = bundle.to_bytes();
    Bundle::parse(&bytes).context("the new bundle does not open")?;
    atomic::write(out, &bytes)?;
    eprintln!(
        "wrote model {model_version} to {}, {:.1} MB",
        out.display(),
        bytes.len() as f64 / 1e6
    );
    Ok(())
}

fn image_graphs(
    run: &Run,
    studies: &[Study],
    precision: Precision,
) -> Result<(GateSettings, [NamedGraph; 2])> {
    let classifier = Classifier::new(run.recipe.classifier.architecture, &run.scheme);
    let (classifier, last_stage) = match run.recipe.refinement {
        Some(_) => (classifier.softening(), StageName::Refinement),
        None => (classifier, StageName::Classifier),
    };
    let [gate_stage, classifier_stage] =
        [StageName::Gate, last_stage].map(|name| run.stage(name.folder()));
    let (gate_weights, classifier_weights) =
        (gate_stage.weights(Device::Cpu)?, classifier_stage.weights(Device::Cpu)?);
    if let Some(deviation) = run.recipe.refinement.as_ref().and_then(|it| it.exported_softening) {
        Classifier::set_softening(&classifier_weights, deviation);
    }
    let settings: GateSettings = gate_stage.load_json(gate::LIMITS)?;

    let images =
        studies.iter().filter(|study| study.split == Split::Val).flat_map(|study| &study.images);
    let paths: Vec<&Path> = images.map(|image| image.path.as_path()).collect();
    ensure!(!paths.is_empty(), "{} has no validation images", run.data.display());
    let spread: Vec<&Path> =
        paths.iter().step_by(paths.len().div_ceil(CHECKED_IMAGES)).copied().collect();
    let views = corpus::read_views(&spread, run.recipe.classifier.size)?;
    let examples = |size: usize| -> Vec<Vec<Tensor>> {
        views
            .iter()
            .map(|view: &View| vec![films::standardised([&view.resized(size)], Device::Cpu)])
            .collect()
    };
    let gate = checked_graph(&GateNetwork, &gate_weights, &examples(settings.size), precision)?;
    let classifier = checked_graph(
        &classifier,
        &classifier_weights,
        &examples(run.recipe.classifier.size),
        precision,
    )?;
    Ok((settings, [gate, classifier]))
}
