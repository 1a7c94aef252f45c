//! One file per network.

pub mod classifier;
pub mod dinov2;
pub mod efficientnet;
pub mod finding_head;
pub mod gate;
pub mod hub;
pub mod writer;
