//! How well probabilities rank the studies, and whether they mean what they say.

use plainfilm_models::findings::Scheme;
use plainfilm_models::reading::Assessment;
use serde::Serialize;

use super::scoring::by_patient;
use super::statistics::{Case, Estimate, auroc, estimate, mean, positives};
use crate::corpus::{SourceId, Study};

/// The CheXbert observations that have enough positives in IU's test split to be compared.
const HEADLINE_FINDINGS: [&str; 5] =
    ["cardiomegaly", "atelectasis", "pleural_effusion", "lung_lesion", "lung_opacity"];
const BINS: usize = 10;

pub struct StudyProbabilities<'a> {
    pub study: &'a Study,
    /// For each finding, then for "any finding at all".
    pub probabilities: Vec<Option<f32>>,
}

/// Of one system on one source.
#[derive(Serialize)]
pub struct ProbabilityFigures {
    pub system: String,
    pub source: &'static str,
    pub studies: usize,
    pub mean_auroc_of_five: Option<Estimate>,
    /// Over all the findings' labels, like the next two.
    pub brier_score: Option<Estimate>,
    pub calibration_error: Option<Estimate>,
    /// Mean probability and share of positives, in each tenth of the probabilities' range that has any.
    pub reliability: Vec<(f64, f64)>,
    pub aurocs: Vec<(String, f64)>,
    /// Of the five: false and true positive rates.
    #[serde(skip)]
    pub curves: Vec<(String, Vec<(f64, f64)>)>,
}

impl<'a> StudyProbabilities<'a> {
    pub fn of(study: &'a Study, found: &Assessment) -> Self {
        let all = study
            .labels
            .iter()
            .map(|(id, _)| found.probabilities.get(&id).copied())
            .chain([found.abnormal_probability]);
        Self { study, probabilities: all.collect() }
    }

    pub fn case(&self, place: usize) -> Option<Case> {
        Some((self.probabilities[place]?, self.study.labels.rows()[place].reference.truth()?))
    }
}

pub fn headline_places(scheme: &Scheme) -> Vec<usize> {
    HEADLINE_FINDINGS.iter().filter_map(|id| scheme.position(id)).collect()
}

/// With an interval that resamples patients.
fn estimated<'a>(
    predictions: impl IntoIterator<Item = &'a StudyProbabilities<'a>>,
    statistic: impl Fn(&[&StudyProbabilities]) -> Option<f64>,
) -> Option<Estimate> {
    let patients =
        by_patient(predictions.into_iter().map(|prediction| (prediction.study, prediction)));
    estimate(&patients, |patients| {
        statistic(&patients.iter().copied().flatten().copied().collect::<Vec<_>>())
    })
}

fn cases(predictions: &[&StudyProbabilities], places: impl Iterator<Item = usize>) -> Vec<Case> {
    places
        .flat_map(|place| predictions.iter().filter_map(move |prediction| prediction.case(place)))
        .collect()
}

pub fn mean_auroc<'a>(
    predictions: impl IntoIterator<Item = &'a StudyProbabilities<'a>>,
    places: &[usize],
) -> Option<Estimate> {
    estimated(predictions, |predictions| {
        let of = |&place: &usize| auroc(&cases(predictions, place..place + 1));
        Some(places.iter().map(of).sum::<Option<f64>>()? / places.len() as f64)
    })
}

/// One for each source that has any probabilities.
pub fn figures(
    system: &str,
    predictions: &[StudyProbabilities],
    scheme: &Scheme,
) -> Vec<ProbabilityFigures> {
    let (findings, five) = (0..scheme.kinds().len(), headline_places(scheme));
    let of_source = |source: SourceId| {
        let predictions: Vec<&StudyProbabilities> =
            predictions.iter().filter(|prediction| prediction.study.source == source).collect();
        let all = || predictions.iter().copied();
        let of_finding = |place: usize| {
            (scheme.kinds()[place].id.to_string(), cases(&predictions, place..place + 1))
        };
        let bins = bins(&cases(&predictions, findings.clone()));
        (!bins.is_empty()).then(|| ProbabilityFigures {
            system: system.to_owned(),
            source: source.name(),
            studies: predictions.len(),
            mean_auroc_of_five: mean_auroc(all(), &five),
            brier_score: estimated(all(), |predictions| {
                brier_score(&cases(predictions, findings.clone()))
            }),
            calibration_error: estimated(all(), |predictions| {
                calibration_error(&cases(predictions, findings.clone()))
            }),
            reliability: bins
                .iter()
                .map(|[count, said, seen]| (said / count, seen / count))
                .collect(),
            aurocs: findings
                .clone()
                .map(of_finding)
                .filter_map(|(id, cases)| Some((id, auroc(&cases)?)))
                .collect(),
            curves: five
                .iter()
                .copied()
                .map(of_finding)
                .map(|(id, cases)| (id, roc(cases)))
                .collect(),
        })
    };
    SourceId::distinct(predictions.iter().map(|prediction| prediction.study.source))
        .into_iter()
        .filter_map(of_source)
        .collect()
}

fn brier_score(cases: &[Case]) -> Option<f64> {
    mean(
        cases
            .iter()
            .map(|&(probability, truth)| (f64::from(probability) - f64::from(truth)).powi(2)),
    )
}

/// The count, the summed probability and the positives of each bin that has any cases.
fn bins(cases: &[Case]) -> Vec<[f64; 3]> {
    let mut bins = [[0.0; 3]; BINS];
    for &(probability, truth) in cases {
        let [count, said, seen] = &mut bins[((probability * BINS as f32) as usize).min(BINS - 1)];
        (*count, *said, *seen) =
            (*count + 1.0, *said + f64::from(probability), *seen + f64::from(truth));
    }
    bins.into_iter().filter(|bin| bin[0] > 0.0).collect()
}

/// The expected calibration error.
fn calibration_error(cases: &[Case]) -> Option<f64> {
    let gaps = bins(cases).into_iter().map(|[_, said, seen]| (said - seen).abs());
    (!cases.is_empty()).then(|| gaps.sum::<f64>() / cases.len() as f64)
}

/// Empty without both positives and negatives.
fn roc(mut cases: Vec<Case>) -> Vec<(f64, f64)> {
    let (yes, no) = (positives(&cases), cases.len() - positives(&cases));
    if yes == 0 || no == 0 {
        return Vec::new();
    }
    cases.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut points = vec![(0.0, 0.0)];
    for tied in cases.chunk_by(|a, b| a.0 == b.0) {
        let ((x, y), hits) = (points[points.len() - 1], positives(tied));
        points.push((x + (tied.len() - hits) as f64 / no as f64, y + hits as f64 / yes as f64));
    }
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calibration_is_the_gap_between_what_was_said_and_seen_in_each_bin() {
        let cases = [(0.25, true), (0.25, false), (0.25, false), (0.25, false), (1.0, false)];
        assert_eq!(calibration_error(&cases), Some(0.2));
        assert_eq!(brier_score(&cases), Some(0.35));
        assert_eq!(roc(cases.into()), [(0.0, 0.0), (0.25, 0.0), (1.0, 1.0)]);
    }
}
