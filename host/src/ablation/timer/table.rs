//! The ablation's figures, as Markdown and as a plot.

use anyhow::Result;
use plotters::prelude::SeriesLabelPosition;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::Arm;
use crate::eval::tables::{in_percent, table};
use crate::metrics::statistics::{Estimate, interval, mean};
use crate::plot::Plot;

const DECODINGS: [&str; 2] = ["Beam search, as in the paper", "The recipe's decoding"];
const COLUMNS: [(&str, &str); 5] = [
    ("BLEU-4", "bleu_4"),
    ("ROUGE-L", "rouge_l"),
    ("Low-token F1", "low_token_f1_8"),
    ("High-token F1", "high_token_f1_8"),
    ("Clinical F1, macro", "labeller_f1_macro"),
];

/// The mean over seeds of a figure, less the control's if there is one. Its interval resamples
/// the studies and the seeds.
fn over_seeds(arm: &Arm, control: Option<&Arm>, decoding: usize, figure: &str) -> Estimate {
    let of_seed = |seed: usize, resample: Option<usize>| {
        let of = |arm: &Arm| {
            let system = &arm.seeds[seed][decoding];
            resample.map_or(system.figures[figure].value, |at| system.resamples[figure][at])
        };
        of(arm) - control.map_or(0.0, of)
    };
    let (seeds, mut rng) = (Vec::from_iter(0..arm.seeds.len()), ChaCha8Rng::seed_from_u64(0));
    let resamples = (0..arm.seeds[0][decoding].resamples[figure].len()).filter_map(|at| {
        mean(
            seeds
                .iter()
                .filter_map(|_| seeds.choose(&mut rng))
                .map(|&seed| of_seed(seed, Some(at))),
        )
    });
    let interval = interval(resamples.collect()).expect("there are resamples");
    Estimate {
        value: mean(seeds.iter().map(|&seed| of_seed(seed, None))).expect("there is a seed"),
        interval,
    }
}

/// The fixed sets by size, then the policy's.
fn by_size(arms: &[Arm]) -> Vec<&Arm> {
    let mut arms: Vec<&Arm> = arms.iter().collect();
    arms.sort_by_key(|arm| arm.fixed_tokens.unwrap_or(usize::MAX));
    arms
}

/// `main` starts with the control.
pub fn markdown(main: &[Arm], all: &[Arm]) -> String {
    let headings = [&["Arm"], &COLUMNS.map(|column| column.0)[..], &["Distinct"]].concat();
    let row = |name: String, cell: &dyn Fn(&str) -> String, last: String| {
        [name].into_iter().chain(COLUMNS.map(|column| cell(column.1))).chain([last]).collect()
    };
    let section = |(decoding, title): (usize, &str)| {
        let means = main.iter().map(|arm| {
            let distinct =
                arm.seeds.iter().map(|seed| seed[decoding].distinct_reports).sum::<usize>()
                    / arm.seeds.len();
            row(
                arm.name.clone(),
                &|figure| in_percent(over_seeds(arm, None, decoding, figure)),
                distinct.to_string(),
            )
        });
        let gains = main[1..].iter().map(|arm| {
            let gain = |figure: &str| {
                let Estimate { value, interval: [low, high] } =
                    over_seeds(arm, Some(&main[0]), decoding, figure);
                format!("{:+.1} ({:+.1} to {:+.1})", 100.0 * value, 100.0 * low, 100.0 * high)
            };
            row(format!("gain of {}", arm.name), &gain, String::new())
        });
        let sweep = by_size(all).into_iter().map(|arm| {
            let system = &arm.seeds[0][decoding];
            let value = |figure: &str| format!("{:.1}", 100.0 * system.figures[figure].value);
            row(arm.name.clone(), &value, system.distinct_reports.to_string())
        });
        let [main, sweep] = [table(&headings, means.chain(gains)), table(&headings, sweep)];
        format!("## {title}\n\n{main}\nThe first seed alone:\n\n{sweep}")
    };
    DECODINGS.into_iter().enumerate().map(section).collect::<Vec<_>>().join("\n")
}

/// The first seed's fixed sets under beam search, as a gain over the policy's sets.
pub fn sweep_plot(arms: &[Arm]) -> Result<String> {
    let arms = by_size(arms);
    let (full, fixed) = arms.split_last().expect("there are arms");
    let line = |(heading, figure): (&str, &str)| {
        let value = |arm: &Arm| 100.0 * arm.seeds[0][0].figures[figure].value;
        let point = |arm: &&Arm| Some((arm.fixed_tokens? as f64, value(arm) - value(full)));
        (heading.to_owned(), fixed.iter().filter_map(point).collect::<Vec<_>>())
    };
    let lines = COLUMNS.map(line);
    let points = || lines.iter().flat_map(|line| &line.1);
    let widest = points().map(|point| point.0).fold(1.0, f64::max);
    let reach = 1.2 * points().map(|point| point.1.abs()).fold(1.0, f64::max);
    Plot {
        title: "A fixed set against the policy's",
        x: ("Commonest tokens in the fixed set", 0.0..widest),
        y: ("Points above the full adapter", -reach..reach),
        legend: SeriesLabelPosition::LowerRight,
        lines: lines.into(),
    }
    .svg()
}
