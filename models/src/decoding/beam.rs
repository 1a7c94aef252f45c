//! Beam search over any decoder.

use anyhow::Result;

pub trait Decoder {
    /// Row `i` goes on from row `parents[i]` of the last step with `tokens[i]`. Gives each row's logits.
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>>;
}

pub struct BeamSearch {
    pub width: usize,
    pub max_tokens: usize,
    pub start: usize,
    pub end: usize,
    /// Ranks the finished sequences by their mean log-probability, which favours whole sentences.
    pub per_token: bool,
}

struct Hypothesis {
    tokens: Vec<usize>,
    log_probability: f32,
}

impl BeamSearch {
    /// Up to `width` sequences that ended in time, likeliest first, without the start and end tokens.
    pub fn run(&self, decoder: &mut impl Decoder) -> Result<Vec<Vec<usize>>> {
        let mut alive = vec![Hypothesis { tokens: Vec::new(), log_probability: 0.0 }];
        let mut parents = vec![0];
        let mut ended: Vec<Hypothesis> = Vec::new();
        for _ in 0..=self.max_tokens {
            let last =
                |hypothesis: &Hypothesis| hypothesis.tokens.last().copied().unwrap_or(self.start);
            let logits = decoder.step(&parents, &alive.iter().map(last).collect::<Vec<_>>())?;
            let mut next = Vec::new();
            parents.clear();
            for (log_probability, row, token) in self.best_extensions(&alive, &logits) {
                let mut hypothesis =
                    Hypothesis { tokens: alive[row].tokens.clone(), log_probability };
                if token == self.end {
                    ended.push(hypothesis);
                } else {
                    hypothesis.tokens.push(token);
                    next.push(hypothesis);
                    parents.push(row);
                }
            }
            alive = next;
            ended.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
            ended.truncate(self.width);
            // Scores only fall, so a hypothesis below the last one kept can never replace it.
            let bar = ended.get(self.width - 1).map_or(f32::MIN, |last| last.log_probability);
            if alive.first().is_none_or(|best| best.log_probability <= bar) {
                break;
            }
        }
        if self.per_token {
            let mean = |it: &Hypothesis| it.log_probability / (it.tokens.len() + 1) as f32;
            ended.sort_by(|a, b| mean(b).total_cmp(&mean(a)));
        }
        Ok(ended.into_iter().map(|hypothesis| hypothesis.tokens).collect())
    }

    /// Log-probability, row and token, best first.
    fn best_extensions(
        &self,
        alive: &[Hypothesis],
        logits: &[Vec<f32>],
    ) -> Vec<(f32, usize, usize)> {
        let mut best: Vec<(f32, usize, usize)> = Vec::with_capacity(self.width + 1);
        for (row, (hypothesis, logits)) in alive.iter().zip(logits).enumerate() {
            let peak = logits.iter().copied().fold(f32::MIN, f32::max);
            let total = logits.iter().map(|logit| (logit - peak).exp()).sum::<f32>().ln() + peak;
            for (token, logit) in logits.iter().enumerate() {
                let score = hypothesis.log_probability + logit - total;
                let rank = best.partition_point(|&(other, ..)| other >= score);
                if rank < self.width {
                    best.insert(rank, (score, row, token));
                    best.truncate(self.width);
                }
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const END: usize = 0;

    /// Token 1 starts likelier than token 2, but only token 2 leads anywhere sure.
    struct Garden(Vec<Vec<usize>>);

    impl Decoder for Garden {
        fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
            let extend = |(&parent, &token): (&usize, &usize)| {
                [self.0[parent].as_slice(), &[token]].concat()
            };
            self.0 = parents.iter().zip(tokens).map(extend).collect();
            let next = |history: &Vec<usize>| match history[1..] {
                [] => [0.001, 0.6, 0.399],
                [1] => [0.4, 0.31, 0.29],
                [2] => [0.001, 0.998, 0.001],
                _ => [0.998, 0.001, 0.001],
            };
            Ok(self.0.iter().map(|history| next(history).map(f32::ln).to_vec()).collect())
        }
    }

    fn search(width: usize, max_tokens: usize) -> Vec<Vec<usize>> {
        BeamSearch { width, max_tokens, start: 9, end: END, per_token: false }
            .run(&mut Garden(vec![vec![]]))
            .unwrap()
    }

    #[test]
    fn a_wider_beam_finds_the_likelier_sequence_that_greedy_search_misses() {
        assert_eq!(search(1, 5), [vec![1]]);
        assert_eq!(search(3, 5), [vec![2, 1], vec![1], vec![1, 1]]);
    }

    #[test]
    fn sequences_that_do_not_end_in_time_are_dropped() {
        assert_eq!(search(2, 1), [vec![1]]);
    }
}
