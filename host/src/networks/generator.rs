//! TIMER's generator (Wu, Huang and Huang 2023): the Transformer with cross-modal memory of
//! R2GenCMN (Chen et al. 2021).

use std::ops::Not;

use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::layers::{Focus, Init, Layers, Share, Weights};

const DROPOUT: f64 = 0.1;
const IMAGE_DROPOUT: f64 = 0.5;
pub const VIEWS: i64 = 2;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transformer {
    pub width: i64,
    pub heads: i64,
    pub feed_forward: i64,
    pub encoder_layers: i64,
    pub decoder_layers: i64,
    pub memory_slots: i64,
    pub slots_read: i64,
    pub max_tokens: i64,
    /// Whether the heads that read earlier words share their keys and values (Shazeer 2019).
    /// Decoding is then much quicker.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub shared_keys: bool,
}

/// How one view's features are laid out: a grid, cell by cell, then the classifier's logits.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub cells: i64,
    pub channels: i64,
    /// None come from a ResNet.
    pub logits: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Generator {
    pub shape: Transformer,
    pub layout: Layout,
    pub words: i64,
}

/// What the decoder reads at every step. The first axis is the batch, or 1 for all rows.
pub struct Memory<V> {
    /// `[N, 2 * cells, 2 * layers * width]`: each layer's keys and values of the image.
    pub image: V,
    /// `[N, 1, width]`, of the classifier's logits. It is added to every word.
    pub findings: Option<V>,
}

impl Layout {
    pub fn length(self) -> i64 {
        self.cells * self.channels + self.logits
    }
}

impl Generator {
    /// Every parameter starts with this.
    pub const PREFIX: &str = "timer.";
    /// And these are not trained.
    pub const FIXED: &str = "timer.fixed.";
    const WORD_POSITIONS: &str = "timer.fixed.word_positions";
    const CELL_POSITIONS: &str = "timer.fixed.cell_positions";
    const MEAN: &str = "timer.fixed.mean";
    const SCALE: &str = "timer.fixed.scale";

    pub fn cache_width(self) -> i64 {
        2 * self.shape.decoder_layers * self.key_width()
    }

    /// Of an earlier word's key, and of its value.
    fn key_width(self) -> i64 {
        self.shape.width / if self.shape.shared_keys { self.shape.heads } else { 1 }
    }

    /// The start token has one too.
    fn positions(self) -> i64 {
        self.shape.max_tokens + 1
    }

    /// `frozen` are the classifier's features of the training views, which get standardised.
    pub fn set_fixed(self, weights: &Weights, frozen: Option<&Tensor>) {
        let sinusoids = |count: i64| {
            let range = |end: i64| Tensor::arange(end, (Kind::Float, Device::Cpu));
            let pairs = self.shape.width / 2;
            let angles =
                range(count).outer(&(range(pairs) * (-(1e4_f64.ln()) / pairs as f64)).exp());
            Tensor::stack(&[angles.sin(), angles.cos()], -1).view([count, -1])
        };
        weights.insert(&format!("{}.weight", Self::WORD_POSITIONS), &sinusoids(self.positions()));
        weights.insert(Self::CELL_POSITIONS, &sinusoids(VIEWS * self.layout.cells));
        if let Some(features) = frozen {
            let (deviation, mean) = features.std_mean_dim(0, false, false);
            weights.insert(Self::MEAN, &mean);
            weights.insert(Self::SCALE, &deviation.clamp_min(0.01).reciprocal());
        }
    }

