//! What each arm pays in BLEU-4 for its rare words.

use anyhow::Result;
use plotters::prelude::SeriesLabelPosition;

use super::{Arm, BEAM};
use crate::plot::Plot;

/// The fixed sets, from the empty one on, make a curve. A better policy lies above it.
pub fn trade_off(arms: &[Arm], decoding: usize) -> Result<String> {
    let point = |arm: &Arm, at: usize| {
        (100.0 * arm.value(at, "low_token_f1_8"), 100.0 * arm.value(at, "bleu_4"))
    };
    let (fixed, learnt): (Vec<_>, Vec<_>) = arms.iter().partition(|arm| arm.fixed_tokens.is_some());
    let mut curve = Vec::from_iter(fixed.iter().map(|arm| point(arm, decoding)));
    curve.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut lines = vec![("fixed sets".to_owned(), curve)];
    lines.extend(learnt.iter().map(|arm| (arm.name.clone(), vec![point(arm, decoding)])));
    if decoding != BEAM && arms[0].has_further_decodings() {
        let points = arms[0].rare_word_weights().into_iter().map(|(_, at)| point(&arms[0], at));
        lines.push((format!("{}, by rare_word_weight", arms[0].name), points.collect()));
    }
    let points = || lines.iter().flat_map(|line| &line.1);
    let right = points().map(|point| point.0).fold(0.0, f64::max);
    let top = points().map(|point| point.1).fold(0.0, f64::max);
    let bottom = points().map(|point| point.1).fold(top, f64::min);
    Plot {
        title: if decoding == BEAM { "Beam search" } else { "The recipe's decoding" },
        x: ("Low-token F1, 1/8", 0.0..right + 1.0),
        y: ("BLEU-4", bottom - 2.5..top + 0.5),
        legend: SeriesLabelPosition::LowerLeft,
        lines,
    }
    .svg()
}
