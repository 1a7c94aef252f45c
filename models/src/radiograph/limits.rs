//! What a file may ask of us. Each limit is checked before the memory is allocated.

use super::ReadError;

/// For a file, and for a deflated data set once inflated.
pub const MAX_BYTES: u64 = 512 << 20;
/// A 43 cm detector with 0.1 mm pixels has 18.5 million.
pub const MAX_PIXELS: u64 = 100_000_000;
/// DICOM sequences inside sequences.
pub const MAX_NESTING: usize = 64;
/// The text of one report. A long one has 5,000 bytes.
pub const MAX_REPORT_BYTES: usize = 128 << 10;
pub const MAX_SHUTTER_VERTICES: usize = 1_000;
/// Pages of a TIFF that are counted.
pub const MAX_PAGES: u32 = 1_000;
/// Marker segments in one JPEG.
pub const MAX_SEGMENTS: usize = 10_000;
/// The JPEG 2000 decoder allocates kilobytes for each tile that a header declares.
pub const MAX_TILES: u64 = 16_384;
/// Likewise for code blocks. The usual 64 x 64 ones come to 25,000 at the limit on pixels.
pub const MAX_CODE_BLOCKS: u64 = 500_000;

pub(super) fn check_file_size(bytes: u64) -> Result<(), ReadError> {
    if bytes > MAX_BYTES {
        return Err(ReadError::TooLarge(format!("the file is over {} MiB", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Dimensions that are within the limits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    width: u32,
    height: u32,
}

impl Size {
    pub fn new(width: u32, height: u32) -> Result<Self, ReadError> {
        match u64::from(width) * u64::from(height) {
            0 => Err(ReadError::Damaged("the image has no width or no height")),
            1..=MAX_PIXELS => Ok(Self { width, height }),
            _ => Err(ReadError::TooLarge(format!(
                "{width} x {height} pixels, and the limit is {} million",
                MAX_PIXELS / 1_000_000
            ))),
        }
    }

    pub fn width(self) -> usize {
        self.width as usize
    }

    pub fn height(self) -> usize {
        self.height as usize
    }

    pub fn pixels(self) -> usize {
        self.width() * self.height()
    }

    /// Checks a codestream's own dimensions against those of its DICOM header. Some writers swap
    /// rows and columns in the header, and then the codestream's count.
    pub fn confirm(self, declared: Self) -> Result<(), ReadError> {
        if self != declared && (self.width, self.height) != (declared.height, declared.width) {
            return Err(ReadError::Damaged("the compressed image is not of the stated size"));
        }
        Ok(())
    }
}
