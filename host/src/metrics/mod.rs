//! The measures that training, export and evaluation share.

pub use plainfilm_models::metrics::{overlap, r2gen_tokens};

pub mod clinical;
pub mod figures;
pub mod meteor;
pub mod probabilities;
pub mod scoring;

pub use plainfilm_models::statistics;
