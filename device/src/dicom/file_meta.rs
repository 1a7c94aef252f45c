//! Naming an object from its first bytes, for when the rest cannot be read or kept.

use dicom_dictionary_std::tags;
use dicom_encoding::decode::Decode;
use dicom_encoding::decode::explicit_le::ExplicitVRLittleEndianDecoder;

/// The two UIDs come early in the File Meta Information, which follows a preamble of 128 bytes.
pub const HEAD_BYTES: usize = 1024;
const MAX_UID_BYTES: usize = 64;

/// The SOP class and instance UIDs.
pub fn sop_uids(head: &[u8]) -> Option<[String; 2]> {
    let (mut rest, mut class) = (head.get(128..)?.strip_prefix(b"DICM")?, None);
    loop {
        let (element, _) =
            ExplicitVRLittleEndianDecoder::default().decode_header(&mut rest).ok()?;
        let value = rest.split_off(..element.len.0 as usize)?;
        match element.tag {
            tags::MEDIA_STORAGE_SOP_CLASS_UID => class = uid(value),
            tags::MEDIA_STORAGE_SOP_INSTANCE_UID => return Some([class?, uid(value)?]),
            _ => {}
        }
    }
}

fn uid(value: &[u8]) -> Option<String> {
    let text = str::from_utf8(value).ok()?.trim_matches(['\0', ' ']);
    (1..=MAX_UID_BYTES).contains(&text.len()).then(|| text.to_owned())
}
