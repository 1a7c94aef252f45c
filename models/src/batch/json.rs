//! The JSON that `draft`, `describe` and `studies` print, and that Python gets.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::anatomy::Flaw;
use crate::draft::{Draft, Entry, Outcome, Priority, Record};
use crate::findings::{FindingId, Modifier, Occurrence, Rest, RuleName, State};
use crate::notice::{NOTICE, notice};

/// Whose answer it is.
#[derive(Default)]
pub struct Subject {
    pub files: Vec<PathBuf>,
    pub study_uid: Option<String>,
    pub patient: Patient,
}

/// Empty unless it was asked for.
#[derive(Default, PartialEq)]
pub struct Patient {
    pub name: Option<String>,
    pub id: Option<String>,
}

/// Every key is always there, so that a reader need not ask.
#[derive(Serialize)]
pub struct DraftLine {
    pub files: Vec<String>,
    pub study_uid: Option<String>,
    pub patient_name: Option<String>,
    pub patient_id: Option<String>,
    pub status: &'static str,
    pub reason: Option<String>,
    pub model: Option<String>,
    pub abnormal_probability: Option<f64>,
    #[serde(serialize_with = "in_order")]
    findings: Vec<(FindingId, FindingLine)>,
    pub report: Option<String>,
    pub impression: Option<String>,
    pub checked: Option<bool>,
    pub undecided: Option<Vec<FindingId>>,
    pub not_assessed: Option<Vec<FindingId>>,
    pub repaired: bool,
    pub notes: Vec<String>,
    pub heat_maps: Vec<String>,
    pub masks: Vec<String>,
    pub rest_normal: bool,
    pub priority: Option<Priority>,
    pub likely_normal: bool,
    pub measurements: Measurements,
    pub quality: Vec<Flaw>,
    pub notice: String,
}

/// One that cannot be made is null.
#[derive(Serialize)]
pub struct Measurements {
    pub cardiothoracic_ratio: Option<f64>,
}

#[derive(Serialize)]
struct FindingLine {
    probability: Option<f64>,
    state: State,
    modifiers: Vec<Modifier>,
    because: Vec<RuleName>,
    edited: bool,
    covered: bool,
    occurrences: Vec<Occurrence>,
}

impl DraftLine {
    /// Without a record, the study is only received.
    pub fn new(subject: &Subject, record: Option<&Record>) -> Self {
        let outcome = record.map(|record| &record.outcome);
        let draft = outcome.and_then(|outcome| outcome.draft().ok());
        let entries = draft.iter().flat_map(|draft| &draft.findings);
        let ids_in =
            |state| draft.map(|draft| draft.in_state(state).map(|entry| entry.id).collect());
        Self {
            files: names(&subject.files),
            study_uid: subject.study_uid.clone(),
            patient_name: subject.patient.name.clone(),
            patient_id: subject.patient.id.clone(),
            status: outcome.map_or("received", Outcome::word),
            reason: outcome.and_then(|outcome| outcome.draft().err()).map(Into::into),
            model: record.map(|record| record.model.clone()),
            abnormal_probability: draft.and_then(|draft| draft.abnormal_probability).map(rounded),
            findings: entries.map(|entry| (entry.id, FindingLine::new(entry))).collect(),
            report: draft.map(|draft| draft.report.clone()),
            impression: draft.map(|draft| draft.impression.clone()),
            checked: draft.map(|draft| draft.checked),
            undecided: ids_in(State::Undecided),
            not_assessed: ids_in(State::NotAssessed),
            repaired: draft.is_some_and(|draft| draft.repaired),
            notes: record.map(|record| record.notes.clone()).unwrap_or_default(),
            heat_maps: Vec::new(),
            masks: Vec::new(),
            measurements: Measurements {
                cardiothoracic_ratio: draft
                    .and_then(|draft| draft.ratio.as_ref())
                    .map(|it| rounded(it.lines.ratio())),
            },
            quality: draft.map(|draft| draft.quality.clone()).unwrap_or_default(),
            priority: draft.map(Draft::priority),
            likely_normal: draft.is_some_and(|draft| draft.priority() == Priority::LikelyNormal),
            rest_normal: draft.is_some_and(|draft| draft.rest != Rest::Unreviewed),
            notice: draft.map_or(NOTICE.to_owned(), notice),
        }
    }
}

impl FindingLine {
    fn new(entry: &Entry) -> Self {
        Self {
            probability: entry.probability.map(rounded),
            state: entry.state(),
            modifiers: entry.modifiers.clone(),
            because: entry.because.clone(),
            edited: entry.edited,
            covered: entry.covered,
            occurrences: entry.finding.occurrences().to_vec(),
        }
    }
}

fn in_order<S: Serializer>(
    findings: &[(FindingId, FindingLine)],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(findings.iter().map(|(id, finding)| (id, finding)))
}

pub fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

fn rounded(probability: f32) -> f64 {
    (f64::from(probability) * 1e6).round() / 1e6
}
