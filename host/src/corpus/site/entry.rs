//! One row or line of a manifest, as people fill it in.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::findings::{Edits, Findings, Scheme, State};

use crate::corpus::completion::{Given, is_blank};
use crate::corpus::table::{identifier, plain};
use crate::corpus::{self, Label, ReaderContext, Split, StateSet, finding_names};

pub const PATH_NAMES: &str = "path|image|image path|file|file path|file name";
/// The earlier of two names for one thing wins.
const NAMES: [(&str, Column); 9] = [
    (PATH_NAMES, Column::Path),
    ("patient id|subject id|mrn|patient|subject", Column::Patient),
    ("study id|study uid|study instance uid|accession number|accession|study", Column::Study),
    ("view|view position|projection|frontal lateral", Column::View),
    ("split", Column::Split),
    ("findings", Column::Findings),
    ("report|report text|text", Column::Report),
    ("impression|conclusion", Column::Impression),
    ("labels|finding labels", Column::Labels),
];
const SPREADSHEET_ERRORS: [&str; 7] =
    ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "####"];
const NOTHING: [&str; 5] = ["", "nofinding", "nofindings", "none", "normal"];

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Path,
    Patient,
    Study,
    View,
    Split,
    /// A report's findings section, or else a list like `Labels`.
    Findings,
    /// It yields to `Findings`.
    Report,
    Impression,
    /// A list of the findings that are present.
    Labels,
    /// By its place in the scheme.
    Finding(usize),
}

/// By plain name, each with its rank among the names of that column.
pub struct Columns(HashMap<String, (usize, Column)>);

pub struct ListedImage {
    pub path: PathBuf,
    pub lateral: Option<bool>,
}

pub struct Entry {
    pub line: u64,
    pub images: Vec<ListedImage>,
    /// Empty if it is not given, like the three texts below.
    pub patient: String,
    pub study: String,
    pub report: String,
    pub impression: String,
    pub split: Option<Split>,
    pub labels: Given,
    /// The findings that a list names, if there is one.
    pub listed: Option<Vec<usize>>,
    /// An export leaves a finding out on purpose, so the labeller must not fill it in.
    pub is_exported: bool,
}

impl Columns {
    pub fn new(context: &ReaderContext) -> Self {
        let ranked = NAMES.iter().flat_map(|&(names, column)| {
            names.split('|').enumerate().map(move |(rank, name)| (name, (rank, column)))
        });
        let findings = finding_names::places(context.scheme, context.names).into_iter();
        let findings = findings.map(|(name, place)| (name, (0, Column::Finding(place))));
        Self(ranked.map(|(name, column)| (plain(name), column)).chain(findings).collect())
    }

    /// What each of these names stands for, if anything.
    pub fn of<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Option<Column>> {
        let found: Vec<_> = names.map(|name| self.0.get(&plain(name)).copied()).collect();
        let wins = |&(rank, column): &(usize, Column)| {
            found.iter().flatten().all(|other| other.1 != column || other.0 >= rank)
        };
        found.iter().map(|it| Some(it.filter(wins)?.1)).collect()
    }

    /// The places of the findings in a list such as `Effusion|Edema`.
    fn listed(&self, cell: &str) -> Result<Vec<usize>> {
        let names = cell.split(['|', ';', ',']).filter(|name| !NOTHING.contains(&&*plain(name)));
        let place = |name: &str| match self.0.get(&plain(name)) {
            Some(&(_, Column::Finding(place))) => Ok(place),
            _ => bail!("the label {:?} is no finding; `plainfilm model` lists them", name.trim()),
        };
        names.map(place).collect()
    }
}

