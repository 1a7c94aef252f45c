//! The gate graph: `image [1, 1, S, S]` to `looks [1, 10]`, the probabilities of [`Look::ALL`],
//! and `strangeness [1, 2]`, the distance from the frontal and the lateral chests of training.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Graph;
use crate::view::View;

/// A look that is less sure than this counts as something else.
const MIN_PROBABILITY: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateSettings {
    pub size: usize,
    /// For frontal, then lateral views.
    pub max_strangeness: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// `turns` clockwise quarter turns would set it upright.
    Chest {
        lateral: bool,
        turns: usize,
    },
    Negative,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub look: Look,
    /// Whether it is a chest that lies among those of training. A classifier alone would
    /// put an image of a kind that it never saw into one of its classes.
    pub familiar: bool,
}

pub struct Gate {
    graph: Graph,
    settings: GateSettings,
}

impl Look {
    pub const ALL: [Self; 10] = {
        let mut all = [Self::Other; 10];
        let mut class = 0;
        while class < 8 {
            all[class] = Self::Chest { lateral: class >= 4, turns: class % 4 };
            class += 1;
        }
        all[8] = Self::Negative;
        all
    };
}

impl Sighting {
    /// Only an upright chest can be held against those of training.
    pub fn is_chest(self) -> bool {
        self.familiar && matches!(self.look, Look::Chest { turns: 0, .. })
    }
}

impl GateSettings {
    /// From the graph's two outputs.
    pub fn judge(self, looks: &[f32], strangeness: &[f32]) -> Sighting {
        let sure = Look::ALL
            .into_iter()
            .zip(looks)
            .find(|&(_, &probability)| probability > MIN_PROBABILITY);
        let look = sure.map_or(Look::Other, |(look, _)| look);
        let within = |view: usize| strangeness[view] <= self.max_strangeness[view];
        Sighting {
            look,
            familiar: matches!(look, Look::Chest { lateral, .. } if within(lateral.into())),
        }
    }
}

impl Gate {
    pub const GRAPH: &str = "gate";

    pub fn load(onnx: &[u8], settings: GateSettings) -> Result<Self> {
        Ok(Self { graph: Graph::load(Self::GRAPH, onnx)?, settings })
    }

    pub fn sight(&self, view: &View) -> Result<Sighting> {
        let [looks, strangeness] =
            self.graph.run_on_image(&view.resized(self.settings.size).standardised())?;
        ensure!(
            looks.len() == Look::ALL.len() && strangeness.len() == 2,
            "the gate's outputs have the wrong size"
        );
        Ok(self.settings.judge(&looks, &strangeness))
    }
}
