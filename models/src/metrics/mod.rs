//! Scoring reports against references, by their wording and by the findings that they state.

pub mod chexpert_classes;
pub mod counts;
mod mistakes;
pub mod overlap;
pub mod r2gen_tokens;
pub mod reports;
mod tally;

pub use self::mistakes::Mistakes;
pub use self::tally::Tally;
