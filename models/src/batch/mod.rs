//! Answering for many inputs at once, as the command lines and the Python package both do.

mod answer;
mod drafting;
mod inputs;
mod json;
mod labeller;
mod parallel;
mod source;

pub use self::answer::Answer;
pub use self::drafting::{Batch, SAMPLE, preview_edits};
pub use self::inputs::{Grouping, Input, Inputs};
pub use self::json::{DraftLine, Patient, Subject, names};
pub use self::labeller::Labeller;
pub use self::parallel::{cores, in_order};
pub use self::source::{Content, Source};
