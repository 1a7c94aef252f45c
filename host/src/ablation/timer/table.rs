//! The ablation's figures, as Markdown.

use plainfilm_models::decoding::Consensus;

use super::Arm;
use crate::ablation::seeds::{self, Measured};
use crate::eval::tables::{in_percent, table};
use crate::metrics::r2gen_tokens::tokens;
use crate::metrics::statistics::mean;

/// Each with its heading and its scale.
const COLUMNS: [(&str, &str, f64); 7] = [
    ("bleu_4", "BLEU-4", 100.0),
    ("rouge_l", "ROUGE-L", 100.0),
    ("low_token_f1_8", "Low-token F1, 1/8", 100.0),
    ("low_token_f1_6", "1/6", 100.0),
    ("low_token_f1_4", "1/4", 100.0),
    ("labeller_f1_macro", "Clinical F1, macro", 100.0),
    ("false_findings", "False findings", 1.0),
];

fn measured(arm: &Arm, decoding: usize, figure: &str) -> Vec<Measured> {
    let systems = arm.seeds.iter().map(|seed| &seed[decoding]);
    systems
        .map(|it| Measured {
            value: it.figures[figure].value,
            resamples: it.resamples[figure].clone(),
        })
        .collect()
}

fn means(arm: &Arm, decoding: usize) -> Vec<String> {
    let cells =
        COLUMNS.map(|(figure, _, scale)| match seeds::over(&measured(arm, decoding, figure)) {
            share if scale > 1.0 => in_percent(share),
            count => format!("{:.2}", count.value),
        });
    let systems = || arm.seeds.iter().map(|seed| &seed[decoding]);
    let lengths = systems().flat_map(|it| &it.reports).map(|report| tokens(report).len() as f64);
    let counts = [mean(lengths), mean(systems().map(|it| it.distinct_reports as f64))];
    let counts = counts.map(|count| format!("{:.0}", count.unwrap_or(0.0)));
    [arm.name.clone()].into_iter().chain(cells).chain(counts).collect()
}

fn gains(arm: &Arm, control: &Arm, decoding: usize) -> Vec<String> {
    let cells = COLUMNS.map(|(figure, _, scale)| {
        seeds::gain(&measured(arm, decoding, figure), &measured(control, decoding, figure), scale)
    });
    let name = format!("{} less {}", arm.name, control.name);
    [name].into_iter().chain(cells).chain([String::new(), String::new()]).collect()
}

/// `arms` starts with the control. Each has every beam search, unfiltered and filtered, and then each consensus.
pub fn markdown(arms: &[Arm], min_tokens: Option<usize>, consensus: &[Consensus]) -> String {
    let headings = [&["Arm"], &COLUMNS.map(|it| it.1)[..], &["Tokens", "Distinct"]].concat();
    let floored = min_tokens.map(|it| format!("Beam search for at least {it} tokens"));
    let beams = ["Beam search, as in the paper".to_owned()].into_iter().chain(floored);
    let beams =
        beams.flat_map(|it| [it, "The same, without what the device leaves out".to_owned()]);
    let titled = |it: &Consensus| {
        let (rare, cost) = (it.rare_word_weight, it.false_finding_cost);
        format!("Consensus, with rare_word_weight {rare} and false_finding_cost {cost}")
    };
    let section = |(decoding, title): (usize, String)| {
        let means = arms.iter().map(|arm| means(arm, decoding));
        let rows = means.chain(arms[1..].iter().map(|arm| gains(arm, &arms[0], decoding)));
        format!("## {title}\n\n{}", table(&headings, rows))
    };
    let titles = beams.chain(consensus.iter().map(titled));
    Vec::from_iter(titles.enumerate().map(section)).join("\n")
}
