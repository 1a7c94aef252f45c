//! BERT (Devlin et al. 2019), with transformers' parameter names. It is never exported, so it is
//! plain tch.

use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use super::hub;
use crate::layers::{Init, Layers, Torch, Weights};

const NORM_EPSILON: f64 = 1e-12;
const DROPOUT: f64 = 0.1;

/// The sizes in a model's `config.json`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bert {
    pub hidden_size: i64,
    pub max_position_embeddings: i64,
    intermediate_size: i64,
    num_attention_heads: i64,
    num_hidden_layers: usize,
    type_vocab_size: i64,
    vocab_size: i64,
}

impl Bert {
    /// The network, its `vocab.txt`, and its weights without the heads of pretraining.
    pub fn pretrained(source: &str, device: Device) -> Result<(Self, String, Weights)> {
        let bert = serde_json::from_slice(&fs::read(hub::file(source, "config.json")?)?)
            .with_context(|| format!("{source} is no BERT"))?;
        let tensors = Weights::read(&hub::weights_file(source)?, Device::Cpu)?.named().into_iter();
        // The first checkpoints have TensorFlow's names for a norm's parameters.
        let renamed = |name: &str| {
            name.trim_start_matches("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
        };
        let tensors = tensors.map(|(name, tensor)| (renamed(&name), tensor));
        let tensors = tensors
            .filter(|(name, _)| name.starts_with("embeddings.") || name.starts_with("encoder."));
        let vocabulary = fs::read_to_string(hub::file(source, "vocab.txt")?)?;
        Ok((bert, vocabulary, Weights::new(tensors, device)))
    }

    /// `ids` and `is_token` are `[N, length]`. Gives `[N, length, hidden_size]`.
    pub fn forward(self, l: &Torch, ids: &Tensor, is_token: &Tensor) -> Tensor {
        let Self { hidden_size: width, intermediate_size: wide, .. } = self;
        let table = |name: &str, ids: &Tensor, count: i64| {
            l.embedding(&format!("embeddings.{name}_embeddings"), ids, count, width)
        };
        let positions = Tensor::arange(ids.size()[1], (Kind::Int64, ids.device()));
        let embedded = table("word", ids, self.vocab_size)
            + table("position", &positions, self.max_position_embeddings)
            + table("token_type", &positions.zeros_like(), self.type_vocab_size);
        let mut x = l.dropout(self.norm(l, "embeddings", &embedded), DROPOUT);
        for layer in 0..self.num_hidden_layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let output = |name: &str, y: &Tensor, inputs: i64, x: &Tensor| {
                let y = l.dropout(l.linear(&format!("{name}.dense"), y, inputs, width), DROPOUT);
                self.norm(l, name, &(y + x))
            };
            let attended = self.attend(l, &name("attention.self"), &x, is_token);
            x = output(&name("attention.output"), &attended, width, &x);
            let hidden = l.linear(&name("intermediate.dense"), &x, width, wide).gelu("none");
            x = output(&name("output"), &hidden, wide, &x);
        }
        x
    }

    fn attend(self, l: &Torch, name: &str, x: &Tensor, is_token: &Tensor) -> Tensor {
        let (count, length, width) = (x.size()[0], x.size()[1], self.hidden_size);
        let [query, key, value] = ["query", "key", "value"].map(|role| {
            let projected = l.linear(&format!("{name}.{role}"), x, width, width);
            projected.view([count, length, self.num_attention_heads, -1]).transpose(1, 2)
        });
        let mask = Some(is_token.view([count, 1, 1, length]));
        let mixed = Tensor::scaled_dot_product_attention(
            &query, &key, &value, mask, 0.0, false, None, false,
        );
        mixed.transpose(1, 2).reshape([count, length, width])
    }

    fn norm(self, l: &Torch, name: &str, x: &Tensor) -> Tensor {
        let [scale, shift] = ["weight", "bias"].map(|part| {
            let name = format!("{name}.LayerNorm.{part}");
            Some(l.weights.get(&name, &[self.hidden_size], Init::Constant(0.0)))
        });
        x.layer_norm([self.hidden_size], scale, shift, NORM_EPSILON, false)
    }
}
