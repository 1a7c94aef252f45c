//! What one study, or one set of typed findings, comes to.

use std::path::PathBuf;

use plainfilm_models::bundle::Manifest;
use plainfilm_models::decision::Assessment;
use plainfilm_models::findings::{Edits, Findings, State};
use plainfilm_models::refusal::Refusal;
use plainfilm_models::text::Report;
use serde_json::{Map, Value, json};

const NOTICE: &str = "Unreviewed draft for research use. Not a medical device; not for diagnosis.";
const UNCHECKED: &str =
    "TIMER's text is not checked against the findings, and may contradict them.";

pub struct Answer {
    pub files: Vec<PathBuf>,
    pub study_uid: Option<String>,
    pub patient: Patient,
    /// What a reader should know about the images, such as one that was left out.
    pub notes: Vec<String>,
    pub heat_maps: Vec<PathBuf>,
    pub outcome: Outcome,
}

/// Empty unless it was asked for.
#[derive(Default, PartialEq)]
pub struct Patient {
    pub name: Option<String>,
    pub id: Option<String>,
}

pub enum Outcome {
    Drafted(Draft),
    NotAnalysed(Refusal),
    /// One line that names the input and the cause.
    Failed(String),
}

pub struct Draft {
    /// The classifier's own view, if there was an image.
    pub assessment: Option<Assessment>,
    pub edits: Edits,
    /// After the edits.
    pub findings: Findings,
    pub report: Report,
    /// False when the findings section is TIMER's.
    pub checked: bool,
    /// Sentences of TIMER's that a person might add.
    pub suggestions: Vec<String>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self {
            files: Vec::new(),
            study_uid: None,
            patient: Patient::default(),
            notes: Vec::new(),
            heat_maps: Vec::new(),
            outcome,
        }
    }
}

impl Draft {
    pub fn notice(&self) -> String {
        if self.checked { NOTICE.to_owned() } else { format!("{NOTICE}\n{UNCHECKED}") }
    }

    pub fn probability(&self, place: usize) -> Option<f32> {
        self.assessment.as_ref().map(|assessment| assessment.probabilities[place])
    }

    pub fn places_in(&self, state: State) -> impl Iterator<Item = usize> {
        self.findings
            .iter()
            .enumerate()
            .filter(move |(_, finding)| finding.state == state)
            .map(|(place, _)| place)
    }
}

impl Answer {
    /// Every key is always there, so that a reader need not ask.
    pub fn to_json(&self, manifest: &Manifest) -> Value {
        let (status, reason, draft) = match &self.outcome {
            Outcome::Drafted(draft) => ("drafted", None, Some(draft)),
            Outcome::NotAnalysed(refusal) => ("not_analysed", Some(refusal.to_string()), None),
            Outcome::Failed(cause) => ("failed", Some(cause.clone()), None),
        };
        let id = |place: usize| manifest.scheme.kinds()[place].id.clone();
        let findings = |draft: &Draft| -> Map<String, Value> {
            let entries = draft.findings.iter().enumerate().map(|(place, finding)| {
                let entry = json!({
                    "probability": draft.probability(place).map(rounded),
                    "state": finding.state.word(),
                    "modifiers": finding.modifiers().collect::<Vec<_>>(),
                    "edited": draft.edits.contains(place),
                });
                (id(place), entry)
            });
            entries.collect()
        };
        let ids_in = |state| draft.map(|draft| draft.places_in(state).map(id).collect::<Vec<_>>());
        let assessment = draft.and_then(|draft| draft.assessment.as_ref());
        json!({
            "files": names(&self.files),
            "study_uid": self.study_uid,
            "patient_name": self.patient.name,
            "patient_id": self.patient.id,
            "status": status,
            "reason": reason,
            "model": manifest.model_version,
            "abnormal_probability": assessment.map(|assessment| rounded(assessment.abnormal_probability)),
            "findings": draft.map(findings).unwrap_or_default(),
            "report": draft.map(|draft| &draft.report.findings_text),
            "checked": draft.map(|draft| draft.checked),
            "suggestions": draft.map_or(&[][..], |draft| &draft.suggestions),
            "impression": draft.map(|draft| &draft.report.impression),
            "undecided": ids_in(State::Undecided),
            "not_assessed": ids_in(State::NotAssessed),
            "repaired": draft.is_some_and(|draft| draft.report.repaired),
            "notes": self.notes,
            "heat_maps": names(&self.heat_maps),
            "notice": draft.map_or(NOTICE.to_owned(), Draft::notice),
        })
    }
}

fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

fn rounded(probability: f32) -> f64 {
    (f64::from(probability) * 1e6).round() / 1e6
}
