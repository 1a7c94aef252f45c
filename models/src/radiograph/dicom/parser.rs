//! Walks a data set's elements (PS3.5 section 7) without copying their values.
//!
//! dicom-rs decodes each header. Its object reader is not used, because it allocates whatever
//! length an element declares, recurses without a limit and knows one character set a file.

use std::borrow::Cow;

use dicom_core::{DataElementHeader, Tag, VR};
use dicom_dictionary_std::tags;
use dicom_encoding::decode::Decode;
use dicom_encoding::decode::explicit_be::ExplicitVRBigEndianDecoder;
use dicom_encoding::decode::explicit_le::ExplicitVRLittleEndianDecoder;
use dicom_encoding::decode::implicit_le::StandardImplicitVRLittleEndianDecoder;

use super::dataset::{Dataset, Element};
use crate::radiograph::ReadError;
use crate::radiograph::limits::MAX_NESTING;

const ITEM: Tag = Tag(0xFFFE, 0xE000);
const ITEM_END: Tag = Tag(0xFFFE, 0xE00D);
const SEQUENCE_END: Tag = Tag(0xFFFE, 0xE0DD);
const MALFORMED: ReadError = ReadError::Damaged("a DICOM sequence is malformed");
/// Keeping only the groups that we read bounds the memory that a file of tiny elements can take.
const GROUPS_KEPT: [u16; 7] = [0x0008, 0x0010, 0x0018, 0x0020, 0x0028, 0x2050, 0x7FE0];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Implicit,
    ExplicitLittle,
    ExplicitBig,
}

impl Encoding {
    pub fn header(self, rest: &mut &[u8]) -> Result<DataElementHeader, ReadError> {
        let decoded = match self {
            Self::Implicit => StandardImplicitVRLittleEndianDecoder::new().decode_header(rest),
            Self::ExplicitLittle => ExplicitVRLittleEndianDecoder::default().decode_header(rest),
            Self::ExplicitBig => ExplicitVRBigEndianDecoder::default().decode_header(rest),
        };
        // Running out of bytes is the only way for these to fail.
        decoded.map(|(header, _)| header).map_err(|_| ReadError::Truncated)
    }

    /// A value whose VR its writer did not know is implicit inside (PS3.5 section 6.2.2).
    fn inside(self, vr: VR) -> Self {
        if vr == VR::UN { Self::Implicit } else { self }
    }
}

/// Takes the elements of group 2 off the front of `rest`.
pub fn meta_group<'a>(rest: &mut &'a [u8], encoding: Encoding) -> Result<Dataset<'a>, ReadError> {
    let mut meta = Dataset::default();
    // Writers get the group's length wrong, so go by the tags. Its elements are all below 0x0200.
    while let [2, 0, _, 0 | 1, ..] = rest {
        let header = encoding.header(rest)?;
        let bytes = take(rest, header.len.0)?.into();
        meta.insert(header.tag, Element { vr: header.vr, big_endian: false, bytes });
    }
    Ok(meta)
}

/// The elements before `stop`, and whether the data set goes on after them. Whatever follows
/// the pixel data is not looked at.
pub fn dataset(
    mut rest: &[u8],
    encoding: Encoding,
    stop: Tag,
) -> Result<(Dataset<'_>, bool), ReadError> {
    let mut dataset = Dataset::default();
    while !rest.is_empty() && !dataset.has(tags::PIXEL_DATA) {
        let header = encoding.header(&mut rest)?;
        if header.tag >= stop {
            return Ok((dataset, true));
        }
        value(&mut rest, header, encoding, 0, &mut dataset)?;
    }
    Ok((dataset, false))
}

/// Takes an element's value off `rest`, and keeps it in `dataset` if it may be needed.
fn value<'a>(
    rest: &mut &'a [u8],
    header: DataElementHeader,
    encoding: Encoding,
    depth: usize,
    dataset: &mut Dataset<'a>,
) -> Result<(), ReadError> {
    let DataElementHeader { tag, vr, len } = header;
    let inner = encoding.inside(vr);
    let is_lut = depth == 0 && [tags::MODALITY_LUT_SEQUENCE, tags::VOILUT_SEQUENCE].contains(&tag);
    let bytes = match len.get() {
        None if tag == tags::PIXEL_DATA => {
            dataset.encapsulated = true;
            fragments(rest, encoding)?
        }
        None => {
            let first = sequence(rest, inner, depth + 1)?;
            dataset.items.extend(first.filter(|_| is_lut).map(|item| (tag, item)));
            return Ok(());
        }
        Some(length) if is_lut => {
            // A broken table must not cost the picture, and its length says where to go on.
            let mut items = take(rest, length)?;
            if let Ok(Some(first)) = item(&mut items, inner, depth + 1) {
                dataset.items.insert(tag, first);
            }
            return Ok(());
        }
        Some(length) => take(rest, length)?.into(),
    };
    if GROUPS_KEPT.contains(&tag.group()) {
        dataset.insert(tag, Element { vr, big_endian: inner == Encoding::ExplicitBig, bytes });
    }
    Ok(())
}

/// Takes a sequence of undefined length, and gives its first item.
fn sequence<'a>(
    rest: &mut &'a [u8],
    encoding: Encoding,
    depth: usize,
) -> Result<Option<Dataset<'a>>, ReadError> {
    if depth > MAX_NESTING {
        return Err(ReadError::TooLarge(format!("sequences nested over {MAX_NESTING} deep")));
    }
    let mut first = None;
    while let Some(item) = item(rest, encoding, depth)? {
        first.get_or_insert(item);
    }
    Ok(first)
}

/// Takes one item, or gives `None` at the sequence's delimiter.
fn item<'a>(
    rest: &mut &'a [u8],
    encoding: Encoding,
    depth: usize,
) -> Result<Option<Dataset<'a>>, ReadError> {
    let opening = encoding.header(rest)?;
    let mut item = Dataset::default();
    match (opening.tag, opening.len.get()) {
        (SEQUENCE_END, _) => return Ok(None),
        (ITEM, Some(length)) => {
            let mut inside = take(rest, length)?;
            // An item of known length can be left at the first thing that is wrong with it.
            while let Ok(header) = encoding.header(&mut inside)
                && value(&mut inside, header, encoding, depth, &mut item).is_ok()
            {}
        }
        (ITEM, None) => loop {
            match encoding.header(rest)? {
                header if header.tag == ITEM_END => break,
                header => value(rest, header, encoding, depth, &mut item)?,
            }
        },
        _ => return Err(MALFORMED),
    }
    Ok(Some(item))
}

/// Joins the fragments of encapsulated pixel data. The first item is the offset table.
fn fragments<'a>(rest: &mut &'a [u8], encoding: Encoding) -> Result<Cow<'a, [u8]>, ReadError> {
    let mut frame = Cow::Borrowed(&[][..]);
    let mut in_offset_table = true;
    loop {
        let header = encoding.header(rest)?;
        let fragment = match header.tag {
            SEQUENCE_END => return Ok(frame),
            ITEM => take(rest, header.len.0)?,
            _ => return Err(MALFORMED),
        };
        if std::mem::take(&mut in_offset_table) {
            continue;
        }
        if frame.is_empty() {
            frame = fragment.into();
        } else {
            frame.to_mut().extend_from_slice(fragment);
        }
    }
}

fn take<'a>(rest: &mut &'a [u8], length: u32) -> Result<&'a [u8], ReadError> {
    rest.split_off(..length as usize).ok_or(ReadError::Truncated)
}
