//! Running a bundle's graphs with tract. Only their signatures are known here, never their layers.

mod beam;
mod classifier;
mod depthwise;
mod engine;
mod expand;
mod gate;
mod graph;
mod sampling;
mod timer;
mod vocabulary;
mod writer;

pub use self::classifier::{Classifier, HeatMap, ViewScores};
pub use self::engine::Runtime;
pub use self::gate::{Gate, GateSettings, Look, Sighting};
pub use self::graph::{Graph, floats};
pub use self::timer::{Consensus, Decoding, Timer, TimerSettings, WordKind};
pub use self::vocabulary::{Prompt, Vocabulary};
pub use self::writer::{MAX_BEAM_WIDTH, Writer, WriterSettings};
