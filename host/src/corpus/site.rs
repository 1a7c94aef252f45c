//! A hospital's own studies, as `plainfilm export-training` writes them.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::{Edits, Finding, Findings, Scheme, State};
use serde::Deserialize;

use super::{Image, Label, Source, Split, StateSet, Study};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Row {
    format: u32,
    study: String,
    patient: String,
    images: Vec<View>,
    findings: BTreeMap<String, String>,
    report: String,
    impression: String,
}

#[derive(Deserialize)]
struct View {
    path: PathBuf,
    view: String,
}

pub fn read(folder: &Path, scheme: &Scheme) -> Result<Vec<Study>> {
    let path = folder.join("manifest.jsonl");
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let (mut studies, mut ids) = (Vec::new(), HashSet::new());
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let study = study(line, folder, scheme);
        let study = study.with_context(|| format!("{}, line {number}", path.display()))?;
        // Exports that overlap may be joined.
        studies.extend(ids.insert(study.id.clone()).then_some(study));
    }
    studies.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(studies)
}

fn study(line: &str, folder: &Path, scheme: &Scheme) -> Result<Study> {
    let row: Row = serde_json::from_str(line)?;
    ensure!(
        row.format <= FORMAT,
        "it has format {}, and this release reads up to {FORMAT}",
        row.format
    );
    let known = row.findings.iter().filter(|(id, _)| scheme.place_of(id).is_some());
    let typed: Vec<String> = known.map(|(id, finding)| format!("{id}={finding}")).collect();
    let edits = Edits::parse(scheme, typed.iter().map(String::as_str))?;
    let unknown: Findings = scheme.kinds().iter().map(|_| State::NotAssessed.into()).collect();
    let patient = format!("site-{}", row.patient);
    let image =
        |view: View| Image { path: folder.join(view.path), lateral: view.view == "lateral" };
    Ok(Study {
        source: Source::Site,
        id: row.study,
        split: Split::by_hash(&patient),
        patient,
        images: row.images.into_iter().map(image).collect(),
        labels: labels(&edits.applied_to(scheme, &unknown), scheme),
        boxes: Vec::new(),
        report: Some(row.report),
        impression: row.impression,
        groups: Vec::new(),
    })
}

fn labels(findings: &Findings, scheme: &Scheme) -> Vec<Label> {
    let label = |finding: Finding| match finding.state {
        State::Undecided | State::NotAssessed => StateSet::UNKNOWN.into(),
        state => {
            Label { side: finding.side, severity: finding.severity, ..StateSet::only(state).into() }
        }
    };
    let mut labels: Vec<Label> = findings.iter().map(label).collect();
    // Beside a consolidation, an absent lung opacity means "no other".
    for (part, wider) in scheme.parts() {
        if findings[part].state.is_raised() && !findings[wider].state.is_raised() {
            labels[wider] = StateSet::UNKNOWN.into();
        }
    }
    let any_finding = match findings.iter().any(|finding| finding.state.is_raised()) {
        true => StateSet::RAISED,
        false if findings.iter().any(|finding| finding.state == State::Absent) => {
            StateSet::NOT_RAISED
        }
        false => StateSet::UNKNOWN,
    };
    labels.push(any_finding.into());
    labels
}
