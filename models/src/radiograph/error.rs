//! Why a file gave no picture.

use std::io;

/// Each message is one line and holds no patient data. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("no such file")]
    Missing,
    #[error("not a regular file")]
    NotAFile,
    #[error("cannot read the file: {0}")]
    Unreadable(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("not an image: expected DICOM, PNG, JPEG, TIFF, BMP or WebP")]
    NotAnImage,
    /// Valid DICOM of a class without pixels: a report, a DICOMDIR, a presentation state.
    #[error("the DICOM object is not an image: it has no pixel data")]
    NoPixels,
    /// The data set of an image, which ends where its pixels should begin.
    #[error("the DICOM image has no pixel data")]
    MissingPixels,
    #[error("the file is truncated: it ends before the image does")]
    Truncated,
    #[error("too large: {0}")]
    TooLarge(String),
    #[error("unsupported transfer syntax: {0}")]
    TransferSyntax(String),
    #[error("multi-frame images are not supported: this one has {0} frames")]
    MultiFrame(u32),
    #[error("unsupported image: {0}")]
    Unsupported(String),
    #[error("the file is damaged: {0}")]
    Damaged(&'static str),
}

impl ReadError {
    pub(super) fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported(what.into())
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Unreadable(error),
        }
    }
}
