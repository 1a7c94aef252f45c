//! Decompression of one frame.
//!
//! dicom-rs's adapters are bypassed: they allocate what a codestream declares, and hide its
//! precision and colour space.

pub mod jpeg;
pub mod jpeg2000;
pub mod rle;

/// Less a run of zeros at its end, which is room that a writer never filled. Two may be data.
fn without_blank_end(frame: &[u8]) -> &[u8] {
    let zeros = frame.iter().rev().take_while(|&&byte| byte == 0).count();
    &frame[..frame.len() - zeros.saturating_sub(2)]
}
