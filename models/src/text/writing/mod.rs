//! From findings to a report. The report is planned topic by topic, the decoder words each topic,
//! and a check decides whether its words may stand.

mod check;
mod devices;
mod diagnoses;
mod impression;
mod phrasing;
mod plan;
mod topic;
mod training;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::plan::Part;
pub use self::topic::Topic;
use super::Language;
use crate::anatomy::Flaw;
use crate::findings::{Finding, FindingId, Findings, State};

/// What a report has to say.
pub struct Brief<'a> {
    pub findings: &'a Findings,
    /// Absent findings that a person chose to state. Of the others, only the pertinent are denied.
    pub chosen_denials: BTreeSet<FindingId>,
    pub rest_is_normal: bool,
    /// Beside it stands a person's own text, which may say that something is wrong.
    pub has_remarks: bool,
    /// The findings that only a model has looked at.
    pub unreviewed: BTreeSet<FindingId>,
    /// What is wrong with the image, which the report has to state.
    pub limits: &'a [Flaw],
    pub normal_report: Option<&'a NormalReport>,
}

/// A site's own words for a study that is wholly normal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NormalReport {
    pub findings: String,
    pub impression: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prose {
    pub findings_text: String,
    pub impression: String,
    /// Whether the decoder had no faithful candidate for some topic.
    pub repaired: bool,
    /// The findings that the text speaks of.
    pub worded: BTreeSet<FindingId>,
}

/// The text of one topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wording {
    pub text: String,
    pub repaired: bool,
}

impl<'a> Brief<'a> {
    /// A person's findings, every one of which is to be stated.
    pub fn of(findings: &'a Findings) -> Self {
        let denied = findings.iter().filter(|(_, finding)| finding.state() == State::Absent);
        Self {
            findings,
            chosen_denials: denied.map(|(id, _)| id).collect(),
            rest_is_normal: false,
            has_remarks: false,
            unreviewed: BTreeSet::new(),
            limits: &[],
            normal_report: None,
        }
    }

    fn is_raised(&self, id: &FindingId) -> bool {
        self.findings.state(*id).is_raised()
    }

    /// The site's words, if they are all that there is to say.
    fn site_report(&self) -> Option<&NormalReport> {
        let is_normal = |finding: &Finding| {
            finding.state() == State::Absent && !finding.occurrences()[0].is_reported()
        };
        let is_normal = self.findings.iter().all(|(_, finding)| is_normal(finding));
        let is_all = self.limits.is_empty() && !self.has_remarks;
        self.normal_report.filter(|_| self.rest_is_normal && is_normal && is_all)
    }
}

impl Language {
    /// The report of a brief. `word` gives the text of each topic, usually by [`Self::choose`].
    pub fn compose<E>(
        &self,
        brief: &Brief,
        mut word: impl FnMut(&Topic) -> Result<Wording, E>,
    ) -> Result<Prose, E> {
        let (mut texts, mut repaired, mut worded) = (self.limits_of(brief), false, BTreeSet::new());
        for (ids, part) in self.plan(brief) {
            worded.extend(ids);
            texts.push(match part {
                Part::Fixed(text) => text,
                Part::Topic(topic) => {
                    let wording = word(&topic)?;
                    repaired |= wording.repaired;
                    wording.text
                }
            });
        }
        let impression = self.impression(brief);
        Ok(Prose { findings_text: texts.join(" "), impression, repaired, worded })
    }

    fn limits_of(&self, brief: &Brief) -> Vec<String> {
        // An older bundle's language has no words for a later flaw.
        let words = |flaw: &Flaw| self.limits.get(flaw).cloned().unwrap_or(flaw.to_string());
        brief.limits.iter().map(|flaw| self.fixed(&words(flaw))).collect()
    }

    fn obscured_text(&self, id: FindingId) -> String {
        let name = self.scheme.kind(&id).map_or(&*id, |kind| &kind.name);
        let plain = || format!("{} {name}", self.impression.obscured);
        self.fixed(&self.entry(id).obscured.clone().unwrap_or_else(plain))
    }

    /// The topics that the decoder has to word for a brief.
    pub fn topics(&self, brief: &Brief) -> Vec<Topic> {
        let topic = |(_, part)| match part {
            Part::Topic(topic) => Some(topic),
            Part::Fixed(_) => None,
        };
        self.plan(brief).into_iter().filter_map(topic).collect()
    }
}
