//! What Plainfilm's host and device must agree on. No libtorch, no sockets, no clock.

pub mod findings;
pub mod radiograph;
pub mod text;