    /// `features` is `[N, 2, layout.length()]`.
    pub fn encode<L: Layers>(self, l: &L, features: &L::Value) -> Memory<L::Value> {
        let (Layout { cells, channels, logits }, width) = (self.layout, self.shape.width);
        let fixed = |name, shape: &[i64]| l.parameter(name, shape, Init::Constant(0.0));
        let grid = |features| {
            l.reshape(&l.narrow(features, 2, 0, cells * channels), &[VIEWS * cells, channels])
        };
        let projected = |grid: &L::Value| l.relu(&l.linear("timer.cells", grid, channels, width));
        let (x, findings) = if logits == 0 {
            (l.dropout(projected(&grid(features)), IMAGE_DROPOUT), None)
        } else {
            let [mean, scale] =
                [Self::MEAN, Self::SCALE].map(|name| fixed(name, &[self.layout.length()]));
            let features = l.mul(&l.sub(features, &mean), &scale);
            let scores =
                l.reshape(&l.narrow(&features, 2, cells * channels, logits), &[1, VIEWS * logits]);
            let findings =
                l.linear("timer.findings", &l.dropout(scores, DROPOUT), VIEWS * logits, width);
            // Frozen features cannot be augmented, so they are dropped before they are projected.
            (projected(&l.dropout(grid(&features), IMAGE_DROPOUT)), Some(findings))
        };
        let mut x =
            l.add(&self.remember(l, &x), &fixed(Self::CELL_POSITIONS, &[VIEWS * cells, width]));
        for layer in 0..self.shape.encoder_layers {
            let name = format!("timer.encoder.{layer}");
            x = self.residual(l, &format!("{name}.own"), &x, |name, x| {
                self.attend(l, name, x, &self.keys_and_values(l, name, x), Focus::All)
            });
            x = self.feed_forward(l, &name, &x);
        }
        let x = l.layer_norm("timer.encoder.norm", &x, width);
        let image =
            l.linear("timer.decoder.image", &x, width, 2 * self.shape.decoder_layers * width);
        Memory { image, findings }
    }

    /// `tokens [N, T]` at `positions [T]`, after those in `cache [N, P, cache_width]`. Gives
    /// `[N, T, words]` logits, and the tokens' own entries for the cache.
    pub fn decode<L: Layers>(
        self,
        l: &L,
        tokens: &L::Value,
        positions: &L::Value,
        cache: Option<&L::Value>,
        memory: &Memory<L::Value>,
    ) -> (L::Value, L::Value) {
        let (width, key_width) = (self.shape.width, self.key_width());
        let words = l.embedding("timer.words", tokens, self.words, width);
        let x =
            l.add(&words, &l.embedding(Self::WORD_POSITIONS, positions, self.positions(), width));
        let x = memory.findings.iter().fold(x, |x, findings| l.add(&x, findings));
        let (mut x, mut entries) = (self.remember(l, &x), Vec::new());
        for layer in 0..self.shape.decoder_layers {
            let name = format!("timer.decoder.{layer}");
            let own_part =
                |all: &L::Value, width: i64| l.narrow(all, 2, 2 * width * layer, 2 * width);
            x = self.residual(l, &format!("{name}.own"), &x, |name, x| {
                let entry = l.linear(&format!("{name}.key_value"), x, width, 2 * key_width);
                let after = |cache| l.concat(&[&own_part(cache, key_width), &entry], 1);
                let seen = cache.map_or(entry.share(), after);
                entries.push(entry);
                match self.shape.shared_keys {
                    true => self.attend_with_shared_keys(l, name, x, &seen, cache.is_some()),
                    false => self.attend(l, name, x, &seen, Focus::Earlier),
                }
            });
            x = self.residual(l, &format!("{name}.image"), &x, |name, x| {
                self.attend(l, name, x, &own_part(&memory.image, width), Focus::All)
            });
            x = self.feed_forward(l, &name, &x);
        }
        let x = l.layer_norm("timer.decoder.norm", &x, width);
        (
            l.linear("timer.output", &x, width, self.words),
            l.concat(&entries.iter().collect::<Vec<_>>(), 2),
        )
    }

    /// The cross-modal memory: cells and words read the same slots, and add what they find.
    fn remember<L: Layers>(self, l: &L, x: &L::Value) -> L::Value {
        let Transformer { width, memory_slots, slots_read, .. } = self.shape;
        let deviation = (width as f64).powf(-0.5);
        let slots =
            l.parameter("timer.memory.slots", &[memory_slots, width], Init::Normal(deviation));
        let slots = l.reshape(&self.keys_and_values(l, "timer.memory", &slots), &[1, 2 * width]);
        let slots = l.permute(&slots, &[1, 0, 2]); // [1, slots, 2 * width]
        let focus =
            if slots_read < memory_slots { Focus::Strongest(slots_read) } else { Focus::All };
        l.add(x, &self.attend(l, "timer.memory", x, &slots, focus))
    }

    fn keys_and_values<L: Layers>(self, l: &L, name: &str, x: &L::Value) -> L::Value {
        l.linear(&format!("{name}.key_value"), x, self.shape.width, 2 * self.shape.width)
    }

