//! What the writer learns from: real reports cut down to what they may say, and reports put
//! together from single sentences, since most findings are too rare to be learnt from real ones.

use std::collections::BTreeMap;

use plainfilm_models::findings::{Finding, FindingId, Findings, Scheme, State};
use plainfilm_models::text::Language;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::{IntoParallelIterator, IntoParallelRefIterator, ParallelIterator};

use crate::corpus::{Split, Study};

/// Validation reads them in one batch.
const MAX_HELD_OUT: usize = 2000;
/// Each further finding that a sentence covers makes it this much likelier, which keeps reports short.
const COMPACTNESS: f64 = 4.0;
/// One of the language's own lists of denials counts as if radiologists had written it this often.
const DENIAL_LIST_COPIES: usize = 20;
/// And a bare "Consolidation." this often: that is for the impression to say.
const TERSE_COPIES: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct Example {
    pub findings: Findings,
    pub sentences: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
struct Sentence {
    words: Vec<String>,
    labels: Vec<(FindingId, Finding)>,
}

/// All the text that the writer and the reconstructor learn from.
pub struct TextDataset<'a> {
    pub scheme: &'a Scheme,
    pub language: &'a Language,
    pub composer: Composer<'a>,
    pub real: Vec<Example>,
    pub held_out: Vec<Example>,
    studies: &'a [Study],
}

impl<'a> TextDataset<'a> {
    pub fn new(studies: &'a [Study], scheme: &'a Scheme, language: &'a Language) -> Self {
        let [training, validation] =
            [(Split::Train, usize::MAX), (Split::Val, MAX_HELD_OUT)].map(|(split, limit)| {
                let chosen =
                    studies.iter().filter(|study| study.split == split && study.report.is_some());
                let chosen: Vec<&Study> = chosen.take(limit).collect();
                chosen.par_iter().map(|study| sentences_of(study, language)).collect::<Vec<_>>()
            });
        let composer = Composer::new(training.iter().flatten(), scheme, language);
        let [real, held_out] =
            [training, validation].map(|reports| real_reports(reports, language));
        Self { scheme, language, composer, real, held_out, studies }
    }

    pub fn studies(&self, split: Split) -> impl Iterator<Item = &'a Study> {
        self.studies.iter().filter(move |study| study.split == split)
    }

    pub fn composed(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Example> {
        (0..count).map(|_| self.composer.compose(rng)).collect()
    }
}

impl Example {
    /// In a draft's order, without sentences that name a finding again or sit ill beside the rest.
    fn of(language: &Language, mut sentences: Vec<Sentence>) -> Self {
        sentences.sort_by_cached_key(|Sentence { words, labels }| {
            language.position(&labels.iter().map(|&(place, _)| place).collect::<Vec<_>>(), words)
        });
        let mut findings = Findings::default();
        sentences.retain(|Sentence { labels, .. }| {
            let is_new = labels.iter().all(|&(place, _)| findings.state(place) == State::Omitted);
            labels
                .iter()
                .filter(|_| is_new)
                .for_each(|(place, finding)| findings.set(*place, finding.clone()));
            is_new
        });
        let all = findings.clone();
        for unsuited in sentences.extract_if(.., |sentence| !sentence.suits(language, &all)) {
            unsuited.labels.iter().for_each(|&(place, _)| findings.set(place, State::Omitted));
        }
        Self { findings, sentences: sentences.into_iter().map(|sentence| sentence.words).collect() }
    }
}

fn stated(findings: &Findings) -> Vec<(FindingId, Finding)> {
    findings.stated().map(|(id, finding)| (id, finding.clone())).collect()
}

impl Sentence {
    fn new(language: &Language, words: Vec<String>) -> Self {
        Self { labels: stated(&language.label_sentence(&words)), words }
    }

    fn suits(&self, language: &Language, findings: &Findings) -> bool {
        self.labels.iter().all(|&(place, _)| language.suits(findings, place, &self.words))
    }
}

/// A study's writable sentences whose labels the corpus bears out. "The lungs are clear" is left
/// out as well: it denies findings that the writer is not told about.
fn sentences_of(study: &Study, language: &Language) -> Vec<Sentence> {
    let borne_out = |&(place, ref finding): &(FindingId, Finding)| {
        let reference = study.labels[place].reference;
        reference.allows(finding.state())
            || finding.state() == State::Absent && reference.allows(State::Omitted)
    };
    let sentences = language.training_sentences(study.report.as_deref().unwrap_or_default());
    let sentences =
        sentences.into_iter().map(|(words, labels)| Sentence { words, labels: stated(&labels) });
    sentences
        .filter(|sentence| {
            sentence.labels.iter().all(borne_out) && language.swept(&sentence.words).is_empty()
        })
        .collect()
}

fn real_reports(reports: Vec<Vec<Sentence>>, language: &Language) -> Vec<Example> {
    let examples = reports.into_par_iter().map(|sentences| Example::of(language, sentences));
    examples.filter(|example| !example.sentences.is_empty()).collect()
}

pub struct Composer<'a> {
    scheme: &'a Scheme,
    language: &'a Language,
    /// For each place, every way of being present or uncertain.
    raised: Vec<Vec<Finding>>,
    /// By their first label, each with its weight.
    sentences: BTreeMap<(FindingId, Finding), Vec<(Sentence, f64)>>,
}

