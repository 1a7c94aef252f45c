//! Beam search over any decoder.

use anyhow::Result;

pub trait Decoder {
    /// Row `i` goes on from row `parents[i]` of the last step with `tokens[i]`. Gives each row's logits.
    fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>>;

    /// Beam search lets no shorter text end.
    fn min_tokens(&self) -> usize {
        0
    }
}

pub struct BeamSearch {
    pub width: usize,
    pub max_tokens: usize,
    pub start: usize,
    pub end: usize,
    /// Ranks the finished sequences by their mean log-probability, which favours whole sentences.
    pub per_token: bool,
}

#[derive(Default)]
struct Hypothesis {
    tokens: Vec<usize>,
    log_probability: f32,
    /// Its row in the decoder's last step.
    parent: usize,
}

/// One text's search.
struct Beam {
    alive: Vec<Hypothesis>,
    ended: Vec<Hypothesis>,
}

impl BeamSearch {
    /// Up to `width` sequences that ended in time, likeliest first, without the start and end tokens.
    pub fn run(&self, decoder: &mut impl Decoder) -> Result<Vec<Vec<usize>>> {
        Ok(self.run_each(1, decoder)?.remove(0))
    }

    /// As [`Self::run`], for each of the `count` rows that the decoder starts with, side by side.
    pub fn run_each(
        &self,
        count: usize,
        decoder: &mut impl Decoder,
    ) -> Result<Vec<Vec<Vec<usize>>>> {
        let begun = |parent| Beam {
            alive: vec![Hypothesis { parent, ..Hypothesis::default() }],
            ended: Vec::new(),
        };
        let mut beams = Vec::from_iter((0..count).map(begun));
        for length in 0..=self.max_tokens {
            let row = |it: &Hypothesis| (it.parent, *it.tokens.last().unwrap_or(&self.start));
            let (parents, tokens): (Vec<_>, Vec<_>) =
                beams.iter().flat_map(|beam| &beam.alive).map(row).unzip();
            if parents.is_empty() {
                break;
            }
            let (logits, mut first_row) = (decoder.step(&parents, &tokens)?, 0);
            let barred = (length < decoder.min_tokens()).then_some(self.end);
            for beam in &mut beams {
                let rows = beam.alive.len();
                let best = self.best_extensions(&beam.alive, &logits[first_row..], barred);
                self.advance(beam, best, first_row);
                first_row += rows;
            }
        }
        let ranked = |Beam { mut ended, .. }| {
            if self.per_token {
                let mean = |it: &Hypothesis| it.log_probability / (it.tokens.len() + 1) as f32;
                ended.sort_by(|a, b| mean(b).total_cmp(&mean(a)));
            }
            ended.into_iter().map(|hypothesis| hypothesis.tokens).collect()
        };
        Ok(beams.into_iter().map(ranked).collect())
    }

    fn advance(
        &self,
        Beam { alive, ended }: &mut Beam,
        best: Vec<(f32, usize, usize)>,
        first_row: usize,
    ) {
        let before = std::mem::take(alive);
        for (log_probability, row, token) in best {
            let (tokens, parent) = (before[row].tokens.clone(), first_row + row);
            let mut hypothesis = Hypothesis { tokens, log_probability, parent };
            if token == self.end {
                ended.push(hypothesis);
            } else {
                hypothesis.tokens.push(token);
                alive.push(hypothesis);
            }
        }
        ended.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
        ended.truncate(self.width);
        // Scores only fall, so a hypothesis below the last one kept can never replace it.
        let bar = ended.get(self.width - 1).map_or(f32::MIN, |last| last.log_probability);
        if alive.first().is_some_and(|best| best.log_probability <= bar) {
            alive.clear();
        }
    }

    /// Log-probability, row and token, best first.
    fn best_extensions(
        &self,
        alive: &[Hypothesis],
        logits: &[Vec<f32>],
        barred: Option<usize>,
    ) -> Vec<(f32, usize, usize)> {
        let mut best: Vec<(f32, usize, usize)> = Vec::with_capacity(self.width + 1);
        for (row, (hypothesis, logits)) in alive.iter().zip(logits).enumerate() {
            let peak = logits.iter().copied().fold(f32::MIN, f32::max);
            let total = logits.iter().map(|logit| (logit - peak).exp()).sum::<f32>().ln() + peak;
            for (token, logit) in logits.iter().enumerate() {
                let score = hypothesis.log_probability + logit - total;
                let rank = best.partition_point(|&(other, ..)| other >= score);
                if rank < self.width && Some(token) != barred {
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
    fn searches_side_by_side_end_as_each_would_alone() {
        let search = BeamSearch { width: 3, max_tokens: 5, start: 9, end: END, per_token: false };
        // The second is one token further on, and ends sooner.
        let starts = [vec![], vec![9], vec![]];
        let alone = starts.clone().map(|start| search.run(&mut Garden(vec![start])).unwrap());
        assert_ne!(alone[0], alone[1]);
        assert_eq!(search.run_each(3, &mut Garden(starts.into())).unwrap(), alone);
    }

    #[test]
    fn no_sequence_ends_before_the_decoders_floor() {
        struct Floored(Garden);
        impl Decoder for Floored {
            fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
                self.0.step(parents, tokens)
            }

            fn min_tokens(&self) -> usize {
                2
            }
        }
        let search = BeamSearch { width: 1, max_tokens: 5, start: 9, end: END, per_token: false };
        assert_eq!(search.run(&mut Floored(Garden(vec![vec![]]))).unwrap(), [vec![1, 1]]);
    }

    #[test]
    fn sequences_that_do_not_end_in_time_are_dropped() {
        assert_eq!(search(2, 1), [vec![1]]);
    }
}
