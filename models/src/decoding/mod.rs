//! The two writers: loops and beams around graphs that each take one step.

mod beam;
mod prompt;
mod sampling;
mod timer;
mod vocabulary;
mod writer;

pub use self::beam::{BeamSearch, Decoder};
pub use self::prompt::{Prompt, PromptShape};
pub use self::timer::{Consensus, Decoding, KnownSentences, Timer, TimerSettings, WordKind};
pub use self::vocabulary::Vocabulary;
pub use self::writer::{MAX_BEAM_WIDTH, Writer, WriterSettings};