impl<'a> Composer<'a> {
    fn new<'s>(
        real: impl Iterator<Item = &'s Sentence>,
        scheme: &'a Scheme,
        language: &'a Language,
    ) -> Self {
        let mut all: Vec<Sentence> = Vec::new();
        let mut raised: Vec<Vec<Finding>> = Vec::new();
        for place in scheme.ids() {
            let statements = language.statements(place);
            for finding in &statements {
                let phrasings = language.phrasings(place, finding).into_iter();
                let phrasings = phrasings.filter(|words| language.swept(words).is_empty());
                all.extend(
                    phrasings
                        .map(|words| Sentence { words, labels: vec![(place, finding.clone())] }),
                );
            }
            raised.push(
                statements.into_iter().filter(|finding| finding.state().is_raised()).collect(),
            );
        }
        let all_raised: Findings = scheme.ids().map(|id| (id, State::Present)).collect();
        for place in scheme.ids() {
            let mut findings = all_raised.clone();
            findings.set(place, State::Absent);
            let remainder = language.remainder(&findings, place);
            all.extend(remainder.map(|words| Sentence::new(language, words.to_vec())));
        }
        for words in language.denial_lists() {
            all.extend(vec![Sentence::new(language, words); DENIAL_LIST_COPIES]);
        }
        let mut counted: BTreeMap<&[String], (&Sentence, usize)> = BTreeMap::new();
        for sentence in real.map(|sentence| sentence as &Sentence).chain(&all) {
            counted.entry(&sentence.words).or_insert((sentence, 0)).1 += 1;
        }
        let mut sentences: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (sentence, copies) in counted.into_values() {
            let sentence = sentence.clone();
            let (place, ref finding) = sentence.labels[0];
            let in_impression = language.phrasings(place, finding).first() == Some(&sentence.words);
            let is_terse =
                finding.state().is_raised() && (in_impression || sentence.words.len() < 3);
            let count = if is_terse { TERSE_COPIES } else { copies as f64 };
            let weight = count * COMPACTNESS.powi(sentence.labels.len() as i32);
            sentences.entry(sentence.labels[0].clone()).or_default().push((sentence, weight));
        }
        Self { scheme, language, raised, sentences }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.sentences
            .values()
            .flatten()
            .flat_map(|(sentence, _)| &sentence.words)
            .map(String::as_str)
    }

    pub fn compose(&self, rng: &mut impl Rng) -> Example {
        let findings = self.random_findings(rng);
        let mut unsaid: BTreeMap<FindingId, Finding> = stated(&findings).into_iter().collect();
        let mut chosen = Vec::new();
        while let Some(first) = unsaid.pop_first() {
            let fits = |(sentence, _): &&(Sentence, f64)| {
                sentence.labels[1..]
                    .iter()
                    .all(|(place, finding)| unsaid.get(place) == Some(finding))
                    && sentence.suits(self.language, &findings)
            };
            let fitting: Vec<_> =
                self.sentences.get(&first).into_iter().flatten().filter(fits).collect();
            if let Ok((sentence, _)) = fitting.choose_weighted(rng, |(_, weight)| *weight) {
                unsaid.retain(|place, _| sentence.labels.iter().all(|(said, _)| said != place));
                chosen.push(sentence.clone());
            }
        }
        Example::of(self.language, chosen)
    }

    /// From a few typed findings to the classifier's long list of denials.
    fn random_findings(&self, rng: &mut impl Rng) -> Findings {
        let denied_share = rng.random_range(-0.15..1.0);
        let denial = |id| {
            (id, if rng.random::<f64>() < denied_share { State::Absent } else { State::Omitted })
        };
        let mut findings: Findings = self.scheme.ids().map(denial).collect();
        let most = if rng.random_bool(0.2) { 10 } else { 4 };
        for _ in 0..rng.random_range(0..=most) {
            let place = rng.random_range(0..self.raised.len());
            let likelihood = |finding: &Finding| {
                let plainness = 0.5_f64.powi(finding.occurrences()[0].modifiers.len() as i32);
                if finding.state() == State::Present { 2.0 * plainness } else { plainness }
            };
            let finding = self.raised[place]
                .choose_weighted(rng, likelihood)
                .expect("a finding can be present");
            findings.set(self.scheme.kinds()[place].id, finding.clone());
        }
        findings
    }
}

#[cfg(test)]
mod tests {
    use plainfilm_models::text::{STANDARD_LANGUAGE, prose};
    use rand::SeedableRng;

    use super::*;
    use crate::corpus::StateSet;

    fn study(report: &str, scheme: &Scheme) -> Study {
        let mut study = Study::made_up(scheme, StateSet::UNKNOWN);
        study.labels[FindingId::of("fracture")] = StateSet::only(State::Present).into();
        Study { report: Some(report.to_owned()), ..study }
    }

    #[test]
    fn marks_comparisons_measurements_and_disputed_sentences_stay_out_of_training() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let report = "No pneumothorax. The XXXX are XXXX. Edema has improved since the prior film. \
                      Tip 3.5 cm above the carina. No fracture. Stable mild cardiomegaly.";
        let examples =
            real_reports(vec![sentences_of(&study(report, &scheme), &language)], &language);
        assert_eq!(prose(&examples[0].sentences), "Mild cardiomegaly. No pneumothorax.");
        assert_eq!(examples[0].findings.stated().count(), 2);
    }

    #[test]
    fn composed_reports_say_exactly_their_findings() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let study = study("No consolidation, pneumothorax or pleural effusion.", &scheme);
        let composer = Composer::new(sentences_of(&study, &language).iter(), &scheme, &language);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let examples: Vec<_> = (0..200).map(|_| composer.compose(&mut rng)).collect();
        assert!(
            examples
                .iter()
                .all(|example| language.is_faithful(&example.findings, &example.sentences))
        );
        assert!(
            examples
                .iter()
                .any(|example| prose(&example.sentences).contains("consolidation, pneumothorax"))
        );
    }
}
