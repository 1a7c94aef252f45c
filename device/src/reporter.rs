//! The half of a model that works from stored scores: findings, text and suggestions.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use plainfilm_models::bundle::Manifest;
use plainfilm_models::decision::{Assessment, StudyScores};
use plainfilm_models::findings::{Edits, Findings, Scheme};
use plainfilm_models::runtime::{Timer, Writer};
use plainfilm_models::text::Contradiction;

use crate::record::Draft;
use crate::store::revision::Typed;
use crate::{answer, model};

pub struct Reporter {
    pub choice: model::Choice,
    pub manifest: Manifest,
    writer: Writer,
    /// Loaded when someone first opens a study.
    timer: OnceLock<Result<Option<Timer>>>,
}

fn findings_of(draft: &Draft) -> Findings {
    draft.findings.iter().map(|entry| entry.finding).collect()
}

impl Reporter {
    pub fn load(choice: model::Choice) -> Result<Self> {
        let bundle = choice.open()?;
        let writer = Writer::load(&bundle).with_context(|| choice.name())?;
        Ok(Self { choice, manifest: bundle.manifest, writer, timer: OnceLock::new() })
    }

    pub fn version(&self) -> &str {
        &self.manifest.model_version
    }

    pub fn scheme(&self) -> &Scheme {
        &self.manifest.scheme
    }

    /// Whether the draft has this model's findings, in its order.
    pub fn can_word(&self, draft: &Draft) -> bool {
        let ids = draft.findings.iter().map(|entry| &entry.id);
        ids.eq(self.scheme().kinds().iter().map(|kind| &kind.id))
    }

    pub fn draft(&self, scores: &StudyScores, edits: &[String]) -> Result<Draft> {
        self.word(&self.manifest.decisions.assess(self.scheme(), scores), edits)
    }

    /// From the proposals that `old` holds.
    pub fn redraft(&self, old: &Draft, edits: &[String]) -> Result<Draft> {
        let entries = || old.findings.iter();
        let assessment = Assessment {
            findings: entries().map(|entry| entry.proposed).collect(),
            probabilities: entries().map(|entry| entry.probability.unwrap_or_default()).collect(),
            abnormal_probability: old.abnormal_probability,
        };
        self.word(&assessment, edits)
    }

    fn word(&self, assessment: &Assessment, edits: &[String]) -> Result<Draft> {
        let scheme = self.scheme();
        // An edit of a finding that this model lacks is kept, but cannot be worded.
        let is_known = |edit: &&str| Edits::parse(scheme, [*edit]).is_ok();
        let edits = Edits::parse(scheme, edits.iter().map(String::as_str).filter(is_known))?;
        answer::draft(&self.writer, scheme, Some(assessment), &edits)
    }

    pub fn contradictions(&self, draft: Option<&Draft>, typed: &Typed) -> Vec<Contradiction> {
        let Some(findings) = draft.map(findings_of) else { return Vec::new() };
        let within = |text: &String| self.writer.language().contradictions(&findings, text);
        [&typed.findings, &typed.impression].into_iter().flat_map(within).collect()
    }

    /// TIMER's sentences, unchecked. It takes a quarter of a second.
    pub fn timer_text(&self, scores: &StudyScores) -> Result<Vec<Vec<String>>> {
        let load = || {
            let bundle = self.choice.open()?;
            ensure!(bundle.manifest == self.manifest, "the bundle has changed on disk");
            Timer::load(&bundle)
        };
        match self.timer.get_or_init(load) {
            // A store of format 1 kept no features.
            Ok(Some(timer))
                if scores
                    .frontals()
                    .iter()
                    .chain(scores.laterals())
                    .all(|view| !view.features.is_empty()) =>
            {
                timer.write(scores, self.writer.language())
            }
            Ok(_) => Ok(Vec::new()),
            Err(error) => Err(anyhow!("{error:#}")),
        }
    }

    pub fn suggestions(&self, draft: &Draft, timer_text: &[Vec<String>]) -> Vec<String> {
        self.writer.language().suggestions(&findings_of(draft), timer_text)
    }
}
