//! The gate graph: `image [1, 1, S, S]` to `looks [1, 10]`, the probabilities of [`ImageClass::ALL`],
//! and `strangeness [1, 2]`, the distance from the frontal and the lateral chests of training.
//! A gate that knows anatomy also gives `signs [1, 8]`, by [`Sign`], and `outlines [1, 3, M, M]`,
//! the logits of the heart and of the lungs from the image's left.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::{Graph, Outputs};
use crate::anatomy::{self, AnatomyLimits, AnatomyOutputs, Outlines, Sign, Signs};
use crate::image::{InputImage, Region};

/// A class that is less sure than this counts as something else.
const MIN_PROBABILITY: f32 = 0.5;
/// For a gate that has learnt other body parts. None of 616 validation chests reached half of it.
const MAX_PROBABILITY_OF_OTHER: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateSettings {
    pub size: usize,
    /// For frontal, then lateral views.
    pub max_strangeness: [f32; 2],
    /// Only a gate that knows anatomy has these. Its input is equalised, and not standardised.
    pub anatomy: Option<AnatomyLimits>,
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

#[derive(Clone, Debug)]
pub struct GateVerdict {
    pub class: ImageClass,
    /// Whether it is a chest that lies among those of training. A classifier alone would
    /// put an image of a kind that it never saw into one of its classes.
    pub familiar: bool,
    /// Of an upright frontal view.
    pub anatomy: Option<AnatomyOutputs>,
}

pub struct Gate {
    graph: Graph,
    pub settings: GateSettings,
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
    pub const UPRIGHT_FRONTAL: Self = Self::Chest { lateral: false, turns: 0 };

    /// Its place in [`Self::ALL`].
    pub fn index(self) -> usize {
        Self::ALL.iter().take_while(|&&class| class != self).count()
    }
}

impl GateVerdict {
    /// What a classifier in the thorax frame is shown, of an image of which the gate saw `frame`.
    pub fn thorax(&self, frame: Region) -> Region {
        self.anatomy.as_ref().map_or(frame, |anatomy| anatomy.thorax(frame))
    }

    /// Only an upright chest can be held against those of training.
    pub fn is_chest(&self) -> bool {
        self.familiar && matches!(self.class, ImageClass::Chest { turns: 0, .. })
    }
}

impl GateSettings {
    /// From the graph's first two outputs.
    fn judge(self, looks: &[f32], strangeness: &[f32]) -> GateVerdict {
        let sure = ImageClass::ALL
            .into_iter()
            .zip(looks)
            .find(|&(_, &probability)| probability > MIN_PROBABILITY);
        let class = sure.map_or(ImageClass::Other, |(class, _)| class);
        let may_be_other =
            self.anatomy.is_some() && looks[ImageClass::Other.index()] > MAX_PROBABILITY_OF_OTHER;
        let within = |view: usize| strangeness[view] <= self.max_strangeness[view] && !may_be_other;
        GateVerdict {
            class,
            familiar: matches!(class, ImageClass::Chest { lateral, .. } if within(lateral.into())),
            anatomy: None,
        }
    }
}

impl Gate {
    pub const GRAPH: &str = "gate";

    pub fn load(onnx: &[u8], settings: GateSettings) -> Result<Self> {
        Ok(Self { graph: Graph::load(Self::GRAPH, onnx)?, settings })
    }

    pub fn check(&self, input: &InputImage) -> Result<GateVerdict> {
        let (input, knows_anatomy) =
            (input.resized(self.settings.size), self.settings.anatomy.is_some());
        let pixels = if knows_anatomy { input.equalised() } else { input.standardised() };
        let outputs = self.graph.run_on_image(&pixels)?;
        let (looks, strangeness) = (outputs.floats("looks")?, outputs.floats("strangeness")?);
        ensure!(
            looks.len() == ImageClass::ALL.len() && strangeness.len() == 2,
            "the gate's outputs have the wrong size"
        );
        let mut verdict = self.settings.judge(&looks, &strangeness);
        if knows_anatomy && verdict.class == ImageClass::UPRIGHT_FRONTAL {
            verdict.anatomy = Some(anatomy_outputs(&outputs)?);
        }
        Ok(verdict)
    }
}

fn anatomy_outputs(outputs: &Outputs) -> Result<AnatomyOutputs> {
    let wrong_signs = |_| anyhow!("the gate does not give {} signs", Sign::ALL.len());
    let signs = Signs(outputs.floats("signs")?.try_into().map_err(wrong_signs)?);
    let maps = outputs.floats("outlines")?;
    let side = (maps.len() / 3).isqrt();
    ensure!(side > 0 && 3 * side * side == maps.len(), "the gate's outlines are not three squares");
    Ok(AnatomyOutputs { signs, outlines: Outlines::trace(&maps), doubt: anatomy::doubt(&maps) })
}
