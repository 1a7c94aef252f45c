//! An answer that needs no bundle to be read: what is printed, stored and sent.

use std::path::PathBuf;

use plainfilm_models::findings::{Finding, State};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const NOTICE: &str =
    "Unreviewed draft for research use. Not a medical device; not for diagnosis.";
pub const SIGNED_NOTICE: &str =
    "Drafted with research software that is not a certified medical device.";
pub const NOTHING_STATED: &str = "No finding is stated.";
const UNCHECKED: &str =
    "TIMER's text is not checked against the findings, and may contradict them.";

/// The study store keeps these, so a change needs a migration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub model: String,
    /// What a reader should know about the images, such as one that was left out.
    pub notes: Vec<String>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Drafted(Draft),
    NotAnalysed(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The probabilities are `None` without an image.
    pub abnormal_probability: Option<f32>,
    /// In the scheme's order.
    pub findings: Vec<Entry>,
    pub report: String,
    pub impression: String,
    pub repaired: bool,
    /// False when the report is TIMER's.
    pub checked: bool,
    /// Sentences of TIMER's that a person might add.
    pub suggestions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub name: String,
    pub urgent: bool,
    pub probability: Option<f32>,
    /// The classifier's own.
    pub proposed: Finding,
    /// After a person's edits.
    pub finding: Finding,
    pub edited: bool,
}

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

impl Outcome {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Drafted(_) => "drafted",
            Self::NotAnalysed(_) => "not_analysed",
            Self::Failed(_) => "failed",
        }
    }

    /// The draft, or why there is none.
    pub fn draft(&self) -> Result<&Draft, &str> {
        match self {
            Self::Drafted(draft) => Ok(draft),
            Self::NotAnalysed(reason) | Self::Failed(reason) => Err(reason),
        }
    }
}

impl Draft {
    pub fn notice(&self) -> String {
        if self.checked { NOTICE.to_owned() } else { format!("{NOTICE}\n{UNCHECKED}") }
    }

    pub fn in_state(&self, state: State) -> impl Iterator<Item = &Entry> {
        self.findings.iter().filter(move |entry| entry.finding.state == state)
    }

    pub fn names_in(&self, state: State) -> String {
        self.in_state(state).map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// The places of the findings in question that the model can point at, most pressing first.
    pub fn places_with_heat_maps(&self) -> Vec<usize> {
        let has_map = |entry: &Entry| {
            entry.finding.state.is_in_question() && entry.proposed.state != State::NotAssessed
        };
        let mut places: Vec<usize> =
            (0..self.findings.len()).filter(|&place| has_map(&self.findings[place])).collect();
        places.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|place| &self.findings[place]);
            let rank = |entry: &Entry| {
                (entry.finding.state, !(entry.urgent && entry.finding.state.is_raised()))
            };
            rank(a)
                .cmp(&rank(b))
                .then(b.probability.unwrap_or(0.0).total_cmp(&a.probability.unwrap_or(0.0)))
        });
        places
    }
}

/// Every key is always there, so that a reader need not ask. Without a record, the study is only received.
pub fn to_json(subject: &Subject, record: Option<&Record>) -> Value {
    let outcome = record.map(|record| &record.outcome);
    let draft = outcome.and_then(|outcome| outcome.draft().ok());
    let entry = |entry: &Entry| {
        let value = json!({
            "probability": entry.probability.map(rounded),
            "state": entry.finding.state,
            "modifiers": entry.finding.modifiers().collect::<Vec<_>>(),
            "edited": entry.edited,
        });
        (entry.id.clone(), value)
    };
    let ids_in =
        |state| draft.map(|draft| draft.in_state(state).map(|entry| &entry.id).collect::<Vec<_>>());
    json!({
        "files": names(&subject.files),
        "study_uid": subject.study_uid,
        "patient_name": subject.patient.name,
        "patient_id": subject.patient.id,
        "status": outcome.map_or("received", Outcome::status),
        "reason": outcome.and_then(|outcome| outcome.draft().err()),
        "model": record.map(|record| &record.model),
        "abnormal_probability": draft.and_then(|draft| draft.abnormal_probability).map(rounded),
        "findings": draft.iter().flat_map(|draft| &draft.findings).map(entry).collect::<Map<_, _>>(),
        "report": draft.map(|draft| &draft.report),
        "impression": draft.map(|draft| &draft.impression),
        "checked": draft.map(|draft| draft.checked),
        "suggestions": draft.map_or(&[][..], |draft| &draft.suggestions),
        "undecided": ids_in(State::Undecided),
        "not_assessed": ids_in(State::NotAssessed),
        "repaired": draft.is_some_and(|draft| draft.repaired),
        "notes": record.map_or(&[][..], |record| &record.notes),
        "heat_maps": [],
        "notice": draft.map_or(NOTICE.to_owned(), Draft::notice),
    })
}

pub fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

fn rounded(probability: f32) -> f64 {
    (f64::from(probability) * 1e6).round() / 1e6
}

/// Never 0% or 100%, which no classifier has earned.
pub fn percent(probability: f32) -> String {
    match (100.0 * probability).round() as u8 {
        0 => "<1%".to_owned(),
        100.. => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}
