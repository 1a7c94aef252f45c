//! What the writer learns from: real reports cut down to what they may say, and reports put
//! together from single sentences, since most findings are too rare to be learnt from real ones.

use std::collections::BTreeMap;

use plainfilm_models::findings::{Finding, Findings, Scheme, State};
use plainfilm_models::text::Language;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::corpus::Study;

/// Each further finding that a sentence covers makes it this much likelier, which keeps reports short.
const COMPACTNESS: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Example {
    pub findings: Findings,
    pub sentences: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
struct Sentence {
    words: Vec<String>,
    labels: Vec<(usize, Finding)>,
}

impl Example {
    /// In the scheme's order, without sentences that name a finding again.
    fn of(scheme: &Scheme, mut sentences: Vec<Sentence>) -> Self {
        sentences.sort_by(|a, b| a.labels.cmp(&b.labels));
        let mut example = Self { findings: Findings::omitted(scheme), sentences: Vec::new() };
        for Sentence { words, labels } in sentences {
            if labels.iter().all(|&(place, _)| example.findings[place].state == State::Omitted) {
                labels.into_iter().for_each(|(place, finding)| example.findings[place] = finding);
                example.sentences.push(words);
            }
        }
        example
    }
}

/// A study's writable sentences whose labels the corpus bears out. "The lungs are clear" is left
/// out as well: it denies findings that the writer is not told about.
fn sentences_of(study: &Study, language: &Language) -> Vec<Sentence> {
    let borne_out = |&(place, finding): &(usize, Finding)| {
        let reference = study.labels[place].reference;
        reference.allows(finding.state)
            || finding.state == State::Absent && reference.allows(State::Omitted)
    };
    let sentences = language.training_sentences(study.report.as_deref().unwrap_or_default());
    let sentences = sentences
        .into_iter()
        .map(|(words, labels)| Sentence { words, labels: labels.stated().collect() });
    sentences
        .filter(|sentence| {
            sentence.labels.iter().all(borne_out) && language.swept(&sentence.words).is_empty()
        })
        .collect()
}

pub fn real_reports(studies: &[&Study], scheme: &Scheme, language: &Language) -> Vec<Example> {
    let examples = studies.iter().map(|study| Example::of(scheme, sentences_of(study, language)));
    examples.filter(|example| !example.sentences.is_empty()).collect()
}

pub struct Composer<'a> {
    scheme: &'a Scheme,
    /// For each place, every way of being present or uncertain.
    raised: Vec<Vec<Finding>>,
    /// By their first label, each with its weight.
    sentences: BTreeMap<(usize, Finding), Vec<(Sentence, f64)>>,
}

impl<'a> Composer<'a> {
    pub fn new(studies: &[&Study], scheme: &'a Scheme, language: &Language) -> Self {
        let mut all: Vec<Sentence> =
            studies.iter().flat_map(|study| sentences_of(study, language)).collect();
        let mut raised = Vec::new();
        for place in 0..scheme.kinds().len() {
            let statements = language.statements(place);
            for &finding in &statements {
                let phrasings = language.phrasings(place, finding).into_iter();
                let phrasings = phrasings.filter(|words| language.swept(words).is_empty());
                all.extend(
                    phrasings.map(|words| Sentence { words, labels: vec![(place, finding)] }),
                );
            }
            raised
                .push(statements.into_iter().filter(|finding| finding.state.is_raised()).collect());
        }
        all.sort_by(|a, b| a.words.cmp(&b.words));
        let mut sentences: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for copies in all.chunk_by(|a, b| a.words == b.words) {
            let sentence = copies[0].clone();
            let weight = copies.len() as f64 * COMPACTNESS.powi(sentence.labels.len() as i32);
            sentences.entry(sentence.labels[0]).or_default().push((sentence, weight));
        }
        Self { scheme, raised, sentences }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.sentences
            .values()
            .flatten()
            .flat_map(|(sentence, _)| &sentence.words)
            .map(String::as_str)
    }

    pub fn compose(&self, rng: &mut impl Rng) -> Example {
        let mut unsaid: BTreeMap<usize, Finding> = self.random_findings(rng).stated().collect();
        let mut chosen = Vec::new();
        while let Some(first) = unsaid.pop_first() {
            let fits = |(sentence, _): &&(Sentence, f64)| {
                sentence.labels[1..]
                    .iter()
                    .all(|(place, finding)| unsaid.get(place) == Some(finding))
            };
            let fitting: Vec<_> =
                self.sentences.get(&first).into_iter().flatten().filter(fits).collect();
            if let Ok((sentence, _)) = fitting.choose_weighted(rng, |(_, weight)| *weight) {
                unsaid.retain(|place, _| sentence.labels.iter().all(|(said, _)| said != place));
                chosen.push(sentence.clone());
            }
        }
        Example::of(self.scheme, chosen)
    }

    /// From a few typed findings to the classifier's long list of denials.
    fn random_findings(&self, rng: &mut impl Rng) -> Findings {
        let denied_share = rng.random_range(-0.15..1.0);
        let denial = |_| {
            if rng.random::<f64>() < denied_share { State::Absent } else { State::Omitted }.into()
        };
        let mut findings: Findings = (0..self.raised.len()).map(denial).collect();
        let most = if rng.random_bool(0.2) { 10 } else { 4 };
        for _ in 0..rng.random_range(0..=most) {
            let place = rng.random_range(0..self.raised.len());
            let likelihood = |finding: &Finding| {
                let plainness = 0.5_f64.powi(finding.modifiers().count() as i32);
                if finding.state == State::Present { 2.0 * plainness } else { plainness }
            };
            findings[place] = *self.raised[place]
                .choose_weighted(rng, likelihood)
                .expect("a finding can be present");
        }
        findings
    }
}

#[cfg(test)]
mod tests {
    use plainfilm_models::text::{STANDARD_LANGUAGE, prose};
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::corpus::{Source, Split, StateSet};

    fn study(report: &str, scheme: &Scheme) -> Study {
        let mut labels = vec![StateSet::UNKNOWN.into(); scheme.kinds().len() + 1];
        labels[scheme.place_of("fracture").unwrap()] = StateSet::only(State::Present).into();
        let (id, patient) = Default::default();
        let (images, boxes, groups) = Default::default();
        let report = Some(report.to_owned());
        Study {
            source: Source::Iu,
            id,
            patient,
            split: Split::Train,
            images,
            labels,
            boxes,
            report,
            groups,
        }
    }

    #[test]
    fn marks_comparisons_measurements_and_disputed_sentences_stay_out_of_training() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let report = "No pneumothorax. The XXXX are XXXX. Edema has improved since the prior film. \
                      Tip 3.5 cm above the carina. No fracture. Stable mild cardiomegaly.";
        let examples = real_reports(&[&study(report, &scheme)], &scheme, &language);
        assert_eq!(prose(&examples[0].sentences), "Mild cardiomegaly. No pneumothorax.");
        assert_eq!(examples[0].findings.stated().count(), 2);
    }

    #[test]
    fn composed_reports_say_exactly_their_findings() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let study = study("No consolidation, pneumothorax or pleural effusion.", &scheme);
        let composer = Composer::new(&[&study], &scheme, &language);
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
