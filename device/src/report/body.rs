//! The clinical words of a report. They are put together here, and nowhere else.

use plainfilm_models::draft::{Draft, Priority};
use plainfilm_models::findings::Rest;
use plainfilm_models::text::Remark;

use crate::clock;
use crate::store::revision::Revision;
use crate::store::work::Told;
use crate::wording::capitalised;

#[derive(Default, PartialEq)]
pub struct Body {
    pub findings: String,
    pub measurements: String,
    pub impression: String,
    /// What is said of a critical result.
    pub communication: Option<String>,
}

impl Body {
    pub fn of_draft(draft: &Draft) -> Self {
        Self {
            findings: draft.report.clone(),
            measurements: draft.measurements(),
            impression: draft.impression.clone(),
            communication: None,
        }
    }

    /// With a person's own text: after the drafted findings, and before the drafted impression.
    pub fn of(revision: &Revision) -> Self {
        let drafted = revision.draft().map(Self::of_draft).unwrap_or_default();
        let size = |(name, size): &(String, u16)| {
            format!(
                "{}: {size} mm at the detector, not corrected for magnification.",
                capitalised(name)
            )
        };
        let sizes = revision.at_detector.iter().map(size).collect::<Vec<_>>().join("\n");
        Self {
            findings: joined(&[&drafted.findings, &revision.typed.findings]),
            measurements: joined(&[&drafted.measurements, &sizes]),
            impression: joined(&[&revision.typed.impression, &drafted_impression(revision)]),
            communication: communication(revision),
        }
    }

    pub fn whole_impression(&self) -> String {
        joined(&[&self.impression, self.communication.as_deref().unwrap_or_default()])
    }
}

/// A person's own impression stands for one that would only say that nothing was seen. Without it,
/// their remarks lead, so that a finding which is only typed reaches the referrer.
pub fn drafted_impression(revision: &Revision) -> String {
    let Some(draft) = revision.draft() else { return String::new() };
    let may_lead = |it: &&Vec<Remark>| {
        revision.typed.impression.trim().is_empty() && (it.is_empty() || draft.rest == Rest::Normal)
    };
    let Some(remarks) = revision.remarks.as_ref().filter(may_lead) else {
        let names_a_finding = draft.findings.iter().any(|it| it.state().is_in_question());
        let stays = revision.typed.is_blank() || names_a_finding;
        return if stays { draft.impression.clone() } else { String::new() };
    };
    let is_quiet = draft.priority() >= Priority::Routine;
    let leading = remarks.iter().filter(|it| is_quiet || !it.raises.is_empty());
    joined(&Vec::from_iter(leading.map(|it| &*it.sentence).chain([&*draft.impression])))
}

pub fn communication(revision: &Revision) -> Option<String> {
    Some(match &revision.critical.as_ref()?.told {
        Some(Told { whom, at }) => {
            let at = clock::local(*at).format("%H:%M on %-d %B %Y");
            format!("Critical result, told to {whom} at {at}.")
        }
        None => "Critical result, not yet communicated.".to_owned(),
    })
}

fn joined(parts: &[&str]) -> String {
    let parts = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n")
}
