//! Plainfilm's host: corpora, networks, training, export and evaluation.

mod atomic;
pub mod compute;
pub mod corpus;
pub mod eval;
pub mod export;
pub mod layers;
pub mod networks;
mod progress;
pub mod recipe;
pub mod run;
mod statistics;
pub mod train;
