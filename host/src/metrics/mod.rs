//! The measures that training, export and evaluation share.

pub mod clinical;
pub mod figures;
pub mod meteor;
pub mod overlap;
pub mod probabilities;
pub mod r2gen_tokens;
pub mod scoring;

pub use plainfilm_models::statistics;
