//! What the device makes of each study, and TS-MRGen's four conditions (its section 4.2).

use std::collections::HashMap;

use anyhow::Result;
use plainfilm_models::bundle::Manifest;
use plainfilm_models::decision::Assessment;
use plainfilm_models::findings::{Findings, State};
use plainfilm_models::runtime::{Timer, Writer};
use plainfilm_models::text::{Report, prose};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Map, Value, json};

use super::reports::{Benchmark, System};
use super::scoring::Scored;
use crate::corpus::Study;
use crate::progress;

/// The simulated radiologist leaves a positive alone from this probability on.
const TRUSTED_FROM: f32 = 0.9;

pub struct Draft<'a> {
    pub study: &'a Study,
    pub assessment: Assessment,
    pub report: Report,
    /// Only where there is a real report to hold it against.
    by_timer: Option<Vec<Vec<String>>>,
}

pub fn drafts<'a>(
    scored: &[Scored<'a>],
    manifest: &Manifest,
    writer: &Writer,
    timer: Option<&Timer>,
) -> Result<Vec<Draft<'a>>> {
    let bar = progress::bar("writing", scored.len());
    let draft = |Scored { study, scores, .. }: &Scored<'a>| {
        bar.inc(1);
        let assessment = manifest.decisions.assess(&manifest.scheme, scores);
        let timer = timer.filter(|_| study.report.is_some());
        let by_timer = timer.map(|timer| timer.write(scores, writer.language())).transpose()?;
        Ok(Draft { study, report: writer.write(&assessment.findings)?, assessment, by_timer })
    };
    scored.par_iter().map(draft).collect()
}

impl Draft<'_> {
    pub fn to_json(&self, manifest: &Manifest, writer: &Writer) -> Value {
        let Self { study, assessment: found, report, by_timer } = self;
        let finding = |place: usize| {
            let (state, label) =
                (found.findings[place].to_string(), study.labels[place].reference.truth());
            json!({"probability": found.probabilities[place], "state": state, "label": label})
        };
        let kinds = manifest.scheme.kinds().iter().enumerate();
        let findings: Map<_, _> =
            kinds.map(|(place, kind)| (kind.id.clone(), finding(place))).collect();
        let suggestions =
            by_timer.as_ref().map(|text| writer.language().suggestions(&found.findings, text));
        json!({
            "source": study.source.name(), "id": study.id, "abnormal_probability": found.abnormal_probability,
            "findings": findings, "report": report.findings_text, "repaired": report.repaired,
            "suggestions": suggestions,
        })
    }

    /// An oracle: all but the sure positives come from the study's own labels.
    fn modified(&self) -> Findings {
        let Assessment { findings, probabilities, .. } = &self.assessment;
        let gold = self.study.findings();
        let is_trusted = |place: usize| {
            findings[place].state == State::Present && probabilities[place] >= TRUSTED_FROM
        };
        (0..probabilities.len())
            .map(|place| if is_trusted(place) { findings[place] } else { gold[place] })
            .collect()
    }
}

/// Each with the name of its file. A study that was refused has an empty report, except from gold labels.
pub fn conditions(
    benchmark: &Benchmark,
    drafts: &[Draft],
    writer: &Writer,
) -> Result<Vec<(&'static str, System)>> {
    let by_id: HashMap<&String, &Draft> =
        drafts.iter().map(|draft| (&draft.study.id, draft)).collect();
    let each = |write: &(dyn Fn(&Draft) -> Result<String> + Sync)| {
        let report =
            |study: &&Study| by_id.get(&study.id).map_or(Ok(String::new()), |draft| write(draft));
        benchmark.studies.par_iter().map(report).collect::<Result<Vec<_>>>()
    };
    let write = |findings: Findings| Ok(writer.write(&findings)?.findings_text);
    let gold =
        benchmark.studies.par_iter().map(|study| write(study.findings())).collect::<Result<_>>()?;
    let mut all = vec![("gold-labels", "gold labels (oracle)", gold)];
    if drafts.iter().any(|draft| draft.by_timer.is_some()) {
        let reports = each(&|draft| Ok(prose(draft.by_timer.as_deref().unwrap_or_default())))?;
        all.push(("end-to-end", "end to end (TIMER)", reports));
    }
    all.push(("two-stage", "two-stage", each(&|draft| Ok(draft.report.findings_text.clone()))?));
    all.push(("modified", "two-stage, modified (oracle)", each(&|draft| write(draft.modified()))?));
    Ok(all
        .into_iter()
        .map(|(file, name, reports)| (file, benchmark.score(name, reports)))
        .collect())
}
