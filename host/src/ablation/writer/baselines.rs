//! The paper's two writers that learn nothing.

use std::collections::BTreeMap;

use anyhow::Result;
use plainfilm_models::text::{Language, Topic};

use crate::eval::writing::{Assignment, Text, written};
use crate::networks::facts::{self, Fact, FactSet};
use crate::train::writer::text::TextDataset;

/// One fixed sentence for each topic.
pub fn templates(language: &Language, assignments: &[Assignment]) -> Result<Vec<Text>> {
    written(language, assignments, |topic| Ok(language.phrasing(topic, |_| 0)))
}

/// The real sentence whose labels are closest, by the cosine of their TF-IDF vectors.
pub fn nearest(text: &TextDataset, assignments: &[Assignment]) -> Result<Vec<Text>> {
    let sets: Vec<FactSet> = text.real.iter().map(|it| facts::of(&it.topic.findings())).collect();
    let mut counts: BTreeMap<&Fact, f64> = BTreeMap::new();
    sets.iter().flatten().for_each(|label| *counts.entry(label).or_default() += 1.0);
    let squared_weight = |label| (1.0 + (sets.len() as f64 / counts[label]).ln()).powi(2);
    let norms: Vec<f64> =
        sets.iter().map(|set| set.iter().map(squared_weight).sum::<f64>().sqrt()).collect();
    written(text.language, assignments, |topic: &Topic| {
        let wanted = facts::of(&topic.findings());
        let shared = |at: usize| sets[at].iter().filter(|label| wanted.contains(label));
        let closeness =
            (0..sets.len()).map(|at| (shared(at).map(squared_weight).sum::<f64>() / norms[at], at));
        let closest = closeness.max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(closest.map(|(_, at)| text.real[at].sentences.clone()).unwrap_or_default())
    })
}
