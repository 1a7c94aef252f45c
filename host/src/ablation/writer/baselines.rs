//! The paper's two writers that learn nothing.

use std::collections::BTreeMap;

use plainfilm_models::text::{Language, Topic};

use crate::networks::facts::{self, Fact, FactSet};
use crate::train::writer::model::Sentences;
use crate::train::writer::text::Example;

/// One fixed sentence for each label.
pub fn templates(language: &Language, topics: &[&Topic]) -> Vec<Sentences> {
    let text = |topic: &&Topic| {
        let each = topic.statements.iter().map(|(id, it)| Topic::of(*id, it.clone()));
        each.flat_map(|alone| language.phrasing(&alone, |_| 0)).collect()
    };
    topics.iter().map(text).collect()
}

/// The real report whose labels are closest, by the cosine of their TF-IDF vectors.
pub fn nearest(real: &[Example], topics: &[&Topic]) -> Vec<Sentences> {
    let sets: Vec<FactSet> = real.iter().map(|it| facts::of(&it.topic.findings())).collect();
    let mut counts: BTreeMap<&Fact, f64> = BTreeMap::new();
    sets.iter().flatten().for_each(|label| *counts.entry(label).or_default() += 1.0);
    let squared_weight = |label| (1.0 + (sets.len() as f64 / counts[label]).ln()).powi(2);
    let norms: Vec<f64> =
        sets.iter().map(|set| set.iter().map(squared_weight).sum::<f64>().sqrt()).collect();
    let text = |topic: &&Topic| {
        let wanted = facts::of(&topic.findings());
        let shared = |at: usize| sets[at].iter().filter(|label| wanted.contains(label));
        let closeness =
            (0..sets.len()).map(|at| (shared(at).map(squared_weight).sum::<f64>() / norms[at], at));
        let closest = closeness.max_by(|a, b| a.0.total_cmp(&b.0));
        closest.map(|(_, at)| real[at].sentences.clone()).unwrap_or_default()
    };
    topics.iter().map(text).collect()
}
