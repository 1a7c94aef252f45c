//! Plainfilm's host: corpora, networks, training, export and evaluation.

pub mod ablation;
mod atomic;
pub mod check;
pub mod compute;
pub mod corpus;
pub mod eval;
pub mod export;
pub mod label;
pub mod labels;
pub mod layers;
pub mod networks;
mod plot;
mod progress;
pub mod publish;
pub mod recipe;
pub mod run;
mod statistics;
mod sweep;
pub mod train;
