//! Whole reports against IU's, under the protocol of the published benchmark.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use plainfilm_models::metrics::counts::Counts;
use plainfilm_models::metrics::reports::Scorer;
use plainfilm_models::text::Language;
use serde::Serialize;

use crate::corpus::{Reader, Split, Study};
use crate::metrics::r2gen_tokens::tokens;
use crate::metrics::statistics::{Estimate, interval, resampled};

pub struct Benchmark<'a> {
    pub studies: Vec<&'a Study>,
    pub scorer: Scorer<'a>,
    training: BTreeSet<&'a str>,
}

/// One way of writing reports, scored.
#[derive(Serialize)]
pub struct System {
    pub name: String,
    pub distinct_reports: usize,
    pub empty_reports: usize,
    pub meteor: Option<f64>,
    pub figures: BTreeMap<String, Estimate>,
    #[serde(skip)]
    pub reports: Vec<String>,
    #[serde(skip)]
    pub total: Counts,
    /// Each figure in each resample. These draw the same studies for every system, so they pair up.
    #[serde(skip)]
    pub resamples: BTreeMap<String, Vec<f64>>,
}

/// One system's figures less another's, on the same studies.
#[derive(Serialize)]
pub struct Difference {
    pub system: String,
    pub baseline: String,
    pub figures: BTreeMap<String, Estimate>,
}

impl System {
    /// The intervals are paired: each resample draws the same studies for both.
    pub fn less(&self, baseline: &Self) -> Difference {
        let of = |(name, own): (&String, &Estimate)| {
            let gaps =
                self.resamples[name].iter().zip(&baseline.resamples[name]).map(|(a, b)| a - b);
            let value = own.value - baseline.figures[name].value;
            Some((name.clone(), Estimate { value, interval: interval(gaps.collect())? }))
        };
        Difference {
            system: self.name.clone(),
            baseline: baseline.name.clone(),
            figures: self.figures.iter().filter_map(of).collect(),
        }
    }
}

impl<'a> Benchmark<'a> {
    /// Of the studies that `is_scored` picks from those with a report.
    pub fn new(
        all: &'a [Study],
        is_scored: impl Fn(&Study) -> bool,
        language: &'a Language,
    ) -> Self {
        let reports = |is_wanted: &dyn Fn(&Study) -> bool| -> Vec<&'a str> {
            all.iter().filter(|it| is_wanted(it)).filter_map(|it| it.report.as_deref()).collect()
        };
        let training = reports(&|study| study.split == Split::Train);
        let scorer = Scorer::new(language, &reports(&is_scored), &training);
        let studies = all.iter().filter(|it| is_scored(it) && it.report.is_some()).collect();
        // Without a corpus, a constant report is chosen among the references.
        let training = if training.is_empty() { reports(&|_| true) } else { training };
        Self { studies, scorer, training: training.into_iter().collect() }
    }

    /// Only IU has CheXbert's labels. Another corpus's may be the labeller's own.
    pub fn has_chexbert_labels(&self) -> bool {
        self.studies.iter().all(|study| study.source.reader == Reader::Iu)
    }

    /// The training report with the best BLEU-4 on these very studies, given for each of them.
    pub fn best_constant(&self) -> Result<System> {
        let pooled = self.scorer.pooled();
        let scored = self
            .training
            .iter()
            .map(|report| (pooled.bleu_counts(&tokens(report)).scores()[3], *report));
        let best =
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).context("there is no training report")?;
        Ok(self.score("best constant report", vec![best.1.to_owned(); self.studies.len()]))
    }

    /// There is a report for each study.
    pub fn score(&self, name: &str, reports: Vec<String>) -> System {
        let texts: Vec<_> = reports.iter().map(|report| tokens(report)).collect();
        let by_chexbert = |at: usize, id| self.studies[at].labels[id].reference.state();
        let counts = self.scorer.counts(&reports, by_chexbert);
        let mut resamples: BTreeMap<String, Vec<f64>> = BTreeMap::new();
        let drawn = resampled(&counts, |drawn| Counts::total(drawn.iter().copied()).figures());
        drawn
            .into_iter()
            .flatten()
            .for_each(|(name, value)| resamples.entry(name).or_default().push(value));
        let total = Counts::total(&counts);
        let estimate = |(name, value): (String, f64)| {
            let interval = interval(resamples[&name].clone())?;
            Some((name, Estimate { value, interval }))
        };
        let has_reference =
            |(name, _): &(String, f64)| !name.starts_with("chexbert") || self.has_chexbert_labels();
        System {
            name: name.to_owned(),
            distinct_reports: texts.iter().collect::<BTreeSet<_>>().len(),
            empty_reports: texts.iter().filter(|text| text.is_empty()).count(),
            meteor: None,
            figures: total
                .figures()
                .into_iter()
                .filter(has_reference)
                .filter_map(estimate)
                .collect(),
            reports,
            total,
            resamples,
        }
    }
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::{Scheme, State};
    use plainfilm_models::text::STANDARD_LANGUAGE;

    use super::*;
    use crate::corpus::StateSet;

    #[test]
    fn clinical_figures_count_fourteen_observations_and_silence_is_no_normal_report() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let study = |report: &str| Study {
            report: Some(report.to_owned()),
            ..Study::made_up(&scheme, StateSet::only(State::Omitted))
        };
        let studies = ["Cardiomegaly. Edema.", "No edema.", "No edema."].map(study);
        let benchmark = Benchmark::new(&studies, |_| true, &language);
        let system = benchmark
            .score("", ["Cardiomegaly. Fracture.", "Clear lungs.", ""].map(Into::into).into());
        // Right: cardiomegaly and one No Finding. Missed: edema and the other. Invented: fracture.
        for (name, expected) in [
            ("labeller_accuracy", 39.0 / 42.0),
            ("labeller_precision_micro", 2.0 / 3.0),
            ("labeller_f1_micro", 4.0 / 7.0),
            ("labeller_f1_macro", (1.0 + 2.0 / 3.0) / 14.0),
            ("chexbert_f1_micro", 2.0 / 6.0),
        ] {
            assert!((system.figures[name].value - expected).abs() < 1e-9, "{name}");
        }
        assert_eq!((system.distinct_reports, system.empty_reports), (3, 1));
    }
}
