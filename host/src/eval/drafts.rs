//! What the device makes of each study, and TS-MRGen's four conditions (its section 4.2).

use std::collections::HashMap;

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::draft::{Draft, Entry, Proposal};
use plainfilm_models::findings::{Edit, Edits, Findings, Rest, State};
use plainfilm_models::text::prose;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Map, Value, json};

use super::reports::{Benchmark, System};
use crate::corpus::Study;
use crate::metrics::scoring::Scored;
use crate::progress;

/// The simulated radiologist leaves a positive alone from this probability on.
const TRUSTED_FROM: f32 = 0.9;

pub const TWO_STAGE: &str = "two-stage";

pub struct DraftedStudy<'a> {
    pub study: &'a Study,
    pub proposal: Proposal,
    pub draft: Draft,
    /// Only where there is a real report to hold it against.
    by_timer: Option<Vec<Vec<String>>>,
}

pub fn drafts<'a>(scored: &[Scored<'a>], model: &Model) -> Result<Vec<DraftedStudy<'a>>> {
    let bar = progress::bar("writing", scored.len());
    let draft = |Scored { study, scores, .. }: &Scored<'a>| {
        bar.inc(1);
        let proposal = model.propose(scores);
        let draft = model.word(&proposal, &Edits::default())?;
        let has_timer = model.manifest().timer.is_some() && study.report.is_some();
        let by_timer = has_timer.then(|| model.timer_text(scores)).transpose()?;
        Ok(DraftedStudy { study, proposal, draft, by_timer })
    };
    scored.par_iter().map(draft).collect()
}

impl DraftedStudy<'_> {
    pub fn to_json(&self) -> Value {
        let Self { study, draft, .. } = self;
        let finding = |entry: &Entry| {
            let (state, label) =
                (entry.finding.to_string(), study.labels[entry.id].reference.truth());
            (
                entry.id.to_string(),
                json!({"probability": entry.probability, "state": state, "label": label}),
            )
        };
        let findings: Map<_, _> = draft.findings.iter().map(finding).collect();
        json!({
            "source": study.source.name(), "id": study.id, "abnormal_probability": draft.abnormal_probability,
            "findings": findings, "report": draft.report, "repaired": draft.repaired,
        })
    }

    /// An oracle: all but the sure positives come from the study's own labels.
    fn modified(&self) -> Findings {
        let mut findings = self.study.labels.findings();
        for entry in self
            .draft
            .in_state(State::Present)
            .filter(|entry| entry.probability >= Some(TRUSTED_FROM))
        {
            findings.set(entry.id, entry.finding.clone());
        }
        findings
    }
}

/// Each with the name of its file. A study that was refused has an empty report, except from gold labels.
pub fn conditions(
    benchmark: &Benchmark,
    drafts: &[DraftedStudy],
    model: &Model,
) -> Result<Vec<(&'static str, System)>> {
    let by_id: HashMap<&String, &DraftedStudy> = drafts
        .iter()
        .filter(|draft| draft.study.report.is_some())
        .map(|draft| (&draft.study.id, draft))
        .collect();
    let each = |write: &(dyn Fn(&DraftedStudy) -> Result<String> + Sync)| {
        let report =
            |study: &&Study| by_id.get(&study.id).map_or(Ok(String::new()), |draft| write(draft));
        benchmark.studies.par_iter().map(report).collect::<Result<Vec<_>>>()
    };
    let write = |findings: Findings| Ok(model.writer()?.write(&findings)?.findings_text);
    let gold = benchmark
        .studies
        .par_iter()
        .map(|study| write(study.labels.findings()))
        .collect::<Result<_>>()?;
    let mut all = vec![("gold-labels", "gold labels (oracle)", gold)];
    if drafts.iter().any(|draft| draft.by_timer.is_some()) {
        let reports = each(&|draft| Ok(prose(draft.by_timer.as_deref().unwrap_or_default())))?;
        all.push(("end-to-end", "end to end (TIMER)", reports));
    }
    all.push((TWO_STAGE, TWO_STAGE, each(&|draft| Ok(draft.draft.report.clone()))?));
    let rest_normal = |mut edits: Edits| {
        edits.rest = Rest::PreviewedNormal;
        edits
    };
    let signed = |draft: &DraftedStudy| {
        Ok(model.word(&draft.proposal, &rest_normal(Edits::default()))?.report)
    };
    all.push(("rest-normal", "two-stage, with the rest normal", each(&signed)?));
    let described = |study: &&Study| {
        let real = model.language()?.label(study.report.as_deref().unwrap_or_default());
        let raised = real.iter().filter(|(_, finding)| finding.state().is_raised());
        let edits = raised.map(|(id, finding)| Edit { id, finding: finding.clone() }).collect();
        Ok(model.describe(&rest_normal(edits))?.report)
    };
    let described = benchmark.studies.par_iter().map(described).collect::<Result<_>>()?;
    all.push(("described", "the real report's findings, with the rest normal (oracle)", described));
    all.push(("modified", "two-stage, modified (oracle)", each(&|draft| write(draft.modified()))?));
    Ok(all
        .into_iter()
        .map(|(file, name, reports)| (file, benchmark.score(name, reports)))
        .collect())
}
