//! From a file's bytes to the picture that a radiologist would see.

/// Grey pixels as displayed, row by row: 0 is black and `u16::MAX` is white.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<u16>,
}
