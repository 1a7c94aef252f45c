//! TS-MRGen's data-to-text module (Nishino et al. 2020, section 3.3).

use plainfilm_models::decoding::{PromptShape, Vocabulary};

use crate::layers::{Layers, Share};

const LABEL_EMBEDDING: i64 = 16;
const DROPOUT: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct WriterNetwork {
    pub words: i64,
    pub labels: i64,
    pub slots: i64,
    pub label_words: i64,
    pub embedding: i64,
    pub hidden: i64,
}

/// What the decoder reads at every step. The first axis is the batch, or 1 for all beams.
pub struct Memory<V> {
    /// `[N, slots, hidden]`
    pub labels: V,
    /// `[N, slots, embedding]`
    pub keys: V,
    /// `[N, slots, 1]`, added to the attention scores.
    pub mask: V,
    /// `[N, 3 * hidden]`: the max-pooled labels' share of the GRU's input, the same at each step.
    pub summary: V,
}

impl<V> Memory<V> {
    pub fn map(&self, change: impl Fn(&V) -> V) -> Self {
        let [labels, keys, mask, summary] =
            [&self.labels, &self.keys, &self.mask, &self.summary].map(change);
        Self { labels, keys, mask, summary }
    }
}

/// `input` is already projected to the three gates. `axis` is the last axis of it and the state.
fn gru<L: Layers>(
    l: &L,
    name: &str,
    input: &L::Value,
    state: &L::Value,
    width: i64,
    axis: i64,
) -> L::Value {
    let recurrent = l.linear(&format!("{name}.recurrent"), state, width, 3 * width);
    let part =
        |x: &L::Value, first: i64, count: i64| l.narrow(x, axis, first * width, count * width);
    let gates = l.sigmoid(&l.add(&part(input, 0, 2), &part(&recurrent, 0, 2)));
    let (reset, keep) = (part(&gates, 0, 1), part(&gates, 1, 1));
    let candidate = l.tanh(&l.add(&part(input, 2, 1), &l.mul(&reset, &part(&recurrent, 2, 1))));
    l.add(&candidate, &l.mul(&keep, &l.sub(state, &candidate)))
}

impl WriterNetwork {
    pub fn new(
        embedding: usize,
        hidden: usize,
        shape: PromptShape,
        vocabulary: &Vocabulary,
    ) -> Self {
        Self {
            words: vocabulary.size() as i64,
            labels: shape.labels as i64,
            slots: shape.slots as i64,
            label_words: shape.label_words as i64,
            embedding: embedding as i64,
            hidden: hidden as i64,
        }
    }

    /// From a batch of prompts to the decoder's first state and its memory.
    pub fn encode<L: Layers>(
        self,
        l: &L,
        labels: &L::Value,
        words: &L::Value,
        mask: &L::Value,
    ) -> (L::Value, Memory<L::Value>) {
        let Self { slots, embedding, hidden, .. } = self;
        let embedded = l.embedding("encoder.words", words, self.words, embedding); // [N, slots, label words, E]
        let positions = 0..self.label_words;
        let word = |position| l.reshape(&l.narrow(&embedded, 2, position, 1), &[slots, embedding]);
        let words: Vec<L::Value> = positions.map(word).collect();
        let forward = self.read(l, "encoder.forward", words.iter());
        let backward = self.read(l, "encoder.backward", words.iter().rev());

        let identity = l.embedding("encoder.labels", labels, self.labels, LABEL_EMBEDDING);
        let joined = l.concat(&[&forward, &backward, &identity], 2);
        let labels =
            l.tanh(&l.linear("encoder.mlp", &joined, 2 * embedding + LABEL_EMBEDDING, hidden));
        let pooled = l.reshape(&l.max(&l.add(&labels, mask), 1), &[hidden]);
        let state = l.tanh(&l.linear("decoder.start", &pooled, hidden, hidden));
        let keys = l.linear("attention.key", &labels, hidden, embedding);
        let summary = l.linear("decoder.summary", &pooled, hidden, 3 * hidden);
        (state, Memory { labels, keys, mask: mask.share(), summary })
    }

    /// One direction of the word-level GRU: its last state, `[N, slots, embedding]`.
    fn read<'a, L: Layers<Value: 'a>>(
        self,
        l: &L,
        name: &str,
        words: impl Iterator<Item = &'a L::Value>,
    ) -> L::Value {
        let width = self.embedding;
        let mut words = words.peekable();
        let blank = l.mul(words.peek().expect("a label has words"), &l.constant(&[0.0]));
        words.fold(blank, |state, word| {
            let input = l.linear(&format!("{name}.input"), word, width, 3 * width);
            gru(l, name, &input, &state, width, 2)
        })
    }

    /// `tokens` has one `[N]` for each step. Gives `[N, steps, words]` logits and the last state.
    pub fn decode<L: Layers>(
        self,
        l: &L,
        tokens: &[L::Value],
        memory: &Memory<L::Value>,
        state: &L::Value,
    ) -> (L::Value, L::Value) {
        let Self { embedding, hidden, .. } = self;
        let (mut state, mut outputs) = (state.share(), Vec::new());
        for token in tokens {
            let context = self.attend(l, memory, &state);
            let word = l.embedding("decoder.words", token, self.words, embedding);
            let input = l.linear(
                "decoder.input",
                &l.concat(&[&word, &context], 1),
                embedding + hidden,
                3 * hidden,
            );
            state = gru(l, "decoder", &l.add(&input, &memory.summary), &state, hidden, 1);
            outputs.push(l.reshape(&l.concat(&[&state, &context], 1), &[1, 2 * hidden]));
        }
        let outputs = l.dropout(l.concat(&outputs.iter().collect::<Vec<_>>(), 1), DROPOUT);
        (l.linear("decoder.output", &outputs, 2 * hidden, self.words), state)
    }

    /// Bahdanau attention from the state before the step: `[N, hidden]`.
    fn attend<L: Layers>(self, l: &L, memory: &Memory<L::Value>, state: &L::Value) -> L::Value {
        let Self { slots, embedding, hidden, .. } = self;
        let query =
            l.reshape(&l.linear("attention.query", state, hidden, embedding), &[1, embedding]);
        let scores =
            l.linear("attention.score", &l.tanh(&l.add(&memory.keys, &query)), embedding, 1);
        let shares = l.softmax(&l.reshape(&l.add(&scores, &memory.mask), &[1, slots]));
        l.reshape(&l.matmul(&shares, &memory.labels), &[hidden])
    }
}
