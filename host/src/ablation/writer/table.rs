//! The ablation's figures, as Markdown.

use super::scoring::FIGURES;
use super::{Arm, System};
use crate::ablation::seeds::{self, Measured};
use crate::eval::tables::{in_percent, table};

fn measured(system: &System, figure: usize) -> Vec<Measured> {
    system.seeds.iter().map(|seed| seed.measured(figure)).collect()
}

fn row(name: String, cell: impl Fn(usize) -> String) -> Vec<String> {
    [name].into_iter().chain((0..FIGURES.len()).map(cell)).collect()
}

/// Each system, then each arm's gain over cross-entropy, and then what augmentation alone adds.
pub fn markdown(baselines: &[System], arms: &[System]) -> String {
    let means = baselines.iter().chain(arms).map(|system| {
        row(system.name.to_owned(), |figure| in_percent(seeds::over(&measured(system, figure))))
    });
    let named = |arm: Arm| arms.iter().find(|system| system.name == arm.name());
    let pairs = arms[1..].iter().map(|arm| (arm, &arms[0]));
    let gains = pairs.chain(named(Arm::RlDa).zip(named(Arm::RlBoth))).map(|(own, other)| {
        let cell = |figure| seeds::gain(&measured(own, figure), &measured(other, figure), 100.0);
        row(format!("{} less {}", own.name, other.name), cell)
    });
    table(&[&["System"], &FIGURES[..]].concat(), means.chain(gains))
}
