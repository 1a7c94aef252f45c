//! Decompression of one frame.
//!
//! dicom-rs's adapters are bypassed: they allocate what a codestream declares, and hide its
//! precision and colour space.

pub mod jpeg;
pub mod jpeg2000;
pub mod rle;
