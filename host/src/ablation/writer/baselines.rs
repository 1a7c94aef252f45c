//! The paper's two writers that learn nothing.

use std::collections::BTreeMap;

use plainfilm_models::text::Language;

use crate::eval::writing::{Assignment, Text};
use crate::networks::facts::{self, FactSet, FindingFact};
use crate::train::writer::text::Example;

/// One fixed sentence for each finding.
pub fn templates(language: &Language, assignments: &[Assignment]) -> Vec<Text> {
    let write = |one: &Assignment| {
        language
            .scheme()
            .ids()
            .filter(|&id| one.findings.state(id).is_stated())
            .filter_map(|id| language.repair(&one.findings, id))
            .collect()
    };
    assignments.iter().map(write).collect()
}

/// The training report whose labels are closest, by the cosine of their TF-IDF vectors.
pub fn nearest(training: &[Example], assignments: &[Assignment]) -> Vec<Text> {
    let sets: Vec<FactSet> = training.iter().map(|example| facts::of(&example.findings)).collect();
    let mut counts: BTreeMap<&FindingFact, f64> = BTreeMap::new();
    sets.iter().flatten().for_each(|label| *counts.entry(label).or_default() += 1.0);
    let squared_weight = |label| (1.0 + (sets.len() as f64 / counts[label]).ln()).powi(2);
    let norms: Vec<f64> =
        sets.iter().map(|set| set.iter().map(squared_weight).sum::<f64>().sqrt()).collect();
    let write = |one: &Assignment| {
        let wanted = facts::of(&one.findings);
        let shared = |at: usize| sets[at].iter().filter(|label| wanted.contains(label));
        let closeness =
            (0..sets.len()).map(|at| (shared(at).map(squared_weight).sum::<f64>() / norms[at], at));
        let closest = closeness.max_by(|a, b| a.0.total_cmp(&b.0));
        closest.map(|(_, at)| training[at].sentences.clone()).unwrap_or_default()
    };
    assignments.iter().map(write).collect()
}
