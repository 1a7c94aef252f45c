//! Drawing texts from any decoder. The draws are seeded, so one input always gives the same texts.

use std::rc::Rc;

use anyhow::Result;

use super::beam::Decoder;

/// A token this far below the likeliest is never drawn. Most are, and their exponentials are dear.
const NEGLIGIBLE_NATS: f32 = 9.0;

pub struct Sampling {
    pub count: usize,
    pub max_tokens: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Default)]
pub struct DrawnText {
    /// Without the start and end tokens.
    pub tokens: Vec<usize>,
    /// For each step, the probability of every token. The step that ended the text has one too.
    pub chances: Vec<Rc<Vec<f32>>>,
}

impl Sampling {
    /// A text that does not end in time is cut off.
    pub fn run(&self, decoder: &mut impl Decoder) -> Result<Vec<DrawnText>> {
        let mut texts = vec![DrawnText::default(); self.count];
        // Texts that are alike so far share one row of the decoder.
        let mut rows = vec![(0, self.start)];
        let mut row_of: Vec<Option<usize>> = vec![Some(0); self.count];
        for step in 0..self.max_tokens {
            if rows.is_empty() {
                break;
            }
            let (parents, tokens): (Vec<_>, Vec<_>) = rows.drain(..).unzip();
            let choices: Vec<_> =
                decoder.step(&parents, &tokens)?.into_iter().map(softmax).map(Rc::new).collect();
            for (index, (text, row)) in texts.iter_mut().zip(&mut row_of).enumerate() {
                let Some(parent) = row.take() else { continue };
                let token = token_at(&choices[parent], uniform(index * self.max_tokens + step));
                text.chances.push(choices[parent].clone());
                if token != self.end {
                    text.tokens.push(token);
                    *row = rows.iter().position(|&other| other == (parent, token)).or_else(|| {
                        rows.push((parent, token));
                        Some(rows.len() - 1)
                    });
                }
            }
        }
        Ok(texts)
    }
}

fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    let peak = logits.iter().copied().fold(f32::MIN, f32::max);
    for logit in &mut logits {
        *logit = if *logit < peak - NEGLIGIBLE_NATS { 0.0 } else { (*logit - peak).exp() };
    }
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= total);
    logits
}

fn token_at(probabilities: &[f32], mut quantile: f32) -> usize {
    let reached = probabilities.iter().position(|probability| {
        quantile -= probability;
        quantile < 0.0
    });
    reached.unwrap_or(probabilities.len() - 1)
}

/// SplitMix64. Each draw has a number of its own, so that one which another processor rounds
/// differently changes no other text.
fn uniform(draw: usize) -> f32 {
    let mut bits = (draw as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 40) as f32 / (1 << 24) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes "1 1" one time in four and else "2", and remembers each row's history.
    #[derive(Default)]
    struct Coin {
        histories: Vec<Vec<usize>>,
        widest: usize,
    }

    impl Decoder for Coin {
        fn step(&mut self, parents: &[usize], tokens: &[usize]) -> Result<Vec<Vec<f32>>> {
            let extend = |(&parent, &token): (&usize, &usize)| {
                [self.histories.get(parent).map_or(&[][..], Vec::as_slice), &[token]].concat()
            };
            self.histories = parents.iter().zip(tokens).map(extend).collect();
            self.widest = self.widest.max(tokens.len());
            let next = |history: &Vec<usize>| match history[1..] {
                [] => [0.0, 0.25, 0.75],
                [1] => [0.0, 1.0, 0.0],
                _ => [1.0, 0.0, 0.0],
            };
            Ok(self.histories.iter().map(|history| next(history).map(f32::ln).to_vec()).collect())
        }
    }

    #[test]
    fn texts_come_as_often_as_they_are_likely_and_equal_ones_share_a_row() {
        let mut coin = Coin::default();
        let texts =
            Sampling { count: 2000, max_tokens: 5, start: 9, end: 0 }.run(&mut coin).unwrap();
        let count = |tokens: &[usize]| texts.iter().filter(|text| text.tokens == tokens).count();
        assert_eq!(count(&[1, 1]) + count(&[2]), 2000);
        assert!((450..550).contains(&count(&[1, 1])), "{}", count(&[1, 1]));
        assert_eq!(coin.widest, 2);
    }
}
