//! The Indiana University collection (Demner-Fushman et al. 2016), with R2Gen's split and
//! CheXbert's labels.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::findings::{FindingId, Scheme, Severity, Side, State};

use super::finding_names::SourceNames;
use super::image_index::{self, ImageIndex};
use super::iu_reports::{self, IuReport};
use super::table::{Table, plain};
use super::{
    HELD_OUT, ImageFile, Label, Labels, ReaderContext, Split, StateSet, Study, completion, r2gen,
};

/// CheXbert reads this sentence as cardiomegaly. The MeSH coders never do.
const MISREAD_TEMPLATE: &str = "heart and lungs have xxxx xxxx in the interval";

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let reports = iu_reports::read(folder)?;
    let splits = read_splits(&folder.join("annotation.json"))?;
    let chexbert = read_chexbert(&folder.join("chexbert_labels.csv"), context.names)?;
    let laterals = read_projections(&folder.join("indiana_projections.csv"))?;
    let index = ImageIndex::of(folder)?;
    if let Some(uid) = splits.keys().filter(|uid| !reports.contains_key(uid)).min() {
        bail!("CXR{uid} is in annotation.json but has no XML report");
    }
    let images = || {
        reports.values().flat_map(|report| &report.image_ids).filter(|id| index.find(id).is_some())
    };
    let unlisted = images().filter(|id| !laterals.contains_key(&image_index::key(id))).count();
    ensure!(
        unlisted < images().count(),
        "no image in {} has a report and a projection",
        folder.display()
    );
    if unlisted > 0 {
        eprintln!("iu-xray: left out {unlisted} images that indiana_projections.csv does not list");
    }

    let mut studies = Vec::new();
    for (uid, report) in reports {
        let id = format!("CXR{uid}");
        let image = |id: &String| {
            Some(ImageFile::new(index.find(id)?.clone(), *laterals.get(&image_index::key(id))?))
        };
        let states = chexbert.get(&uid);
        ensure!(
            states.is_some() || !splits.contains_key(&uid),
            "{id} is in annotation.json but not in chexbert_labels.csv"
        );
        studies.push(Study {
            source: context.source,
            patient: id.clone(),
            split: splits.get(&uid).copied().unwrap_or_else(|| Split::by_hash(&id, HELD_OUT)),
            images: report.image_ids.iter().filter_map(image).collect(),
            labels: labels(&report, states.map(Vec::as_slice), context),
            extra_report: Some(report.findings.clone())
                .filter(|text| states.is_none() && !text.is_empty()),
            report: states.map(|_| report.findings),
            impression: report.impression,
            groups: Vec::new(),
            id,
        });
    }
    Ok(studies)
}

fn labels(
    report: &IuReport,
    chexbert: Option<&[Option<State>]>,
    context: &ReaderContext,
) -> Labels {
    let ReaderContext { scheme, names, .. } = *context;
    let misread = report.findings.to_lowercase().contains(MISREAD_TEMPLATE);
    let mut labels = context.unknown_labels();
    for (place, id) in scheme.ids().enumerate() {
        let mut label = mesh_label(report, scheme, id, &names[place].mesh);
        if misread && id == "cardiomegaly" {
            label = StateSet::UNKNOWN.into();
        } else if let Some(state) = chexbert.and_then(|states| states[place]) {
            // The coders also read the impression, which CheXbert was not given.
            let missed = label.target == StateSet::RAISED && !state.is_raised();
            label.reference = StateSet::only(state);
            label.target = if missed { StateSet::RAISED } else { label.reference };
        }
        labels[id] = label;
    }
    let raised = |label: &Label| label.target.is_raised() == Some(true);
    for (part, wider) in scheme.parts() {
        if raised(&labels[part]) && !raised(&labels[wider]) {
            labels[wider].target = StateSet::UNKNOWN;
        }
    }
    let any_finding = match (report.mesh == [["normal"]], labels.rows().iter().any(raised)) {
        (true, false) => StateSet::NOT_RAISED,
        (false, true) => StateSet::RAISED,
        _ => StateSet::UNKNOWN,
    };
    labels.set_any_finding(any_finding);
    labels
}

fn mesh_label(report: &IuReport, scheme: &Scheme, id: FindingId, patterns: &[String]) -> Label {
    if patterns.is_empty() || report.mesh.is_empty() || report.mesh == [["no indexing"]] {
        return StateSet::UNKNOWN.into();
    }
    let matches = |term: &[String], pattern: &str| {
        pattern.split('/').next() == term.first().map(String::as_str)
            && pattern.split('/').all(|part| term.iter().any(|own| own == part))
    };
    let terms =
        report.mesh.iter().filter(|term| patterns.iter().any(|pattern| matches(term, pattern)));
    let words: Vec<&str> = terms.flatten().map(String::as_str).collect();
    let side =
        |word: &&str| if *word == "lingula" { Some(Side::Left) } else { Side::from_word(word) };
    let severity = |word: &&str| match *word {
        "small" | "borderline" => Some(Severity::Mild),
        "large" => Some(Severity::Severe),
        word => Severity::from_word(word),
    };
    let side = words.iter().filter_map(side).reduce(Side::and);
    Label {
        coded: Some(!words.is_empty()),
        side: side.filter(|_| scheme.is_sided(id)),
        severity: words.iter().filter_map(severity).max().filter(|_| scheme.is_graded(id)),
        ..StateSet::raised_if(!words.is_empty()).into()
    }
}

/// `CXR12_IM-0133` is report 12.
pub fn uid_of(id: &str) -> Option<u32> {
    image_index::key(id).split('_').next()?.parse().ok()
}

fn read_splits(path: &Path) -> Result<HashMap<u32, Split>> {
    let mut splits = HashMap::new();
    for (split, r2gen::Entry { id, .. }) in r2gen::entries(path)? {
        let uid =
            uid_of(&id).with_context(|| format!("{}: {id:?} is no study id", path.display()))?;
        ensure!(
            *splits.entry(uid).or_insert(split) == split,
            "{}: {id} is in two splits",
            path.display()
        );
    }
    Ok(splits)
}

/// By uid, then by place in the scheme.
fn read_chexbert(path: &Path, names: &[SourceNames]) -> Result<HashMap<u32, Vec<Option<State>>>> {
    let columns = || names.iter().map(|names| names.chexbert.as_deref());
    let table =
        Table::read(path, &["Id"].into_iter().chain(columns().flatten()).collect::<Vec<_>>())?;
    let mut labels = HashMap::new();
    for row in table.rows() {
        let id = row.required("Id")?;
        let uid = uid_of(id).ok_or_else(|| row.fault(format!("{id:?} is no study id")))?;
        let state = |column: &str| completion::chexpert_state(&row, column);
        let states = columns().map(|column| column.map(state).transpose());
        let states: Vec<_> = states.collect::<Result<_>>()?;
        if labels.insert(uid, states.clone()).is_some_and(|earlier| earlier != states) {
            return Err(row.fault(format!("{id} has other labels in an earlier row")));
        }
    }
    Ok(labels)
}

/// Whether each image is a lateral.
fn read_projections(path: &Path) -> Result<HashMap<String, bool>> {
    let table = Table::read(path, &["filename", "projection"])?;
    let mut laterals = HashMap::new();
    for row in table.rows() {
        let lateral = match plain(row.text("projection")).as_str() {
            "frontal" => false,
            "lateral" => true,
            other => {
                return Err(row.fault(format!("projection is {other:?}, not Frontal or Lateral")));
            }
        };
        laterals.insert(image_index::key(row.required("filename")?), lateral);
    }
    Ok(laterals)
}
