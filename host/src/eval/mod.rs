//! `eval`: a bundle's findings, texts and labeller against a split's labels.

pub mod clinical;
pub mod figures;
mod labelling;
pub mod overlap;
pub mod scoring;
mod tables;
pub mod writing;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::Writer;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Map, Value, json};
use tch::Device;

use self::scoring::Scored;
use crate::corpus::{self, Source, Split};
use crate::run::Run;
use crate::train::{StageName, reconstructor};
use crate::{atomic, statistics};

/// Writes the metrics, the predictions and the labeller's disagreements to `out`, and gives the Markdown.
pub fn evaluate(
    bundle_file: &Path,
    data: &Path,
    split: Split,
    out: &Path,
    reconstructor_run: Option<&Path>,
) -> Result<String> {
    let bundle = Bundle::read(bundle_file).with_context(|| bundle_file.display().to_string())?;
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
    let sources: Vec<Source> =
        Source::ALL.into_iter().filter(|source| data.join(source.name()).is_dir()).collect();
    ensure!(!sources.is_empty(), "{} holds neither iu-xray/ nor nih/", data.display());
    let studies = corpus::read(data, &sources, &manifest.scheme)?;
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let scoring = scoring::score(&Examiner::load(&bundle)?, &studies, split)?;
    let figures = figures::figures(&manifest.scheme, &manifest.decisions, &scoring);
    ensure!(!figures.is_empty(), "{} has no frontal images in that split", data.display());

    let writer = Writer::load(&bundle)?;
    let predict = |Scored { study, scores, .. }: &Scored| -> Result<Value> {
        let found = manifest.decisions.assess(&manifest.scheme, scores);
        let report = writer.write(&found.findings)?;
        let finding = |place: usize| {
            let (state, label) =
                (found.findings[place].to_string(), study.labels[place].reference.truth());
            json!({"probability": found.probabilities[place], "state": state, "label": label})
        };
        let kinds = manifest.scheme.kinds().iter().enumerate();
        let findings: Map<_, _> =
            kinds.map(|(place, kind)| (kind.id.clone(), finding(place))).collect();
        Ok(json!({
            "source": study.source.name(), "id": study.id, "abnormal_probability": found.abnormal_probability,
            "findings": findings, "report": report.findings_text, "repaired": report.repaired,
        }))
    };
    let mut predictions = scoring.scored.par_iter().map(predict).collect::<Result<Vec<_>>>()?;
    let repaired =
        statistics::share(predictions.iter().map(|prediction| prediction["repaired"] == true));
    predictions.extend(scoring.refused.iter().map(|(study, refusal)| {
        json!({"source": study.source.name(), "id": study.id, "reason": refusal.to_string()})
    }));

    let language = writer.language();
    let assignments = writing::assignments(&studies, split, language);
    let texts = writing::unchecked(&writer, &assignments)?;
    let writing = writing::figures(&assignments, &texts, language, reconstructor.as_ref());
    let labelling = labelling::figures(&studies, split, &manifest.scheme, language);

    let version = &manifest.model_version;
    let metrics = json!({
        "model": version, "split": split, "repaired": repaired, "sources": figures,
        "writer": writing, "labeller": labelling,
    });
    let mut tables: Vec<String> = figures.iter().map(ToString::to_string).collect();
    if !assignments.is_empty() {
        tables.extend([writing.to_string(), labelling.to_string()]);
    }
    let markdown = format!(
        "# Model {version}\n\nDrafts repaired: {}\n\n{}",
        tables::percent(repaired),
        tables.join("\n")
    );
    for (name, values) in
        [("predictions.jsonl", predictions), ("disagreements.jsonl", labelling.disagreements)]
    {
        let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
        atomic::write(&out.join(name), lines.as_bytes())?;
    }
    atomic::write(&out.join("metrics.json"), &serde_json::to_vec_pretty(&metrics)?)?;
    atomic::write(&out.join("metrics.md"), markdown.as_bytes())?;
    Ok(markdown)
}
