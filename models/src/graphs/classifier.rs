//! The classifier graph: a standardised `image [1, 1, S, S]`, or else its `shades` from 0 to 1, to
//! `states [1, O, 4]`, over the findings that it was trained on and then "any finding at all".
//! It may also give `severities [1, O, 3]`, `evidence [1, O, G, G]`, `features [1, F]` for TIMER,
//! and `tubes [1, 4]`, the probability of each [`Tube`].

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Graph, Runtime};
use crate::findings::State;
use crate::image::InputImage;

pub struct Classifier {
    graph: Graph,
    observations: usize,
    pub runtime: Runtime,
}

/// One row of the classifier's outputs: a finding, or "any finding at all".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Observation(usize);

impl Observation {
    /// Of the finding at this position among the classifier's.
    pub fn of_finding(position: usize) -> Self {
        Self(position)
    }

    /// Of a classifier with this many findings.
    pub fn any_finding(findings: usize) -> Self {
        Self(findings)
    }

    pub fn row(self) -> usize {
        self.0
    }
}

/// The kinds of device that a classifier can learn to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tube {
    Endotracheal,
    Enteric,
    CentralLine,
    ChestDrain,
}

impl Tube {
    pub const ALL: [Self; 4] =
        [Self::Endotracheal, Self::Enteric, Self::CentralLine, Self::ChestDrain];
    /// The finding that each is a kind of.
    pub const FINDING: &str = "support_devices";

    /// Its modifier.
    pub fn word(self) -> &'static str {
        ["endotracheal_tube", "enteric_tube", "central_line", "chest_drain"][self as usize]
    }
}

/// The first three fields have one entry for each observation. An imported classifier may leave the
/// severities and the heat maps empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewScores {
    /// The probability of present or uncertain.
    pub raised: Vec<f32>,
    pub severities: Vec<[f32; 3]>,
    pub heat: Vec<HeatMap>,
    /// What TIMER writes from.
    #[serde(default)]
    pub features: Option<Vec<f32>>,
    /// By [`Tube`], or empty.
    #[serde(default)]
    pub tubes: Vec<f32>,
}

/// How the evidence for a finding is shared among the cells of a square grid over the view.
#[derive(Clone, Debug, Serialize, Deserialize, ts_rs::TS)]
pub struct HeatMap {
    pub side: usize,
    pub shares: Vec<f32>,
}

impl Classifier {
    pub const GRAPH: &str = "classifier";
    /// The input of a graph that takes the image as it is displayed, and not standardised.
    pub const SHADES: &str = "shades";

    pub fn load(onnx: &[u8], findings: usize, runtime: Runtime) -> Result<Self> {
        Ok(Self {
            graph: Graph::load_on(runtime, Self::GRAPH, onnx)?,
            runtime,
            observations: Observation::any_finding(findings).row() + 1,
        })
    }

    pub fn takes_shades(&self) -> bool {
        self.graph.has_input(Self::SHADES)
    }

    pub fn gives(&self, output: &str) -> bool {
        self.graph.has_output(output)
    }

    pub fn score(&self, input: &InputImage) -> Result<ViewScores> {
        let pixels = if self.takes_shades() { input.shades() } else { input.standardised() };
        let outputs = self.graph.run_on_image(&pixels)?;
        let optional = |name| self.gives(name).then(|| outputs.floats(name)).transpose();
        let (states, severities) = (outputs.floats("states")?, optional("severities")?);
        let (evidence, features) = (optional("evidence")?, optional("features")?);
        let states = states.as_chunks::<4>().0;
        let side = evidence.as_ref().map_or(1, |it| (it.len() / self.observations).isqrt());
        let has_rows_of = |values: &Option<Vec<f32>>, length: usize| {
            values.as_ref().is_none_or(|it| length > 0 && it.len() == length * self.observations)
        };
        ensure!(
            states.len() == self.observations
                && has_rows_of(&severities, 3)
                && has_rows_of(&evidence, side * side),
            "the classifier's outputs do not fit the bundle's findings"
        );
        let raised =
            |states: &[f32; 4]| states[State::Present as usize] + states[State::Uncertain as usize];
        Ok(ViewScores {
            raised: states.iter().map(raised).collect(),
            severities: severities.unwrap_or_default().as_chunks().0.to_vec(),
            heat: evidence
                .unwrap_or_default()
                .chunks(side * side)
                .map(|cells| HeatMap::from_evidence(side, cells))
                .collect(),
            features,
            tubes: optional("tubes")?.unwrap_or_default(),
        })
    }
}

impl HeatMap {
    pub fn from_evidence(side: usize, cells: &[f32]) -> Self {
        let peak = cells.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = cells.iter().map(|cell| (cell - peak).exp()).sum();
        Self { side, shares: cells.iter().map(|cell| (cell - peak).exp() / total).collect() }
    }

    /// The share of the evidence that lies in the same cells as another map's, from 0 to 1.
    pub fn overlap(&self, other: &Self) -> f32 {
        self.shares.iter().zip(&other.shares).map(|(own, theirs)| own.min(*theirs)).sum()
    }

    /// The centre of the strongest cell, in fractions of the view's width and height.
    pub fn peak(&self) -> (f32, f32) {
        let cell =
            (0..self.shares.len()).max_by(|&a, &b| self.shares[a].total_cmp(&self.shares[b]));
        let centre = |index: usize| (index as f32 + 0.5) / self.side as f32;
        cell.map_or((0.5, 0.5), |cell| (centre(cell % self.side), centre(cell / self.side)))
    }

    pub fn share_in_left_half(&self) -> f32 {
        let inside = |column: usize| (self.side as f32 / 2.0 - column as f32).clamp(0.0, 1.0);
        self.shares.iter().enumerate().map(|(cell, share)| share * inside(cell % self.side)).sum()
    }
}