fn label(cell: &str, place: usize, scheme: &Scheme) -> Result<Option<Label>> {
    let number = cell.replace(',', ".").replace('−', "-").parse::<f32>().ok();
    let states = match (number, &*cell.to_lowercase()) {
        (Some(1.0), _) | (_, "yes" | "y" | "true" | "positive" | "x") => {
            StateSet::only(State::Present)
        }
        (Some(0.0), _) | (_, "no" | "n" | "false" | "negative") => StateSet::NOT_RAISED,
        (Some(-1.0), _) => StateSet::only(State::Uncertain),
        _ => {
            let id = scheme.kinds()[place].id;
            let edits = Edits::parse(scheme, [&*format!("{id}={cell}")]).ok();
            let edits = edits.with_context(|| {
                format!("{id} is {cell:?}, not 1, 0, -1, yes, no or a state such as present:left")
            })?;
            let finding = &edits.applied_to(scheme, &Findings::default())[id];
            let is_known =
                !matches!(finding.state(), State::Undecided | State::NotAssessed | State::Obscured);
            let label = Label {
                side: finding.side(),
                severity: finding.severity(),
                ..StateSet::only(finding.state()).into()
            };
            return Ok(Some(label).filter(|_| is_known));
        }
    };
    Ok(Some(states.into()))
}

impl Entry {
    pub fn new(line: u64, scheme: &Scheme) -> Self {
        let (images, patient, study, report, impression, split, listed, is_exported) =
            Default::default();
        let labels = vec![None; scheme.kinds().len()];
        Self {
            line,
            images,
            patient,
            study,
            report,
            impression,
            split,
            labels,
            listed,
            is_exported,
        }
    }

    /// A view belongs to the last path, so paths come first.
    pub fn set(
        &mut self,
        column: Column,
        cell: &str,
        columns: &Columns,
        scheme: &Scheme,
    ) -> Result<()> {
        let cell = cell.trim();
        match column {
            _ if is_blank(cell) => {}
            _ if SPREADSHEET_ERRORS.iter().any(|error| cell.starts_with(error)) => {
                bail!("a cell holds the spreadsheet's error {cell}")
            }
            Column::Path => self
                .images
                .push(ListedImage { path: cell.replace('\\', "/").into(), lateral: None }),
            Column::Patient => self.patient = identifier(cell)?,
            Column::Study => self.study = identifier(cell)?,
            Column::View => {
                let lateral = corpus::is_lateral(cell).with_context(|| {
                    format!("the view is {cell:?}, not frontal, PA, AP or lateral")
                })?;
                self.images.last_mut().into_iter().for_each(|image| image.lateral = Some(lateral));
            }
            Column::Split => {
                self.split =
                    Some(Split::named(cell).with_context(|| {
                        format!("the split is {cell:?}, not train, val or test")
                    })?)
            }
            Column::Findings => match columns.listed(cell) {
                Ok(listed) if !cell.ends_with('.') => self.listed = Some(listed),
                _ => self.report = cell.to_owned(),
            },
            Column::Report if self.report.is_empty() => self.report = cell.to_owned(),
            Column::Report => {}
            Column::Impression => self.impression = cell.to_owned(),
            // A finding may have several columns, as a lesion has NIH's Mass and Nodule.
            Column::Finding(place) => {
                let both = self.labels[place].into_iter().chain(label(cell, place, scheme)?);
                self.labels[place] =
                    both.max_by_key(|it| (it.target.is_raised(), it.target.truth()));
            }
            Column::Labels => self.listed = Some(columns.listed(cell)?),
        }
        Ok(())
    }

    /// With another row of its study.
    pub fn merge(&mut self, other: Self, scheme: &Scheme) -> Result<()> {
        let differs = |what: &str| {
            format!("its {what} differs from that in line {}, of the same study", self.line)
        };
        for (kind, (own, theirs)) in
            scheme.kinds().iter().zip(self.labels.iter_mut().zip(other.labels))
        {
            ensure!(own.zip(theirs).is_none_or(|(own, theirs)| own == theirs), differs(&kind.id));
            *own = own.or(theirs);
        }
        for (what, own, theirs) in [
            ("report", &mut self.report, other.report),
            ("impression", &mut self.impression, other.impression),
        ] {
            ensure!(own.is_empty() || theirs.is_empty() || *own == theirs, differs(what));
            if own.is_empty() {
                *own = theirs;
            }
        }
        ensure!(
            self.split.zip(other.split).is_none_or(|(own, theirs)| own == theirs),
            differs("split")
        );
        self.split = self.split.or(other.split);
        for image in other.images {
            if self.images.iter().all(|own| own.path != image.path) {
                self.images.push(image);
            }
        }
        Ok(())
    }
}
