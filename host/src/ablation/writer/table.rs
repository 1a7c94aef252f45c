//! The ablation's figures as Markdown, with tests against the cross-entropy arm.

use std::collections::BTreeMap;

use plainfilm_models::findings::{Finding, FindingId};

use super::{CONTROL, System};
use crate::eval::writing::{Assignment, WritingFigures};
use crate::metrics::clinical::Tally;
use crate::metrics::statistics::{mean, randomisation_p};

type Column = (&'static str, fn(&WritingFigures) -> Option<f64>);

const COLUMNS: [Column; 8] = [
    ("BLEU-4", |seed| Some(seed.bleu[3])),
    ("ROUGE-L", |seed| seed.rouge_l),
    ("CRS", |seed| seed.by_reconstructor.as_ref()?.label_f1),
    ("Labeller: micro F1", |seed| seed.by_labeller.clinical_f1.micro),
    ("macro", |seed| seed.by_labeller.clinical_f1.r#macro),
    ("Reconstructor: micro F1", |seed| seed.by_reconstructor.as_ref()?.clinical_f1.micro),
    ("macro", |seed| seed.by_reconstructor.as_ref()?.clinical_f1.r#macro),
    ("Faithful", |seed| seed.faithful),
];

/// How one system did on the studies that have one set of labels, summed over the seeds.
#[derive(Default)]
struct Outcome {
    crs: f64,
    tally: Tally,
}

pub fn markdown(systems: &[System], assignments: &[Assignment]) -> String {
    let headings = COLUMNS.map(|(heading, _)| heading).join(" | ");
    let mut text = format!(
        "| System | {headings} | p: CRS, micro F1 |\n|---|{}\n",
        "--:|".repeat(COLUMNS.len() + 1)
    );
    let control = systems.iter().position(|system| system.name == CONTROL).expect("it is an arm");
    for (row, system) in systems.iter().enumerate() {
        let cells = COLUMNS
            .map(|(_, figure)| cell(&system.seeds.iter().filter_map(figure).collect::<Vec<_>>()));
        let tests = if row > control {
            p_values(system, &systems[control], assignments)
        } else {
            String::new()
        };
        text += &format!("| {} | {} | {tests} |\n", system.name, cells.join(" | "));
    }
    text
}

/// The mean in percent, and the standard deviation over seeds.
fn cell(values: &[f64]) -> String {
    let Some(centre) = mean(values.iter().copied()) else { return "-".to_owned() };
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    match values.len() {
        1 => format!("{:.1}", 100.0 * centre),
        count => {
            format!("{:.1} ± {:.1}", 100.0 * centre, 100.0 * (squares / (count - 1) as f64).sqrt())
        }
    }
}

fn p_values(system: &System, control: &System, assignments: &[Assignment]) -> String {
    let [ours, theirs] = [system, control].map(|system| outcomes(system, assignments));
    let pairs: Vec<[Outcome; 2]> = ours.zip(theirs).map(Into::into).collect();
    let crs = randomisation_p(&pairs, |side| side.iter().map(|outcome| outcome.crs).sum());
    let f1 = randomisation_p(&pairs, |side| {
        Tally::total(side.iter().map(|outcome| outcome.tally)).f1().unwrap_or(0.0)
    });
    [crs, f1].map(|p| if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") }).join(", ")
}

/// Studies with the same labels get the same text, so they are one piece of evidence.
fn outcomes(system: &System, assignments: &[Assignment]) -> std::vec::IntoIter<Outcome> {
    let mut outcomes: BTreeMap<Vec<(FindingId, &Finding)>, Outcome> = BTreeMap::new();
    for (at, one) in assignments.iter().enumerate() {
        let outcome = outcomes.entry(one.findings.iter().collect()).or_default();
        for seed in &system.seeds {
            outcome.crs += seed
                .by_reconstructor
                .as_ref()
                .map_or(0.0, |reading| one.label_f1(&reading.found[at]));
            for (_, expected, found) in one.cases(&seed.by_labeller.found[at]) {
                outcome.tally.add(expected, found);
            }
        }
    }
    Vec::from_iter(outcomes.into_values()).into_iter()
}
