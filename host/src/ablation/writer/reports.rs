//! IU as the paper has MIMIC-CXR: each report's labels are what the labeller reads in it, without
//! modifiers, and the sentences that state no finding are dropped.

use std::collections::{BTreeMap, BTreeSet};

use plainfilm_models::findings::{Findings, Occurrence};
use plainfilm_models::text::{Language, Topic, prose, sentences};

use crate::corpus::{Split, Study};
use crate::train::writer::text::{Example, TextDataset};

const MIN_WORD_COUNT: usize = 3;
/// It stands for each rarer word, as it does for those that IU's publishers removed.
const UNKNOWN: &str = "xxxx";

fn topic(findings: &Findings, of: fn(&Occurrence) -> Occurrence) -> Topic {
    let statements = findings.stated().filter_map(|(id, it)| Some((id, of(it.leading().next()?))));
    Topic { statements: statements.collect(), may_sweep: false }
}

fn of_split(studies: &[Study], split: Split) -> impl Iterator<Item = &str> {
    studies.iter().filter(move |it| it.split == split).filter_map(|it| it.report.as_deref())
}

pub fn whole(studies: &[Study], split: Split, language: &Language) -> Vec<Example> {
    let example = |report: &str| {
        let mut sentences = sentences(report);
        sentences.retain(|words| language.label_sentence(words).stated().next().is_some());
        let findings = language.label(&prose(&sentences));
        let topic = topic(&findings, |it| Occurrence::new(it.state, []));
        (!topic.statements.is_empty()).then_some(Example { topic, sentences })
    };
    of_split(studies, split).filter_map(example).collect()
}

pub fn for_writer<'a>(studies: &[Study], language: &'a Language) -> TextDataset<'a> {
    let mut text = TextDataset::new(&[], language.scheme(), language);
    [text.real, text.held_out] = [Split::Train, Split::Val].map(|it| whole(studies, it, language));
    let mut counts =
        BTreeMap::from_iter(language.words().into_iter().map(|it| (it, MIN_WORD_COUNT)));
    for word in text.real.iter().flat_map(|example| example.sentences.concat()) {
        *counts.entry(word).or_default() += 1;
    }
    let examples = text.real.iter_mut().chain(&mut text.held_out);
    for word in examples.flat_map(|example| &mut example.sentences).flatten() {
        if counts.get(word).is_none_or(|&count| count < MIN_WORD_COUNT) {
            UNKNOWN.clone_into(word);
        }
    }
    text
}

/// Each distinct sentence, with all that the labeller reads in it.
pub fn for_reconstructor<'a>(studies: &[Study], language: &'a Language) -> TextDataset<'a> {
    let example = |words: Vec<String>| Example {
        topic: topic(&language.label_sentence(&words), Occurrence::clone),
        sentences: vec![words],
    };
    let mut text = TextDataset::new(&[], language.scheme(), language);
    [text.real, text.held_out] = [Split::Train, Split::Val].map(|split| {
        let distinct = BTreeSet::from_iter(of_split(studies, split).flat_map(sentences));
        distinct.into_iter().map(example).collect()
    });
    text
}