    fn attend<L: Layers>(
        self,
        l: &L,
        name: &str,
        x: &L::Value,
        seen: &L::Value,
        focus: Focus,
    ) -> L::Value {
        let Transformer { width, heads, .. } = self.shape;
        let queries = l.linear(&format!("{name}.query"), x, width, width);
        let [keys, values] = [0, width].map(|start| l.narrow(seen, 2, start, width));
        let found = l.attention([&queries, &keys, &values], [heads, width / heads], focus);
        l.linear(&format!("{name}.output"), &found, width, width)
    }

    /// To earlier words. In a single step, a row's heads go through one matrix product together.
    fn attend_with_shared_keys<L: Layers>(
        self,
        l: &L,
        name: &str,
        x: &L::Value,
        seen: &L::Value,
        is_one_step: bool,
    ) -> L::Value {
        let (Transformer { width, heads, .. }, size) = (self.shape, self.key_width());
        let queries = l.linear(&format!("{name}.query"), x, width, width);
        let [keys, values] = [0, size].map(|start| l.narrow(seen, 2, start, size));
        let found = if is_one_step {
            let queries = l.mul(&queries, &l.constant(&[(size as f32).powf(-0.5)]));
            let scores =
                l.matmul(&l.reshape(&queries, &[heads, size]), &l.permute(&keys, &[0, 2, 1]));
            l.reshape(&l.matmul(&l.softmax(&scores), &values), &[1, width])
        } else {
            let [keys, values] = [keys, values].map(|x| l.concat(&vec![&x; heads as usize], 2));
            l.attention([&queries, &keys, &values], [heads, size], Focus::Earlier)
        };
        l.linear(&format!("{name}.output"), &found, width, width)
    }

    fn feed_forward<L: Layers>(self, l: &L, layer: &str, x: &L::Value) -> L::Value {
        let Transformer { width, feed_forward, .. } = self.shape;
        self.residual(l, &format!("{layer}.feed"), x, |name, x| {
            let wide = l.relu(&l.linear(&format!("{name}.up"), x, width, feed_forward));
            l.linear(&format!("{name}.down"), &wide, feed_forward, width)
        })
    }

    /// Pre-norm.
    fn residual<L: Layers>(
        self,
        l: &L,
        name: &str,
        x: &L::Value,
        branch: impl FnOnce(&str, &L::Value) -> L::Value,
    ) -> L::Value {
        let normed = l.layer_norm(&format!("{name}.norm"), x, self.shape.width);
        l.add(x, &l.dropout(branch(name, &normed), DROPOUT))
    }
}

/// From `[N, C, H, W]` to one view's part of a [`Layout`].
pub fn cell_by_cell<L: Layers>(l: &L, grid: &L::Value) -> L::Value {
    l.reshape(&l.permute(grid, &[0, 2, 3, 1]), &[-1])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::Torch;

    #[test]
    fn step_by_step_with_the_cache_equals_the_whole_text_at_once() {
        [false, true].into_iter().for_each(compare_steps_with_whole);
    }

    fn compare_steps_with_whole(shared_keys: bool) {
        let shape = Transformer {
            width: 8,
            heads: 2,
            feed_forward: 16,
            encoder_layers: 1,
            decoder_layers: 2,
            memory_slots: 6,
            slots_read: 2,
            max_tokens: 5,
            shared_keys,
        };
        let network =
            Generator { shape, layout: Layout { cells: 2, channels: 3, logits: 4 }, words: 9 };
        let features = Tensor::randn([3, 2, 10], (Kind::Float, Device::Cpu));
        let weights = Weights::new([], Device::Cpu);
        network.set_fixed(&weights, Some(&features.flatten(0, 1)));
        let l = Torch::inference(&weights);
        let tokens = Tensor::randint(9, [3, 5], (Kind::Int64, Device::Cpu));
        let positions = Tensor::arange(5, (Kind::Int64, Device::Cpu));
        let whole =
            || network.decode(&l, &tokens, &positions, None, &network.encode(&l, &features)).0;
        weights.complete(Generator::PREFIX, || drop(whole())).unwrap();

        let mut cache = Tensor::zeros([3, 0, network.cache_width()], (Kind::Float, Device::Cpu));
        for step in 0..5 {
            let (token, position) = (tokens.narrow(1, step, 1), positions.narrow(0, step, 1));
            let (logits, entry) =
                network.decode(&l, &token, &position, Some(&cache), &network.encode(&l, &features));
            assert!(logits.allclose(&whole().narrow(1, step, 1), 0.0, 1e-5, false), "step {step}");
            cache = Tensor::cat(&[cache, entry], 1);
        }
    }
}
