//! Running a bundle's graphs with tract. Only their signatures are known here, never their layers.

mod classifier;
mod convolution;
mod engine;
mod expand;
mod gate;
mod graph;
mod rowwise;

pub use self::classifier::{Classifier, HeatMap, Observation, Tube, ViewScores};
pub use self::engine::Runtime;
pub use self::gate::{Gate, GateSettings, GateVerdict, ImageClass};
pub use self::graph::{Graph, Outputs};
