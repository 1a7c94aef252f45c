//! TS-MRGen's image module (Nishino et al. 2020, section 3.2) above its backbone: a four-way
//! softmax per observation. Evidence is also scored cell by cell, so that a small lesion is not
//! averaged away and there is a map to show.

use plainfilm_models::findings::Scheme;

use crate::layers::{Conv, Layers};

/// Present, absent, uncertain, omitted.
pub const STATES: i64 = 4;
/// The states that evidence speaks for.
pub const RAISED: [f32; 4] = [1.0, 0.0, 1.0, 0.0];
pub const SEVERITIES: i64 = 3;
const DROPOUT: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub struct FindingHead {
    pub channels: i64,
    /// The scheme's findings, then "any finding at all".
    pub observations: i64,
}

pub struct Logits<V> {
    /// `[N, observations, STATES]`
    pub states: V,
    /// `[N, observations, SEVERITIES]`
    pub severities: V,
    /// `[N, observations, H, W]`
    pub evidence: V,
    /// `[N, tubes]`, if the network names any.
    pub tubes: Option<V>,
}

impl FindingHead {
    /// Every parameter of the head starts with this.
    pub const PREFIX: &str = "head.";
    pub const STATE_BIAS: &str = "head.states.bias";

    pub fn new(channels: i64, scheme: &Scheme) -> Self {
        Self { channels, observations: scheme.kinds().len() as i64 + 1 }
    }

    /// `prefix` comes before the names of its parameters.
    pub fn forward<L: Layers>(self, l: &L, prefix: &str, grid: L::Value) -> Logits<L::Value> {
        let Self { channels, observations } = self;
        let pooled = l.dropout(l.reshape(&l.mean_pool(&grid), &[channels]), DROPOUT);
        let per_observation = |name: &str, classes: i64| {
            let logits =
                l.linear(&format!("{prefix}{name}"), &pooled, channels, observations * classes);
            l.reshape(&logits, &[observations, classes])
        };
        let grid = l.dropout(grid, DROPOUT);
        let evidence = l.conv(
            &format!("{prefix}head.evidence"),
            &grid,
            Conv::pointwise(channels, observations),
        );
        let strongest = l.reshape(&l.soft_max_pool(&evidence), &[observations, 1]);
        let raised = l.mul(&strongest, &l.constant(&RAISED));
        Logits {
            states: l.add(&per_observation("head.states", STATES), &raised),
            severities: per_observation("head.severities", SEVERITIES),
            evidence,
            tubes: None,
        }
    }
}
