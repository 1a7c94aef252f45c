//! `import`: a bundle around somebody else's classifier, with another bundle's gate and writer.

mod activation_maps;
mod description;
mod network;
mod wrap;

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::bundle::{Bundle, KnownAnswer, Manifest};
use plainfilm_models::decoding::Writer;
use plainfilm_models::graphs::{Classifier, Gate};
use plainfilm_models::image::{InputImage, Region};
use plainfilm_models::reading::{Decisions, Rule};

use self::description::{Description, Rows};
use self::network::Network;
use crate::corpus::{self, LabelRules, Source, Split};
use crate::eval::tables;
use crate::export::{calibrate, output, provenance};
use crate::metrics::figures;
use crate::metrics::scoring::{self, Scored};
use crate::recipe::Part;

/// A probability may leave its range by this much, through rounding.
const ROUNDING: f32 = 1e-3;

#[derive(clap::Args)]
pub struct Request {
    #[arg(value_name = "CLASSIFIER.onnx")]
    classifier: PathBuf,
    /// Its input's size and scale, and the names of its scores
    #[arg(value_name = "DESCRIPTION.toml")]
    description: PathBuf,
    /// The folder that holds the sources, whose validation studies are used
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Only these sources, each READER or NAME=READER[:PATH] [default: all that are there]
    #[arg(long, value_name = "SOURCE", value_delimiter = ',')]
    source: Vec<Source>,
    /// The bundle that gives the gate, the findings and the writer
    #[arg(long, value_name = "FILE", default_value = "models/default.bundle")]
    base: PathBuf,
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[arg(long, value_name = "VERSION", default_value = "imported", value_parser = output::model_version)]
    model_version: String,
}

/// Writes the bundle, and gives its figures as Markdown.
pub fn import(request: &Request) -> Result<String> {
    let name = |file: &Path| file.display().to_string();
    let base =
        Bundle::read(&request.base).with_context(|| format!("--base {}", name(&request.base)))?;
    output::check_destination(&request.out)?;
    ensure!(
        fs::canonicalize(&request.out).ok() != fs::canonicalize(&request.base).ok(),
        "--out names the base bundle; keep the original"
    );
    let describe = || {
        let text = fs::read_to_string(&request.description)?;
        let description = Description::parse(&text)?;
        anyhow::Ok((description.rows(&base.manifest.scheme)?, description, text))
    };
    let (rows, description, text) = describe().with_context(|| name(&request.description))?;
    if !rows.unknown.is_empty() {
        eprintln!("not used, since no finding has that name: {}", rows.unknown.join(", "));
    }
    let classifier = Network::read(&request.classifier, description.size)
        .and_then(|network| wrap::wrap(network, &description, &rows))
        .with_context(|| name(&request.classifier))?;
    let model = Model::new(assembled(base, classifier, &description, &text, &rows)?);
    let analyser = model.analyser().with_context(|| name(&request.classifier))?;

    let (scheme, sources) =
        (model.scheme(), Source::wanted_or_present(&request.data, &request.source)?);
    let rules = LabelRules::new(scheme, model.language()?);
    let studies = corpus::read_without_leaks(&request.data, &sources, &rules)?;
    // Nothing says what the classifier has learnt from, so the training split is never used.
    let validation = scoring::score(analyser, &studies, Split::Val)?;
    let (used, refused) = (validation.scored.len(), validation.refused.len());
    eprintln!(
        "validation: {used} studies and {refused} refused, of {} in all splits",
        studies.len()
    );
    ensure!(used > 0, "no validation study was analysed, so no threshold can be fitted");
    ensure!(
        validation.scored.iter().all(has_probabilities),
        "{}: its scores do not lie between 0 and 1, so they may be logits",
        name(&request.classifier)
    );

    let findings = Vec::from_iter(rows.findings.iter().map(|&(id, _)| id));
    let mut decisions = calibrate::decisions(scheme, &findings, &validation.scored);
    calibrate::require_skill_at_abnormal(&mut decisions, &validation.scored);
    let figures = figures::figures(scheme, &decisions, &validation);
    let mut parts = vec![summary(&description, &rows, &decisions, &analyser.classifier)];
    parts.extend(figures.iter().map(ToString::to_string));
    parts.push(
        "The thresholds were fitted to these studies; `eval --split test` uses others.\n".into(),
    );

    let mut bundle = model.bundle().clone();
    bundle.manifest.model_version.clone_from(&request.model_version);
    bundle.manifest.decisions = decisions;
    bundle.set_figures(serde_json::to_string(&figures)?);
    output::write_bundle(bundle, &request.out)?;
    Ok(parts.join("\n"))
}

/// With no thresholds yet. TIMER is left behind, since it reads the features of the base's classifier.
fn assembled(
    Bundle { manifest: base, mut graphs }: Bundle<'static>,
    classifier: Vec<u8>,
    description: &Description,
    text: &str,
    rows: &Rows,
) -> Result<Bundle<'static>> {
    ensure!(
        !description.in_thorax_frame || base.gate.anatomy.is_some(),
        "in_thorax_frame needs a base bundle whose gate gives outlines"
    );
    let kept = [Gate::GRAPH, Writer::ENCODER_GRAPH, Writer::DECODER_GRAPH];
    graphs.retain(|(name, _)| kept.contains(&name.as_str()));
    graphs.push((Classifier::GRAPH.to_owned(), Cow::Owned(classifier)));
    let sample = InputImage::in_frame(&base.known_answer.image(), Region::WHOLE, description.size);
    let pixels = sample.pixels.iter().map(|&pixel| (f32::from(pixel) / 257.0).round() as u8);
    let manifest = Manifest {
        terms: format!("{} {}", base.terms, description.terms).trim().to_owned(),
        recipe: provenance::with_carried(text, &base, &[Part::Gate, Part::Writer])?,
        metrics: String::new(),
        input_size: description.size,
        in_thorax_frame: description.in_thorax_frame,
        decisions: Decisions::uncalibrated(rows.findings.iter().map(|&(id, _)| id)),
        known_answer: KnownAnswer { pixels: pixels.collect(), ..base.known_answer },
        timer: None,
        ..base
    };
    Ok(Bundle { manifest, graphs })
}

fn has_probabilities(study: &Scored) -> bool {
    let mut scores = study.scores.frontals().iter().flat_map(|it| &it.view.scores.raised);
    scores.all(|score| (-ROUNDING..=1.0 + ROUNDING).contains(score))
}

/// What became of each score.
fn summary(
    description: &Description,
    rows: &Rows,
    decisions: &Decisions,
    classifier: &Classifier,
) -> String {
    let row = |((id, members), rule): (&(_, Vec<usize>), &Rule)| {
        let names = members.iter().map(|&at| description.findings[at].as_str());
        let answers = [rule.thresholds.is_some(), rule.thresholds.is_some() && rule.proposes_side];
        let [assessed, sides] = answers.map(|it| if it { "yes" } else { "no" }.to_owned());
        vec![format!("`{id}`"), Vec::from_iter(names).join(", "), assessed, sides]
    };
    let headings = ["Finding", "From", "Assessed", "Sides"];
    let table = tables::table(&headings, rows.findings.iter().zip(&decisions.rules).map(row));
    let maps = match classifier.gives("evidence") {
        true => "The bundle has heat maps.",
        false => "The graph allows no heat maps, so the bundle has none and gives no sides.",
    };
    format!(
        "{table}\nA finding is assessed if a source has {} positives of it and the classifier shows skill. {maps}\n",
        calibrate::MIN_POSITIVES
    )
}
