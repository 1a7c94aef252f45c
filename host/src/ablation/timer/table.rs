//! The ablation's figures, as Markdown.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::{Arm, BEAM, OWN};
use crate::eval::tables::{in_percent, table};
use crate::metrics::statistics::{Estimate, interval, mean};

const COLUMNS: [(&str, &str); 7] = [
    ("BLEU-4", "bleu_4"),
    ("ROUGE-L", "rouge_l"),
    ("Low-token F1, 1/8", "low_token_f1_8"),
    ("1/6", "low_token_f1_6"),
    ("1/4", "low_token_f1_4"),
    ("High-token F1, 1/8", "high_token_f1_8"),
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

fn row(name: String, cell: impl Fn(&str) -> String, last: String) -> Vec<String> {
    [name].into_iter().chain(COLUMNS.map(|column| cell(column.1))).chain([last]).collect()
}

fn means(name: String, arm: &Arm, decoding: usize) -> Vec<String> {
    let distinct: usize = arm.seeds.iter().map(|seed| seed[decoding].distinct_reports).sum();
    let cell = |figure: &str| in_percent(over_seeds(arm, None, decoding, figure));
    row(name, cell, (distinct / arm.seeds.len()).to_string())
}

fn gains(arm: &Arm, control: &Arm, decoding: usize) -> Vec<String> {
    let cell = |figure: &str| {
        let Estimate { value, interval: [low, high] } =
            over_seeds(arm, Some(control), decoding, figure);
        format!("{:+.1} ({:+.1} to {:+.1})", 100.0 * value, 100.0 * low, 100.0 * high)
    };
    row(format!("gain of {}", arm.name), cell, String::new())
}

/// `arms` starts with the control.
pub fn markdown(arms: &[Arm]) -> String {
    let headings = [&["Arm"], &COLUMNS.map(|column| column.0)[..], &["Distinct"]].concat();
    let compared = |decoding: usize| {
        let means = arms.iter().map(|arm| means(arm.name.clone(), arm, decoding));
        means.chain(arms[1..].iter().map(|arm| gains(arm, &arms[0], decoding))).collect()
    };
    let swept = arms.iter().filter(|arm| arm.has_further_decodings()).flat_map(|arm| {
        let weights = arm.rare_word_weights().into_iter();
        weights.map(|(weight, at)| means(format!("{}, {weight}", arm.name), arm, at))
    });
    let sections: [(&str, Vec<_>); 3] = [
        ("Beam search, as in the paper", compared(BEAM)),
        ("The recipe's decoding", compared(OWN)),
        ("By rare_word_weight", swept.collect()),
    ];
    let sections = sections.into_iter().filter(|(_, rows)| !rows.is_empty());
    let written = sections
        .map(|(title, rows)| format!("## {title}\n\n{}", table(&headings, rows.into_iter())));
    Vec::from_iter(written).join("\n")
}
