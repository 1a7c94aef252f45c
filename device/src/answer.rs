//! What one study, or one set of typed findings, comes to.

use std::path::PathBuf;

use anyhow::Result;
use plainfilm_models::decision::Assessment;
use plainfilm_models::examination::Examination;
use plainfilm_models::findings::{Edits, Findings, Scheme};
use plainfilm_models::runtime::Writer;

use crate::record::{Draft, Entry, Outcome, Subject};

pub struct Answer {
    pub subject: Subject,
    pub notes: Vec<String>,
    pub heat_maps: Vec<PathBuf>,
    /// A failure is one line that names the input and the cause.
    pub outcome: Outcome,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self { subject: Subject::default(), notes: Vec::new(), heat_maps: Vec::new(), outcome }
    }
}

/// The draft of the classifier's findings, if there was an image, after a person's edits.
pub fn draft(
    writer: &Writer,
    scheme: &Scheme,
    assessment: Option<&Assessment>,
    edits: &Edits,
) -> Result<Draft> {
    let proposed =
        assessment.map_or_else(|| Findings::omitted(scheme), |found| found.findings.clone());
    let findings = edits.applied_to(scheme, &proposed);
    let report = writer.write(&findings)?;
    let entries = scheme.kinds().iter().enumerate().map(|(place, kind)| Entry {
        id: kind.id.clone(),
        name: kind.name.clone(),
        urgent: kind.urgent,
        probability: assessment.map(|found| found.probabilities[place]),
        proposed: proposed[place],
        finding: findings[place],
        edited: edits.contains(place),
    });
    Ok(Draft {
        abnormal_probability: assessment.and_then(|found| found.abnormal_probability),
        findings: entries.collect(),
        report: report.findings_text,
        impression: report.impression,
        repaired: report.repaired,
        checked: true,
        suggestions: Vec::new(),
    })
}

/// What a reader should know about one image of a drafted study.
pub fn note(image: &str, examination: &Examination) -> Option<String> {
    match &examination.outcome {
        Err(refusal) => Some(format!("Left out {image}: {refusal}.")),
        Ok(chest) if chest.turns > 0 => Some(format!(
            "Turned {image} by {} degrees clockwise to set it upright.",
            90 * chest.turns
        )),
        Ok(_) => None,
    }
}
