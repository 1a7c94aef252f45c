//! Whole reports against IU's, under the protocol of the published benchmark.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use plainfilm_models::findings::{FindingId, Findings, Scheme, State};
use plainfilm_models::text::Language;
use serde::Serialize;

use super::chexpert_classes;
use super::counts::{Agreement, Counts, HIGH_PARTS};
use super::mistakes::Mistakes;
use crate::corpus::{self, Reader, Split, Study};
use crate::metrics::clinical::Tally;
use crate::metrics::overlap::{BleuCounts, References, rouge_l};
use crate::metrics::r2gen_tokens::{Tokens, WordRanks, tokens};
use crate::metrics::statistics::{Estimate, interval, resampled};

pub struct Benchmark<'a> {
    pub studies: Vec<&'a Study>,
    pub references: Vec<Tokens>,
    /// What the labeller reads in each reference.
    reference_findings: Vec<Findings>,
    pub ranks: WordRanks,
    training: BTreeSet<&'a str>,
    language: &'a Language,
    /// CheXpert's findings.
    observed: Vec<FindingId>,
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
        scheme: &'a Scheme,
        language: &'a Language,
    ) -> Result<Self> {
        // Without a corpus there is no training vocabulary, so references stay whole and rank their own words.
        let has_training =
            all.iter().any(|study| study.split == Split::Train && study.report.is_some());
        let training = all.iter().filter(|study| study.split == Split::Train || !has_training);
        let training: Vec<&str> = training.filter_map(|study| study.report.as_deref()).collect();
        let ranks = WordRanks::new(training.iter().copied());
        let reference =
            |report: &String| if has_training { ranks.reference(report) } else { tokens(report) };
        let scored = all.iter().filter(|study| is_scored(study));
        let (studies, references): (Vec<&Study>, _) =
            scored.filter_map(|study| Some((study, reference(study.report.as_ref()?)))).unzip();
        let read = |study: &&Study| language.label(study.report.as_deref().unwrap_or_default());
        let reference_findings = studies.iter().map(read).collect();
        let observed = corpus::chexbert_findings(scheme)?;
        Ok(Self {
            studies,
            references,
            reference_findings,
            ranks,
            training: training.into_iter().collect(),
            language,
            observed,
        })
    }

    /// Only IU has CheXbert's labels. Another corpus's may be the labeller's own.
    pub fn has_chexbert_labels(&self) -> bool {
        self.studies.iter().all(|study| study.source.reader == Reader::Iu)
    }

    fn pooled(&self) -> References<'_, String> {
        References::new(self.references.iter().map(Vec::as_slice))
    }

    /// The training report with the best BLEU-4 on these very studies, given for each of them.
    pub fn best_constant(&self) -> Result<System> {
        let pooled = self.pooled();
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
        let (pooled, texts) =
            (self.pooled(), reports.iter().map(|report| tokens(report)).collect::<Vec<_>>());
        let count = |at: usize| {
            let (text, reference) = (&texts[at], &self.references[at]);
            let tally = |in_set: &dyn Fn(&str) -> bool| token_tally(text, reference, in_set);
            let eighth = |word: &str| Some(self.ranks.rank(word)? * 8 / self.ranks.size());
            let written = self.language.label(&reports[at]);
            Counts {
                studies: 1,
                mistakes: Mistakes::of(
                    self.language.scheme(),
                    &written,
                    &self.reference_findings[at],
                ),
                bleu: BleuCounts::of(text, reference),
                rouge_l: rouge_l(text, reference),
                cider: pooled.cider(text, reference),
                tokens: HIGH_PARTS.map(|part| {
                    [false, true]
                        .map(|high| tally(&|word| self.ranks.is_high(word, part) == Some(high)))
                }),
                eighths: std::array::from_fn(|set| tally(&|word| eighth(word) == Some(set))),
                clinical: self.agreements(at, &written, !text.is_empty()),
            }
        };
        let counts: Vec<Counts> = (0..texts.len()).map(count).collect();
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

    /// Where nothing was written, nothing was found to be normal either.
    fn agreements(&self, at: usize, written: &Findings, is_written: bool) -> [Agreement; 2] {
        let read = |findings: &Findings| {
            self.observations(|id| Some(chexpert_classes::state(findings, id)))
        };
        let (study, found) = (self.studies[at], read(written));
        let by_chexbert = self.observations(|id| study.labels[id].reference.state());
        [read(&self.reference_findings[at]), by_chexbert].map(|expected| {
            let mut agreement = Agreement::default();
            for ((tally, expected), found) in
                agreement.observations.iter_mut().zip(expected).zip(&found)
            {
                let Some(expected) = expected else { continue };
                tally.add(expected, is_written && *found == Some(true));
                agreement.labels += 1;
            }
            agreement
        })
    }

    /// Whether each is present, or `None` where its label is masked.
    fn observations(&self, state: impl Fn(FindingId) -> Option<State>) -> Vec<Option<bool>> {
        let mut diseases = self.observed.iter().filter(|&&id| id != "support_devices");
        let no_finding = !diseases.any(|&id| state(id).is_some_and(State::is_raised));
        let present = self.observed.iter().map(|&id| Some(state(id)? == State::Present));
        present.chain([Some(no_finding)]).collect()
    }
}

/// A word of the reference is matched once at most.
fn token_tally(text: &Tokens, reference: &Tokens, in_set: &dyn Fn(&str) -> bool) -> Tally {
    let mut unmatched: Vec<&String> = reference.iter().filter(|word| in_set(word)).collect();
    let mut tally = Tally::default();
    for word in text.iter().filter(|word| in_set(word)) {
        let matched = unmatched.iter().position(|other| *other == word);
        tally.add(matched.map(|at| unmatched.swap_remove(at)).is_some(), true);
    }
    Tally { missed: unmatched.len(), ..tally }
}

#[cfg(test)]
mod tests {
    use plainfilm_models::text::STANDARD_LANGUAGE;

    use super::*;
    use crate::corpus::StateSet;

    #[test]
    fn a_repeated_word_is_right_only_as_often_as_the_reference_has_it() {
        let tally = token_tally(
            &tokens("bone is is intact"),
            &tokens("the heart size is abnormal"),
            &|word| word != ".",
        );
        assert_eq!(tally, Tally { agreed: 1, invented: 3, missed: 4 });
    }

    #[test]
    fn clinical_figures_count_fourteen_observations_and_silence_is_no_normal_report() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let study = |report: &str| Study {
            report: Some(report.to_owned()),
            ..Study::made_up(&scheme, StateSet::only(State::Omitted))
        };
        let studies = ["Cardiomegaly. Edema.", "No edema.", "No edema."].map(study);
        let benchmark = Benchmark::new(&studies, |_| true, &scheme, &language).unwrap();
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
