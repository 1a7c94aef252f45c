//! All that `eval` says of a bundle.

use std::path::Path;

use anyhow::{Result, ensure};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::{Timer, Writer};
use serde_json::{Value, json};
use tch::Device;

use super::probabilities::{self, Guess};
use super::reports::Benchmark;
use super::{Results, drafts, figures, labelling, scoring, tables, writing};
use crate::corpus::{Split, Study};
use crate::run::Run;
use crate::statistics::share;
use crate::train::{StageName, reconstructor};

pub fn evaluate(
    bundle: &Bundle,
    (studies, split): (&[Study], Split),
    benchmark: &Benchmark,
    reconstructor_run: Option<&Path>,
) -> Result<Results> {
    let manifest = &bundle.manifest;
    let reconstructor = |folder: &Path| {
        let run = Run::open(folder)?;
        ensure!(
            run.scheme == manifest.scheme,
            "{} has other findings than the bundle",
            folder.display()
        );
        reconstructor::load(&run.stage(StageName::Reconstructor.folder()), &run.scheme, Device::Cpu)
    };
    let reconstructor = reconstructor_run.map(reconstructor).transpose()?;
    let scoring = scoring::score(&Examiner::load(bundle)?, studies, split)?;
    let figures = figures::figures(&manifest.scheme, &manifest.decisions, &scoring);
    ensure!(!figures.is_empty(), "the data has no frontal images in that split");

    let writer = Writer::load(bundle)?;
    let drafts = drafts::drafts(&scoring.scored, manifest, &writer, Timer::load(bundle)?.as_ref())?;
    let repaired = share(drafts.iter().map(|draft| draft.report.repaired));
    let mut predictions: Vec<Value> =
        drafts.iter().map(|draft| draft.to_json(manifest, &writer)).collect();
    predictions.extend(scoring.refused.iter().map(|(study, refusal)| {
        json!({"source": study.source.name(), "id": study.id, "reason": refusal.to_string()})
    }));
    let guesses: Vec<Guess> =
        drafts.iter().map(|draft| Guess::of(draft.study, &draft.assessment)).collect();

    let language = writer.language();
    let assignments = writing::assignments(studies, split, language);
    let texts = writing::unchecked(&writer, &assignments)?;
    let writing = writing::figures(&assignments, &texts, language, reconstructor.as_ref());
    let labelling = benchmark
        .has_chexbert_labels()
        .then(|| labelling::figures(studies, split, &manifest.scheme, language));

    let version = &manifest.model_version;
    let mut results = Results {
        metrics: json!({
            "model": version, "repaired": repaired, "sources": figures, "writer": writing, "labeller": labelling,
        }),
        tables: figures.iter().map(ToString::to_string).collect(),
        probabilities: probabilities::figures(
            &format!("model {version}"),
            &guesses,
            &manifest.scheme,
        ),
        ..Results::default()
    };
    results.tables.push(format!("Drafts repaired: {}\n", tables::percent(repaired)));
    if !benchmark.studies.is_empty() {
        results.tables.push(writing.to_string());
        results.tables.extend(labelling.as_ref().map(ToString::to_string));
        for (file, system) in drafts::conditions(benchmark, &drafts, &writer)? {
            let reports = benchmark.studies.iter().zip(&system.reports);
            let lines = reports.map(|(study, report)| json!({"id": study.id, "report": report}));
            results.files.push((file, lines.collect()));
            results.systems.push(system);
        }
    }
    results.files.push(("predictions", predictions));
    results.files.extend(labelling.map(|it| ("disagreements", it.disagreements)));
    Ok(results)
}
