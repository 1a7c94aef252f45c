//! One of the classifier's outputs against the labels of validation studies.

use std::collections::BTreeMap;

use plainfilm_models::findings::FindingId;
use plainfilm_models::graphs::Observation;

use crate::corpus::{Reader, SourceId, Study};
use crate::metrics::scoring::{Scored, by_patient};
use crate::metrics::statistics::{Case, auroc, bootstrap, positives};

/// A source needs this many positives of a finding before anything is concluded from it alone.
pub const MIN_POSITIVES: usize = 15;
const MIN_NEGATIVES: usize = 50;
/// Skill is shown when the AUROC's 95% interval lies above this.
const MIN_AUROC: f64 = 0.6;
/// Whose labels say what a reader sees, in order of preference. The others were mined from text,
/// and many of their positives cannot be seen in the image at all.
const TRUSTED: [Reader; 2] = [Reader::Site, Reader::NihExperts];
/// Where most patients are well, so that a rule which suits a ward would raise false alarms.
const CLINICS: [Reader; 2] = [Reader::Site, Reader::Iu];

/// The studies that have the label, each with its score.
pub struct Cases<'a>(Vec<(&'a Study, Case)>);

impl<'a> Cases<'a> {
    /// Without a `finding`, for any finding at all.
    pub fn new(
        studies: &[&Scored<'a>],
        finding: Option<FindingId>,
        observation: Observation,
        lateral_weight: f32,
    ) -> Self {
        let case = |&&Scored { study, ref scores }: &&Scored<'a>| {
            let label = finding.map_or(study.labels.any_finding(), |id| study.labels[id]);
            Some((study, (scores.score(observation, lateral_weight), label.reference.truth()?)))
        };
        Self(studies.iter().filter_map(case).collect())
    }

    /// Without the negatives that have `wider`. A report may call a consolidation an opacity, so
    /// asserting one there is no false alarm.
    pub fn undisputed(&self, wider: Option<FindingId>) -> Self {
        let has_wider = |study: &Study| {
            wider.is_some_and(|id| study.labels[id].reference.truth() == Some(true))
        };
        Self(
            self.0
                .iter()
                .filter(|(study, (_, truth))| *truth || !has_wider(study))
                .copied()
                .collect(),
        )
    }

    fn of(&self, is_wanted: impl Fn(SourceId) -> bool) -> Vec<Case> {
        self.0.iter().filter(|(study, _)| is_wanted(study.source)).map(|&(_, case)| case).collect()
    }

    pub fn all(&self) -> Vec<Case> {
        self.of(|_| true)
    }

    fn sources(&self) -> Vec<SourceId> {
        SourceId::distinct(self.0.iter().map(|(study, _)| study.source))
    }

    /// Those of the most trusted kind of source that has enough, if one has.
    pub fn trusted(&self) -> Option<Vec<Case>> {
        TRUSTED
            .iter()
            .map(|&reader| self.of(|source| source.reader == reader))
            .find(|cases| is_enough(cases))
    }

    pub fn of_each_clinic(&self) -> Vec<Vec<Case>> {
        let clinics = self.sources().into_iter().filter(|source| CLINICS.contains(&source.reader));
        clinics.map(|clinic| self.of(|source| source == clinic)).collect()
    }

    /// The negatives of each source's AP views, and of its others, where there are enough to count on.
    pub fn negatives_of_each_setting(&self) -> Vec<Vec<Case>> {
        let mut settings = BTreeMap::<_, Vec<Case>>::new();
        for &(study, case) in self.0.iter().filter(|(_, (_, truth))| !truth) {
            settings.entry((study.source, study.groups.contains(&"AP"))).or_default().push(case);
        }
        settings.into_values().filter(|cases| cases.len() >= MIN_NEGATIVES).collect()
    }

    fn telling_sources(&self) -> Vec<SourceId> {
        let mut sources = self.sources();
        sources.retain(|&own| {
            let cases = self.of(|source| source == own);
            (MIN_POSITIVES..cases.len()).contains(&positives(&cases))
        });
        sources
    }

    /// Summed over the sources, since pooling them would reward recognising the hospital.
    pub fn summed_auroc(&self) -> f64 {
        self.telling_sources()
            .into_iter()
            .filter_map(|own| auroc(&self.of(|source| source == own)))
            .sum()
    }

    /// From the AUROC within each source, weighted by its positives.
    pub fn has_skill(&self) -> bool {
        let sources = self.telling_sources();
        let numbered = |&(study, case): &(&'a Study, Case)| {
            Some((study, (sources.iter().position(|&source| source == study.source)?, case)))
        };
        let patients = by_patient(self.0.iter().filter_map(numbered));
        let interval = bootstrap(&patients, |patients| {
            let mut by_source = vec![Vec::new(); sources.len()];
            patients
                .iter()
                .copied()
                .flatten()
                .for_each(|&(source, case)| by_source[source].push(case));
            let (mut sum, mut count) = (0.0, 0.0);
            for cases in by_source {
                sum += auroc(&cases)? * positives(&cases) as f64;
                count += positives(&cases) as f64;
            }
            (count > 0.0).then(|| sum / count)
        });
        interval.is_some_and(|[low, _]| low > MIN_AUROC)
    }
}

/// Whether there are enough positives, and as many negatives.
pub fn is_enough(cases: &[Case]) -> bool {
    positives(cases).min(cases.len() - positives(cases)) >= MIN_POSITIVES
}
