//! What Plainfilm's host and device must agree on. No libtorch, no sockets, no clock.

pub mod bundle;
pub mod decision;
pub mod examination;
pub mod findings;
pub mod lines;
pub mod radiograph;
pub mod refusal;
pub mod release;
pub mod runtime;
pub mod text;
pub mod view;
