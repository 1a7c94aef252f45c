//! An element's header (PS3.5 section 7.1), also where its writer chose the wrong form of it.

use dicom_core::{DataDictionary, DataElementHeader, Length, Tag, VR};
use dicom_dictionary_std::StandardDataDictionary;
use dicom_encoding::decode::Decode;
use dicom_encoding::decode::explicit_be::ExplicitVRBigEndianDecoder;
use dicom_encoding::decode::explicit_le::ExplicitVRLittleEndianDecoder;
use dicom_encoding::decode::implicit_le::StandardImplicitVRLittleEndianDecoder;

use crate::radiograph::ReadError;

/// Of items and delimiters.
pub const MARKS: u16 = 0xFFFE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Implicit,
    ExplicitLittle,
    ExplicitBig,
}

impl Encoding {
    /// As the standard has it.
    pub fn header(self, rest: &mut &[u8]) -> Result<DataElementHeader, ReadError> {
        let decoded = match self {
            Self::Implicit => StandardImplicitVRLittleEndianDecoder::new().decode_header(rest),
            Self::ExplicitLittle => ExplicitVRLittleEndianDecoder::default().decode_header(rest),
            Self::ExplicitBig => ExplicitVRBigEndianDecoder::default().decode_header(rest),
        };
        // Running out of bytes is the only way for these to fail.
        decoded.map(|(header, _)| header).map_err(|_| ReadError::Truncated)
    }

    /// Vendors write private elements without a VR, with a blank one, or with a length of the wrong
    /// width. Where a header is in doubt, its form is the one that another element follows.
    pub fn sloppy_header(self, rest: &mut &[u8]) -> Result<DataElementHeader, ReadError> {
        let start = *rest;
        let standard = self.header(rest);
        let Some(tag) = self.tag(start).filter(|tag| tag.group() != MARKS) else { return standard };
        let is_as_declared = vr_of(start).is_some() == (self != Self::Implicit);
        let is_private = tag.group() % 2 == 1;
        let leads_on = |length: u32, after: &[u8]| self.leads_on(tag, length, after);
        if is_as_declared && !is_private
            || standard.as_ref().is_ok_and(|header| leads_on(header.len.0, rest))
        {
            return standard;
        }
        // Where the length lies in the implicit, the short explicit and the long explicit form.
        for field in [4..8, 6..8, 8..12] {
            let Some(bytes) = start.get(field.clone()) else { continue };
            let (length, after) = (self.number(bytes), &start[field.end..]);
            if leads_on(length, after) {
                *rest = after;
                return Ok(DataElementHeader::new(
                    tag,
                    vr_of(start).unwrap_or(VR::OB),
                    Length(length),
                ));
            }
        }
        standard
    }

    /// A value whose VR its writer did not know is implicit inside (PS3.5 section 6.2.2).
    pub fn inside(self, vr: VR) -> Self {
        if vr == VR::UN { Self::Implicit } else { self }
    }

    pub fn tag(self, element: &[u8]) -> Option<Tag> {
        let word = |at: usize| Some(self.number(element.get(at..at + 2)?) as u16);
        Some(Tag(word(0)?, word(2)?))
    }

    fn number(self, bytes: &[u8]) -> u32 {
        let append = |number: u32, &byte: &u8| (number << 8) | u32::from(byte);
        match self {
            Self::ExplicitBig => bytes.iter().fold(0, append),
            _ => bytes.iter().rev().fold(0, append),
        }
    }

    /// Whether a value of this length, at the start of `after`, is followed by what may follow `tag`.
    fn leads_on(self, tag: Tag, length: u32, after: &[u8]) -> bool {
        if length == u32::MAX {
            return self.tag(after).is_some_and(|next| next.group() == MARKS);
        }
        let Some(following) = after.get(length as usize..) else { return false };
        let Some(next) = self.tag(following) else { return following.is_empty() };
        let is_known = match (next.group() % 2, next.element()) {
            (_, 0) => [4..8, 6..8]
                .into_iter()
                .any(|at| following.get(at).is_some_and(|it| self.number(it) == 4)),
            (0, _) => StandardDataDictionary.by_tag(next).is_some(),
            (_, creator) => creator == 0x10,
        };
        next.group() == MARKS || next > tag && (next.group() == tag.group() || is_known)
    }
}

fn vr_of(element: &[u8]) -> Option<VR> {
    VR::from_binary(*element.get(4..)?.first_chunk()?)
}
