//! One state of a study's report. The store keeps these as JSON, so a new field needs a default.

use plainfilm_models::draft::{Draft, Record};
use plainfilm_models::findings::{Edit, Edits, FindingId, State};
use plainfilm_models::text::Contradiction;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{ImageId, StudyId, StudyStatus};
use crate::clock::{self, Moment};

#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    /// From 1.
    pub number: u32,
    pub created: Moment,
    pub record: Record,
    /// All that people have set so far.
    pub edits: Edits,
    pub images: Vec<ImageId>,
    pub signer: Option<String>,
    #[serde(default)]
    pub editor: Option<String>,
    #[serde(default)]
    pub typed: Typed,
    /// Between the typed text and the findings.
    #[serde(default)]
    pub contradictions: Vec<Contradiction>,
    /// Findings that the typed text speaks of, and nobody has decided.
    #[serde(default)]
    pub codings: Vec<Contradiction>,
    #[serde(default)]
    pub addendum: Option<Addendum>,
    /// Edits that a later image spoke against, and that were taken back for that.
    #[serde(default)]
    pub reopened: Vec<Edit>,
    /// Only a signed revision has one, like the next.
    #[serde(default)]
    pub critical: Option<Critical>,
    #[serde(default)]
    pub comparison: Option<Comparison>,
}

/// A person's own text for each section.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Typed {
    pub findings: String,
    pub impression: String,
}

#[derive(Clone, Serialize, Deserialize, TS)]
pub struct Addendum {
    /// The signed revision that it follows.
    pub amends: u32,
    pub text: String,
    /// The findings that it changes; its revision's draft is the corrected report. `None` if its text
    /// was never read for findings.
    #[serde(default)]
    pub corrected: Option<Vec<FindingId>>,
}

/// A result that somebody has to be told of at once.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Critical {
    /// `None` while it is not yet communicated.
    pub told: Option<Told>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub whom: String,
    pub at: Moment,
}

/// The prior study that the signer compared it with.
#[derive(Clone, Serialize, Deserialize, TS)]
pub struct Comparison {
    pub study: StudyId,
    /// As YYYY-MM-DD.
    pub date: Option<String>,
}

impl Typed {
    pub fn is_blank(&self) -> bool {
        self.findings.trim().is_empty() && self.impression.trim().is_empty()
    }
}

impl Revision {
    /// It gets its number, time and author when it is stored.
    pub fn new(record: Record, images: Vec<ImageId>) -> Self {
        Self {
            number: 0,
            created: 0,
            record,
            edits: Edits::default(),
            images,
            signer: None,
            editor: None,
            typed: Typed::default(),
            contradictions: Vec::new(),
            codings: Vec::new(),
            addendum: None,
            critical: None,
            comparison: None,
            reopened: Vec::new(),
        }
    }

    pub fn status(&self) -> StudyStatus {
        if self.signer.is_some() { StudyStatus::Signed } else { (&self.record.outcome).into() }
    }

    /// The reopened edits whose findings nobody has set since.
    pub fn unanswered(&self) -> impl Iterator<Item = &Edit> {
        let is_open = |edit: &&Edit| {
            self.edits.get(edit.id).is_none_or(|set| set.state() == State::Undecided)
        };
        let is_covered = |edit: &Edit| {
            self.draft().and_then(|it| it.entry(&edit.id)).is_some_and(|it| it.covered)
        };
        self.reopened.iter().filter(is_open).filter(move |edit| !is_covered(edit))
    }

    pub fn draft(&self) -> Option<&Draft> {
        self.record.outcome.draft().ok()
    }

    /// An addendum that was never read for findings may overturn any, so it states none as codes.
    pub fn coded_findings(&self) -> Option<&Draft> {
        self.draft().filter(|_| self.addendum.as_ref().is_none_or(|it| it.corrected.is_some()))
    }

    pub fn raises_any(&self, ids: &[FindingId]) -> bool {
        let mut entries = self.draft().into_iter().flat_map(|draft| &draft.findings);
        entries.any(|entry| ids.contains(&entry.id) && entry.state().is_raised())
    }

    pub fn is_uncommunicated(&self) -> bool {
        self.critical.as_ref().is_some_and(|critical| critical.told.is_none())
    }

    /// What the report says of a critical result.
    pub fn communication(&self) -> Option<String> {
        Some(match &self.critical.as_ref()?.told {
            Some(Told { whom, at }) => {
                let at = clock::local(*at).format("%H:%M on %-d %B %Y");
                format!("Critical result, told to {whom} at {at}.")
            }
            None => "Critical result, not yet communicated.".to_owned(),
        })
    }

    /// The drafted text, then the typed.
    pub fn findings_text(&self) -> String {
        joined(&[self.draft().map_or("", |draft| &draft.report), &self.typed.findings])
    }

    /// A person's conclusion leads.
    pub fn impression(&self) -> String {
        let communication = self.communication().unwrap_or_default();
        joined(&[&self.typed.impression, self.drafted_impression(), &communication])
    }

    /// Beside a person's own text it never says that nothing was seen: they may have described something.
    pub fn drafted_impression(&self) -> &str {
        let names_a_finding =
            |draft: &&Draft| draft.findings.iter().any(|it| it.state().is_in_question());
        let draft = self.draft().filter(|draft| self.typed.is_blank() || names_a_finding(draft));
        draft.map_or("", |draft| &draft.impression)
    }

    pub fn contradiction_in_words(&self, contradiction: &Contradiction) -> Option<String> {
        let entry = self.draft()?.entry(&contradiction.finding)?;
        let set = [entry.state().word()].into_iter().chain(entry.modifiers.iter().map(|it| &**it));
        let set = set.collect::<Vec<_>>().join(", ").replace('_', " ");
        Some(format!("“{}” But {} is {set}.", contradiction.sentence, entry.name))
    }
}

fn joined(parts: &[&str]) -> String {
    let parts = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n")
}
