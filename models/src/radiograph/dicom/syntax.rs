//! Transfer syntaxes, as far as they concern pixels.

use dicom_dictionary_std::uids;
use dicom_encoding::TransferSyntaxIndex;
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use crate::radiograph::ReadError;

/// Retired, and so deprecated among dicom-rs's constants, but still found in archives.
const EXPLICIT_VR_BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";
/// High-Throughput JPEG 2000, of which the last may be lossy.
const HTJ2K_LOSSLESS: &str = "1.2.840.10008.1.2.4.201";
const HTJ2K_LOSSLESS_RPCL: &str = "1.2.840.10008.1.2.4.202";
const HTJ2K: &str = "1.2.840.10008.1.2.4.203";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Rle,
    /// JPEG or JPEG-LS: the codestream says which.
    Jpeg,
    /// With either block coder.
    Jpeg2000,
    Deflate,
}

pub struct Syntax {
    uid: String,
}

/// Whether images in this transfer syntax can be read.
pub fn is_decoded(uid: &str) -> bool {
    Syntax::new(Some(uid.to_owned())).compression().is_ok()
}

impl Syntax {
    /// A file that names no transfer syntax is uncompressed.
    pub fn new(uid: Option<String>) -> Self {
        Self { uid: uid.unwrap_or_else(|| uids::IMPLICIT_VR_LITTLE_ENDIAN.into()) }
    }

    pub fn is_deflated(&self) -> bool {
        self.uid == uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN
    }

    pub fn is_lossy(&self) -> bool {
        [
            uids::JPEG_BASELINE8_BIT,
            uids::JPEG_EXTENDED12_BIT,
            uids::JPEGLS_NEAR_LOSSLESS,
            uids::JPEG2000,
            HTJ2K,
        ]
        .contains(&self.uid.as_str())
    }

    pub fn compression(&self) -> Result<Compression, ReadError> {
        match self.uid.as_str() {
            uids::IMPLICIT_VR_LITTLE_ENDIAN
            | uids::EXPLICIT_VR_LITTLE_ENDIAN
            | uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN
            | uids::ENCAPSULATED_UNCOMPRESSED_EXPLICIT_VR_LITTLE_ENDIAN
            | EXPLICIT_VR_BIG_ENDIAN => Ok(Compression::None),
            uids::DEFLATED_IMAGE_FRAME_COMPRESSION => Ok(Compression::Deflate),
            uids::RLE_LOSSLESS => Ok(Compression::Rle),
            uids::JPEG_BASELINE8_BIT
            | uids::JPEG_EXTENDED12_BIT
            | uids::JPEG_LOSSLESS
            | uids::JPEG_LOSSLESS_SV1
            | uids::JPEGLS_LOSSLESS
            | uids::JPEGLS_NEAR_LOSSLESS => Ok(Compression::Jpeg),
            uids::JPEG2000_LOSSLESS
            | uids::JPEG2000
            | HTJ2K_LOSSLESS
            | HTJ2K_LOSSLESS_RPCL
            | HTJ2K => Ok(Compression::Jpeg2000),
            uid => Err(ReadError::TransferSyntax(match TransferSyntaxRegistry.get(uid) {
                Some(known) => format!("{} ({uid})", known.name()),
                // In a damaged file, the value can run on into other elements.
                None => {
                    uid.chars().take_while(|&c| c == '.' || c.is_ascii_digit()).take(64).collect()
                }
            })),
        }
    }
}
