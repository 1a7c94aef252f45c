//! `recalibrate`: a bundle's probabilities and thresholds, fitted again to a site's own studies.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::reading::{Calibration, Rule, log_odds};

use plainfilm_models::findings::State;

use super::output::{check_destination, model_version, write_bundle};
use super::{calibrate, provenance};
use crate::corpus::{self, LabelRules, Source, Split};
use crate::metrics::scoring::{self, Scored};
use crate::recipe::Part;

#[derive(clap::Args)]
pub struct Request {
    bundle: PathBuf,
    /// The folder that holds site/
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The site's studies, as READER or NAME=READER[:PATH]
    #[arg(long, value_name = "SOURCE", default_value = "site")]
    source: Source,
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// [default: the bundle's, with +site]
    #[arg(long, value_name = "VERSION", value_parser = model_version)]
    model_version: Option<String>,
}

/// The probability that `new` gives to the score to which `old` gave this one.
fn carried_over(probability: f32, old: Calibration, new: Calibration) -> f32 {
    let score = 1.0 / (1.0 + ((old.intercept - log_odds(probability)) / old.slope).exp());
    new.apply(score)
}

/// Signers miss some of what a model calls absent, and those misses are labelled absent. So for an
/// urgent finding, the new rule never rules out a study that the old one did not.
fn guarded(mut new: Rule, old: Rule) -> Rule {
    if let Some((own, before)) = new.thresholds.as_mut().zip(old.thresholds) {
        own.absent_below = own.absent_below.min(carried_over(
            before.absent_below,
            old.calibration,
            new.calibration,
        ));
    }
    new
}

pub fn recalibrate(request: &Request) -> Result<String> {
    let model =
        Model::open(&request.bundle).with_context(|| request.bundle.display().to_string())?;
    check_destination(&request.out)?;
    ensure!(
        fs::canonicalize(&request.out).ok() != fs::canonicalize(&request.bundle).ok(),
        "--out names the bundle itself; keep the original"
    );
    let mut bundle = model.bundle().clone();
    let (analyser, manifest) = (model.analyser()?, &mut bundle.manifest);
    let rules = LabelRules::new(model.scheme(), model.language()?);
    let studies =
        corpus::read_without_leaks(&request.data, std::slice::from_ref(&request.source), &rules)?;
    let mut scored = Vec::new();
    // On studies that it has learnt, any model shows skill.
    let is_new_to_it = provenance::recipe_of(manifest, Part::Classifier)
        .is_ok_and(|it| it.sources.iter().all(|own| own.id.reader != request.source.id.reader));
    for split in [Split::Val].into_iter().chain(is_new_to_it.then_some(Split::Train)) {
        scored.extend(scoring::score(analyser, &studies, split)?.scored);
    }

    let (decisions, mut changed) = (&mut manifest.decisions, 0);
    let mut table = format!(
        "{:<28}{:>10}  {:<26}{}\n",
        "Finding", "Positives", "Called absent, of them", "Left undecided, of all"
    );
    for (place, kind) in manifest.scheme.kinds().iter().enumerate() {
        let Some(observation) = decisions.observation_of(kind.id) else { continue };
        let (old, weight) = (decisions.rules[observation.row()], decisions.lateral_weight);
        let Some(new) =
            calibrate::refitted(old, &scored, (place, observation), weight, kind.urgent)
        else {
            continue;
        };
        if new.thresholds.is_none() {
            writeln!(table, "{:<28}these studies show no skill, so its rule is kept", kind.id)?;
            continue;
        }
        let new = if kind.urgent { guarded(new, old) } else { new };
        (decisions.rules[observation.row()], changed) = (new, changed + 1);
        let positives =
            || scored.iter().filter(|it| it.study.labels[kind.id].reference.truth() == Some(true));
        let change = |studies: Vec<&Scored>, state: State| {
            let count = |rule: Rule| {
                let has_state = |it: &&&Scored| {
                    rule.state(rule.calibration.apply(it.scores.score(observation, weight)))
                        == state
                };
                rule.thresholds.map_or("not assessed".to_owned(), |_| {
                    studies.iter().filter(has_state).count().to_string()
                })
            };
            format!("{} to {}", count(old), count(new))
        };
        let (missed, undecided) = (
            change(positives().collect(), State::Absent),
            change(scored.iter().collect(), State::Undecided),
        );
        writeln!(table, "{:<28}{:>10}  {missed:<26}{undecided}", kind.id, positives().count())?;
    }
    ensure!(
        changed > 0,
        "no finding has {} positives, as many negatives and signs of skill among the {} studies that can be used",
        calibrate::MIN_POSITIVES,
        scored.len()
    );
    let any = (manifest.scheme.kinds().len(), decisions.any_finding());
    let refitted =
        calibrate::refitted(decisions.rules[0], &scored, any, decisions.lateral_weight, false);
    decisions.abnormal = refitted.map(|rule| rule.calibration).or(decisions.abnormal);
    manifest.model_version =
        request.model_version.clone().unwrap_or(format!("{}+site", manifest.model_version));
    write_bundle(bundle, &request.out)?;
    writeln!(
        table,
        "\nOn the {} studies that it was fitted to; `eval --split test` uses others. The other findings keep their rules.",
        scored.len()
    )?;
    Ok(table)
}

#[cfg(test)]
mod tests {
    use plainfilm_models::reading::Thresholds;

    use super::*;

    #[test]
    fn an_urgent_finding_is_ruled_out_no_more_often_than_before() {
        let rule = |slope, intercept, absent_below| Rule {
            finding: plainfilm_models::findings::FindingId::of("pneumothorax"),
            calibration: Calibration { slope, intercept },
            thresholds: Some(Thresholds { absent_below, present_from: 0.9 }),
            proposes_side: false,
            proposes_severity: false,
        };
        let absent = |rule: Rule| {
            (1..1000)
                .filter(|&n| rule.state(rule.calibration.apply(n as f32 / 1000.0)) == State::Absent)
                .count()
        };
        let (old, lax, strict) = (rule(0.8, -1.0, 0.05), rule(1.3, 0.5, 0.6), rule(1.3, 0.5, 0.01));
        assert!(absent(lax) > absent(old) && absent(strict) < absent(old));
        assert_eq!(
            [absent(guarded(lax, old)), absent(guarded(strict, old))],
            [absent(old), absent(strict)]
        );
    }
}
