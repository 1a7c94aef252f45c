//! `export`: from a finished run to a bundle.

mod agreement;
mod calibrate;
mod composite;
mod graphs;
pub mod recalibrate;
pub mod timer;
pub mod writer;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::{Bundle, KnownAnswer, Manifest};
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::{self, Gate, GateSettings, TimerSettings, Writer};
use plainfilm_models::view::View;
use tch::{Device, Tensor};

use self::agreement::checked_graph;
use self::graphs::{Exported, Features, ImageNetworks};
use crate::atomic;
use crate::corpus::{self, Source, Split, Study};
use crate::eval::{figures, scoring};
use crate::layers::{Precision, Torch};
use crate::networks::gate::GateNetwork;
use crate::run::Run;
use crate::train::{self, StageName, films, gate};

/// How many validation images tract and tch are compared on.
const CHECKED_IMAGES: usize = 8;

type NamedGraph = (String, Vec<u8>);

pub fn model_version(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+_".contains(c));
    let fits = is_plain && (1..=64).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or("use up to 64 letters, digits and . - + _")
}

fn terms(source: Source) -> Option<&'static str> {
    match source {
        Source::Iu => Some(
            "Trained on the Indiana University chest X-ray collection (CC BY-NC-ND 4.0): for non-commercial research only.",
        ),
        Source::Nih => None,
        Source::Mimic => Some("Trained on MIMIC-CXR, whose data use agreement applies."),
        Source::Chexpert => Some("Trained on CheXpert, whose research use agreement applies."),
        Source::R2gen => Some("Trained on data in R2Gen's layout, whose publisher's terms apply."),
        Source::Site => Some("Trained on a site's own studies, whose terms apply."),
    }
}

/// Only a bundle may be replaced.
fn check_destination(out: &Path) -> Result<()> {
    let folder =
        out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir() && !out.is_dir(), "cannot write a file at {}", out.display());
    let is_empty = out.metadata().map_or(true, |file| file.len() == 0);
    ensure!(
        is_empty || Bundle::read(out).is_ok(),
        "{} is there already, and is no bundle",
        out.display()
    );
    Ok(())
}

pub fn export(run: &Run, out: &Path, model_version: &str, precision: Precision) -> Result<()> {
    check_destination(out)?;
    let studies = run.studies()?;
    // With another split, thresholds could be chosen on studies that were trained on.
    train::checked_stages(run, &studies)?;
    let recipe = &run.recipe.writer;
    let model =
        train::writer::model_of(&run.stage(StageName::Writer.folder()), recipe, &run.scheme);
    let stages = [StageName::Writer, StageName::Reinforcement, StageName::WriterAdapter];
    let weights = StageName::last_of(&stages, run).weights(Device::Cpu)?;
    let (writer, writer_graphs) = writer::graphs(&model?, &weights, recipe.beam_width, precision)?;
    let view_size = run.recipe.classifier.size;
    let views = checked_views(run, &studies)?;
    let (timer, reading_graphs) = reading_graphs(run, &views, precision)?;
    let (gate, gate_graph) = gate_graph(run, &views, precision)?;

    let examiner = Examiner {
        gate: Gate::load(&gate_graph.1, gate)?,
        classifier: runtime::Classifier::load(
            &reading_graphs[0].1,
            &run.scheme,
            runtime::Runtime::F32,
        )?,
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
        terms: run
            .recipe
            .sources
            .iter()
            .filter_map(|&source| terms(source))
            .collect::<Vec<_>>()
            .join(" "),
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
        timer,
    };
    let graphs = [gate_graph].into_iter().chain(reading_graphs).chain(writer_graphs);
    let graphs = graphs.map(|(name, onnx)| (name, Cow::Owned(onnx))).collect();
    write_bundle(Bundle { manifest, graphs }, &examiner, out)
}

/// With the answers that it gives here as its known ones.
fn write_bundle(mut bundle: Bundle, examiner: &Examiner, out: &Path) -> Result<()> {
    let found = examiner.assess_sample(&bundle.manifest)?.2;
    bundle.manifest.known_answer.report =
        Writer::load(&bundle)?.write(&found.findings)?.findings_text;
    bundle.manifest.known_answer.probabilities = found.probabilities;

    let bytes = bundle.to_bytes();
    Bundle::parse(&bytes).context("the new bundle does not open")?;
    atomic::write(out, &bytes)?;
    eprintln!(
        "wrote model {} to {}, {:.1} MB",
        bundle.manifest.model_version,
        out.display(),
        bytes.len() as f64 / 1e6
    );
    Ok(())
}

/// Validation views, spread over the split.
fn checked_views(run: &Run, studies: &[Study]) -> Result<Vec<View>> {
    let images =
        studies.iter().filter(|study| study.split == Split::Val).flat_map(|study| &study.images);
    let paths: Vec<&Path> = images.map(|image| image.path.as_path()).collect();
    ensure!(!paths.is_empty(), "{} has no validation images", run.data.display());
    let spread: Vec<&Path> =
        paths.iter().step_by(paths.len().div_ceil(CHECKED_IMAGES)).copied().collect();
    corpus::read_views(&spread, run.recipe.classifier.size)
}

fn examples(views: &[View], size: usize) -> Vec<Vec<Tensor>> {
    views.iter().map(|view| vec![films::standardised([&view.resized(size)], Device::Cpu)]).collect()
}

fn gate_graph(
    run: &Run,
    views: &[View],
    precision: Precision,
) -> Result<(GateSettings, NamedGraph)> {
    let stage = run.stage(StageName::Gate.folder());
    let weights = stage.weights(Device::Cpu)?;
    let settings: GateSettings = stage.load_json(gate::LIMITS)?;
    Ok((
        settings,
        checked_graph(&GateNetwork, &weights, &examples(views, settings.size), precision)?,
    ))
}

/// The classifier's graph, then TIMER's if the recipe has it.
fn reading_graphs(
    run: &Run,
    views: &[View],
    precision: Precision,
) -> Result<(Option<TimerSettings>, Vec<NamedGraph>)> {
    let (classifier, weights) = train::classifier::finished(run, Device::Cpu)?;
    let examples = examples(views, run.recipe.classifier.size);
    let Some(recipe) = &run.recipe.generator else {
        let network = ImageNetworks(classifier, Features::None);
        return Ok((None, vec![checked_graph(&network, &weights, &examples, precision)?]));
    };
    let generator = StageName::last_of(&[StageName::Generator, StageName::Adapter], run);
    for (name, tensor) in generator.weights(Device::Cpu)?.named() {
        weights.insert(&name, &tensor);
    }
    let source = if recipe.resnet.is_some() { Features::ResNet } else { Features::Classifier };
    let network = ImageNetworks(classifier, source);
    let features =
        |view: &Vec<Tensor>| network.outputs(&Torch::inference(&weights), view).remove(3);
    let features: Vec<Tensor> = examples.iter().map(features).collect();
    let pair = |views: &[Tensor]| Tensor::stack(&[&views[0], &views[views.len() - 1]], 1);
    let studies: Vec<Tensor> = features.chunks(2).map(pair).collect();
    let classifier = checked_graph(&network, &weights, &examples, precision)?;
    let model = train::generator::Model::of(run)?;
    let (settings, graphs) = timer::graphs(&model, &weights, recipe.decoding, &studies, precision)?;
    Ok((Some(settings), [classifier].into_iter().chain(graphs).collect()))
}
