//! From findings to prose, and back.

mod compose;
mod contradiction;
mod free_text;
mod impression;
mod labeller;
mod language;
mod lexicon;
mod mentions;
mod modifiers;
mod pattern;
mod phrasing;
mod shorthand;
mod source;
mod tokens;
mod training;
mod writable;

pub use compose::Report;
pub use contradiction::Contradiction;
pub use free_text::Claims;
pub use language::{Language, LanguageError, STANDARD_LANGUAGE};
pub use tokens::{prose, sentences};
