//! How well texts that were written from the corpus's own labels say them, with no check or repair.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use plainfilm_models::decoding::Writer;
use plainfilm_models::findings::{FindingId, Findings, State};
use plainfilm_models::text::{Brief, Language, Topic, Wording, sentences};
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use serde::Serialize;

use crate::corpus::{Split, Study};
use crate::metrics::clinical::ClinicalF1;
use crate::metrics::overlap::{bleu, rouge_l};
use crate::metrics::statistics::{mean, share};
use crate::networks::facts::{self, Fact, FactSet};
use crate::networks::reconstructor::Reconstructor;

type Sentences = Vec<Vec<String>>;

pub struct Text {
    report: String,
    is_faithful: bool,
}

/// A study's labels, and the sentences of its report that state a finding.
pub struct Assignment {
    pub findings: Findings,
    reference: Sentences,
    /// The scheme's.
    ids: Vec<FindingId>,
}

#[derive(Serialize)]
pub struct WritingFigures {
    pub studies: usize,
    pub distinct_texts: usize,
    pub bleu: [f64; 4],
    pub rouge_l: Option<f64>,
    /// The share of texts that the check would leave as they are.
    pub faithful: Option<f64>,
    pub by_labeller: Reading,
    pub by_reconstructor: Option<Reading>,
}

/// What one reader made of the texts.
#[derive(Serialize)]
pub struct Reading {
    /// The mean F1 of a text's labels, denials and modifiers included. The reconstructor's is CRS.
    pub label_f1: Option<f64>,
    pub clinical_f1: ClinicalF1,
}

pub fn assignments(studies: &[Study], split: Split, language: &Language) -> Vec<Assignment> {
    let assignment = |study: &Study| {
        let mut reference = sentences(study.report.as_ref()?);
        reference.retain(|words| language.label_sentence(words).stated().next().is_some());
        Some(Assignment {
            findings: study.labels.findings(),
            reference,
            ids: language.scheme().ids().collect(),
        })
    };
    studies.iter().filter(|study| study.split == split).filter_map(assignment).collect()
}

/// A text for each assignment, in which every topic has the sentences that `word` gives it.
fn written(
    language: &Language,
    assignments: &[Assignment],
    word: impl Fn(&Topic) -> Result<Sentences> + Sync,
) -> Result<Vec<Text>> {
    let topics = assignments.iter().flat_map(|one| language.topics(&Brief::of(&one.findings)));
    let wording = |topic: Topic| {
        let sentences = word(&topic)?;
        let repaired = !language.is_faithful(&topic, &sentences);
        Ok((topic, Wording { text: language.prose(&sentences), repaired }))
    };
    let wordings: HashMap<Topic, Wording> =
        topics.collect::<HashSet<_>>().into_par_iter().map(wording).collect::<Result<_>>()?;
    let text = |one: &Assignment| {
        let report =
            language.compose(&Brief::of(&one.findings), |it| anyhow::Ok(wordings[it].clone()))?;
        Ok(Text { report: report.findings_text, is_faithful: !report.repaired })
    };
    assignments.iter().map(text).collect()
}

/// With the decoder's likeliest sentences.
pub fn unchecked(writer: &Writer, assignments: &[Assignment]) -> Result<Vec<Text>> {
    written(writer.language(), assignments, |topic| {
        Ok(writer.candidates(topic)?.into_iter().next().unwrap_or_default())
    })
}

pub fn figures(
    assignments: &[Assignment],
    texts: &[Text],
    language: &Language,
    reconstructor: Option<&Reconstructor>,
) -> WritingFigures {
    let reports: Vec<String> = texts.iter().map(|text| text.report.clone()).collect();
    let written: Vec<_> = reports.iter().map(|report| sentences(report)).collect();
    let pairs = written.iter().zip(assignments);
    let tokens: Vec<_> = pairs.map(|(text, one)| [text, &one.reference].map(tokens)).collect();
    let tokens: Vec<_> =
        tokens.iter().map(|[text, reference]| (&text[..], &reference[..])).collect();
    let labelled: Vec<_> =
        reports.iter().map(|report| facts::of(&language.label(report))).collect();
    WritingFigures {
        studies: texts.len(),
        distinct_texts: reports.iter().collect::<BTreeSet<_>>().len(),
        bleu: bleu(&tokens),
        rouge_l: mean(tokens.iter().map(|(text, reference)| rouge_l(text, reference))),
        faithful: share(texts.iter().map(|text| text.is_faithful)),
        by_labeller: Reading::new(assignments, &labelled),
        by_reconstructor: reconstructor
            .map(|reader| Reading::new(assignments, &reader.read(&written))),
    }
}

pub fn tokens(text: &Sentences) -> Vec<&str> {
    let words = text.iter().flat_map(|words| words.iter().map(String::as_str).chain(["."]));
    words.filter(|word| *word != ",").collect()
}

impl Assignment {
    /// For each place: whether it is present here, and whether it is in `found`.
    pub fn cases<'a>(
        &'a self,
        found: &'a FactSet,
    ) -> impl Iterator<Item = (usize, bool, bool)> + 'a {
        self.ids.iter().enumerate().map(|(place, &id)| {
            (
                place,
                self.findings.state(id) == State::Present,
                found.contains(&Fact::State(id, State::Present)),
            )
        })
    }

    pub fn label_f1(&self, found: &FactSet) -> f64 {
        facts::f1(&facts::of(&self.findings), found)
    }
}

impl Reading {
    fn new(assignments: &[Assignment], found: &[FactSet]) -> Self {
        let places = assignments.first().map_or(0, |one| one.ids.len());
        let pairs = || assignments.iter().zip(found);
        Self {
            label_f1: mean(pairs().map(|(one, found)| one.label_f1(found))),
            clinical_f1: ClinicalF1::of(places, pairs().flat_map(|(one, found)| one.cases(found))),
        }
    }
}
