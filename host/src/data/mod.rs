//! From a corpus's image files to the tensors that a network trains on.

pub mod augment;
pub mod cache;
pub mod dataset;
pub mod features;
pub mod loader;
pub mod painting;
pub mod picture;
