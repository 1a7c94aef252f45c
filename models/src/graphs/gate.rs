//! The gate graph: `image [1, 1, S, S]` to `looks [1, 10]`, the probabilities of [`ImageClass::ALL`],
//! and `strangeness [1, 2]`, the distance from the frontal and the lateral chests of training.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Graph;
use crate::image::InputImage;

/// A class that is less sure than this counts as something else.
const MIN_PROBABILITY: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateSettings {
    pub size: usize,
    /// For frontal, then lateral views.
    pub max_strangeness: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageClass {
    /// `turns` clockwise quarter turns would set it upright.
    Chest {
        lateral: bool,
        turns: usize,
    },
    Negative,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct GateVerdict {
    pub class: ImageClass,
    /// Whether it is a chest that lies among those of training. A classifier alone would
    /// put an image of a kind that it never saw into one of its classes.
    pub familiar: bool,
}

pub struct Gate {
    graph: Graph,
    settings: GateSettings,
}

impl ImageClass {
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

impl GateVerdict {
    /// Only an upright chest can be held against those of training.
    pub fn is_chest(self) -> bool {
        self.familiar && matches!(self.class, ImageClass::Chest { turns: 0, .. })
    }
}

impl GateSettings {
    /// From the graph's two outputs.
    pub fn judge(self, looks: &[f32], strangeness: &[f32]) -> GateVerdict {
        let sure = ImageClass::ALL
            .into_iter()
            .zip(looks)
            .find(|&(_, &probability)| probability > MIN_PROBABILITY);
        let class = sure.map_or(ImageClass::Other, |(class, _)| class);
        let within = |view: usize| strangeness[view] <= self.max_strangeness[view];
        GateVerdict {
            class,
            familiar: matches!(class, ImageClass::Chest { lateral, .. } if within(lateral.into())),
        }
    }
}

impl Gate {
    pub const GRAPH: &str = "gate";

    pub fn load(onnx: &[u8], settings: GateSettings) -> Result<Self> {
        Ok(Self { graph: Graph::load(Self::GRAPH, onnx)?, settings })
    }

    pub fn check(&self, input: &InputImage) -> Result<GateVerdict> {
        let outputs = self.graph.run_on_image(&input.resized(self.settings.size).standardised())?;
        let (looks, strangeness) = (outputs.floats("looks")?, outputs.floats("strangeness")?);
        ensure!(
            looks.len() == ImageClass::ALL.len() && strangeness.len() == 2,
            "the gate's outputs have the wrong size"
        );
        Ok(self.settings.judge(&looks, &strangeness))
    }
}
