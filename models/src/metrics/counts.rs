//! What one report earns against its reference, in a form that adds up over any sample of studies.

use super::mistakes::Mistakes;
use super::overlap::BleuCounts;
use super::tally::Tally;

/// The top 1/8, 1/6 and 1/4 of the vocabulary are the high tokens.
pub const HIGH_PARTS: [usize; 3] = [8, 6, 4];
/// CheXpert's 13 findings, then No Finding.
pub const OBSERVATIONS: usize = 14;

#[derive(Clone, Default)]
pub struct Counts {
    pub studies: usize,
    pub mistakes: Mistakes,
    pub bleu: BleuCounts,
    pub rouge_l: f64,
    pub cider: f64,
    /// Low and high, for each of [`HIGH_PARTS`].
    pub tokens: [[Tally; 2]; 3],
    /// Of each eighth of the vocabulary, commonest first.
    pub eighths: [Tally; 8],
    /// Against the labeller's reading of the reference, and against CheXbert's.
    pub clinical: [Agreement; 2],
}

#[derive(Clone, Default)]
pub struct Agreement {
    pub observations: [Tally; OBSERVATIONS],
    /// The labels that are not masked.
    pub labels: usize,
}

fn add_each(sums: &mut [Tally], others: &[Tally]) {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum = Tally::total([*sum, *other]));
}

impl Counts {
    pub fn total<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for one in all {
            sum.studies += one.studies;
            sum.mistakes.add(one.mistakes);
            sum.bleu.add(&one.bleu);
            sum.rouge_l += one.rouge_l;
            sum.cider += one.cider;
            add_each(sum.tokens.as_flattened_mut(), one.tokens.as_flattened());
            add_each(&mut sum.eighths, &one.eighths);
            for (sum, one) in sum.clinical.iter_mut().zip(&one.clinical) {
                add_each(&mut sum.observations, &one.observations);
                sum.labels += one.labels;
            }
        }
        sum
    }

    /// By their names in `metrics.json`. A ratio of nothing counts as 0.
    pub fn figures(&self) -> Vec<(String, f64)> {
        let bleu = self.bleu.scores().into_iter().zip(1..);
        let mut figures: Vec<_> =
            bleu.map(|(score, order)| (format!("bleu_{order}"), score)).collect();
        let Mistakes { findings, misplaced, located } = self.mistakes;
        figures.push(("located_f1".to_owned(), located.f1().unwrap_or(0.0)));
        for (name, sum) in [
            ("rouge_l", self.rouge_l),
            ("cider", self.cider),
            ("false_findings", findings.invented as f64),
            ("missed_findings", findings.missed as f64),
            ("misplaced_findings", misplaced as f64),
        ] {
            figures.push((name.to_owned(), sum / self.studies as f64));
        }
        for (part, sets) in HIGH_PARTS.iter().zip(self.tokens) {
            for (set, tally) in ["low", "high"].iter().zip(sets) {
                figures.push((format!("{set}_token_f1_{part}"), tally.f1().unwrap_or(0.0)));
            }
        }
        for (reader, Agreement { observations, labels }) in
            ["labeller", "chexbert"].iter().zip(&self.clinical)
        {
            let total = Tally::total(*observations);
            let accuracy = 1.0 - (total.missed + total.invented) as f64 / *labels as f64;
            figures.push((format!("{reader}_accuracy"), accuracy));
            for (name, score) in [("precision", Tally::precision as fn(_) -> _), ("f1", Tally::f1)]
            {
                let each = observations.iter().filter_map(|&tally| score(tally));
                figures.push((format!("{reader}_{name}_micro"), score(total).unwrap_or(0.0)));
                figures.push((
                    format!("{reader}_{name}_macro"),
                    each.sum::<f64>() / OBSERVATIONS as f64,
                ));
            }
        }
        figures
    }
}
