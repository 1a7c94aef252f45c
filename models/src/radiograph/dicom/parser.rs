//! Walks a data set's elements (PS3.5 section 7) without copying their values.
//!
//! dicom-rs decodes each header. Its object reader is not used, because it allocates whatever
//! length an element declares, recurses without a limit and knows one character set a file.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use dicom_core::{DataElementHeader, Tag};
use dicom_dictionary_std::tags;

use super::dataset::{Dataset, Element};
use super::elements::{Encoding, MARKS};
use crate::radiograph::ReadError;
use crate::radiograph::limits::MAX_NESTING;

const ITEM: Tag = Tag(0xFFFE, 0xE000);
const ITEM_END: Tag = Tag(0xFFFE, 0xE00D);
const SEQUENCE_END: Tag = Tag(0xFFFE, 0xE0DD);
const MALFORMED: ReadError = ReadError::Damaged("a DICOM sequence is malformed");
/// Keeping only the groups that we read bounds the memory that a file of tiny elements can take.
const GROUPS_KEPT: [u16; 10] =
    [0x0008, 0x0010, 0x0018, 0x0020, 0x0028, 0x0032, 0x0038, 0x0040, 0x2050, 0x7FE0];
/// A bitmap shutter is in one of these.
const OVERLAY_GROUPS: RangeInclusive<u16> = 0x6000..=0x601E;
/// Those whose first item is kept.
const SEQUENCES_READ: [Tag; 9] = [
    tags::CONCEPT_NAME_CODE_SEQUENCE,
    tags::SOURCE_IMAGE_SEQUENCE,
    tags::VIEW_CODE_SEQUENCE,
    tags::PATIENT_ORIENTATION_CODE_SEQUENCE,
    tags::PATIENT_ORIENTATION_MODIFIER_CODE_SEQUENCE,
    tags::MODALITY_LUT_SEQUENCE,
    tags::VOILUT_SEQUENCE,
    tags::REQUEST_ATTRIBUTES_SEQUENCE,
    tags::REASON_FOR_REQUESTED_PROCEDURE_CODE_SEQUENCE,
];

/// Those that lead to the instances which a document selects.
const SEQUENCES_OF_REFERENCES: [Tag; 4] = [
    tags::CURRENT_REQUESTED_PROCEDURE_EVIDENCE_SEQUENCE,
    tags::CONTENT_SEQUENCE,
    tags::REFERENCED_SERIES_SEQUENCE,
    tags::REFERENCED_SOP_SEQUENCE,
];
const MAX_REFERENCES: usize = 10_000;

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
        let header = encoding.sloppy_header(&mut rest)?;
        if header.tag >= stop && header.tag.group() != MARKS {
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
    let is_read = depth < 2 && SEQUENCES_READ.contains(&tag);
    let is_searched = SEQUENCES_OF_REFERENCES[..if depth == 0 { 2 } else { 4 }].contains(&tag);
    let bytes = match len.get() {
        length if is_searched => {
            let start = *rest;
            match length {
                // Its length says where to go on, whatever is wrong inside.
                Some(length) => {
                    drop(references(&mut take(rest, length)?, inner, depth + 1, dataset))
                }
                None => references(rest, inner, depth + 1, dataset)?,
            }
            if tag == tags::CONTENT_SEQUENCE {
                dataset.content = Some((&start[..start.len() - rest.len()], inner));
            }
            return Ok(());
        }
        Some(length) if tag == tags::REFERENCED_SOP_INSTANCE_UID && depth > 0 => {
            let uid = take(rest, length)?.split(|&byte| byte == 0).next().unwrap_or_default();
            dataset.referenced = vec![uid.trim_ascii()];
            return Ok(());
        }
        None if tag == tags::PIXEL_DATA => fragments(rest, encoding, dataset)?,
        Some(length) if tag == tags::PIXEL_DATA => {
            let mut pixels = take(rest, length)?;
            // Some writers give encapsulated pixel data a length.
            let is_encapsulated =
                pixels.starts_with(b"\xFE\xFF\x00\xE0") && pixels.get(5..8) == Some(&[0; 3]);
            if is_encapsulated { fragments(&mut pixels, encoding, dataset)? } else { pixels.into() }
        }
        None => {
            let first = sequence(rest, inner, depth + 1)?;
            dataset.items.extend(first.filter(|_| is_read).map(|item| (tag, item)));
            return Ok(());
        }
        Some(length) if is_read => {
            // A broken item must not cost the picture, and its length says where to go on.
            let mut items = take(rest, length)?;
            if let Ok(Some(first)) = item(&mut items, inner, depth + 1) {
                dataset.items.insert(tag, first);
            }
            return Ok(());
        }
        Some(length) => take(rest, length)?.into(),
    };
    if GROUPS_KEPT.contains(&tag.group()) || OVERLAY_GROUPS.contains(&tag.group()) {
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
    let mut first = None;
    while let Some(item) = item(rest, encoding, depth)? {
        first.get_or_insert(item);
    }
    Ok(first)
}

/// Takes a sequence, and adds the instances that its items refer to.
fn references<'a>(
    rest: &mut &'a [u8],
    encoding: Encoding,
    depth: usize,
    dataset: &mut Dataset<'a>,
) -> Result<(), ReadError> {
    while let Some(item) = item(rest, encoding, depth)? {
        let room = MAX_REFERENCES.saturating_sub(dataset.referenced.len());
        dataset.referenced.extend(item.referenced.into_iter().take(room));
    }
    Ok(())
}

/// The items of a document's Content Sequence, one at a time.
pub fn content<'a>(dataset: &Dataset<'a>) -> impl Iterator<Item = Result<Dataset<'a>, ReadError>> {
    let (mut rest, encoding) = dataset.content.unwrap_or((&[], Encoding::Implicit));
    std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| item(&mut rest, encoding, 1))?.transpose()
    })
}

/// Takes one item, or gives `None` at the sequence's end. Writers forget the marks that close both.
fn item<'a>(
    rest: &mut &'a [u8],
    encoding: Encoding,
    depth: usize,
) -> Result<Option<Dataset<'a>>, ReadError> {
    if depth > MAX_NESTING {
        return Err(ReadError::TooLarge(format!("sequences nested over {MAX_NESTING} deep")));
    }
    if encoding.tag(rest).is_some_and(|tag| tag.group() != MARKS) {
        return Ok(None);
    }
    let opening = encoding.header(rest)?;
    let mut item = Dataset::default();
    match (opening.tag, opening.len.get()) {
        (SEQUENCE_END, _) => return Ok(None),
        (ITEM, Some(length)) => {
            let mut inside = take(rest, length)?;
            // An item of known length can be left at the first thing that is wrong with it.
            while let Ok(header) = encoding.sloppy_header(&mut inside)
                && value(&mut inside, header, encoding, depth, &mut item).is_ok()
            {}
        }
        (ITEM, None) => {
            while !matches!(encoding.tag(rest), Some(ITEM | SEQUENCE_END)) {
                match encoding.sloppy_header(rest)? {
                    header if header.tag == ITEM_END => break,
                    header => value(rest, header, encoding, depth, &mut item)?,
                }
            }
        }
        _ => return Err(MALFORMED),
    }
    Ok(Some(item))
}

/// Joins the fragments of encapsulated pixel data. The first item is the offset table. If they end
/// without their closing mark, only the decoder can tell whether every pixel is there.
fn fragments<'a>(
    rest: &mut &'a [u8],
    encoding: Encoding,
    dataset: &mut Dataset,
) -> Result<Cow<'a, [u8]>, ReadError> {
    let mut frame = Cow::Borrowed(&[][..]);
    let mut in_offset_table = true;
    dataset.encapsulated = true;
    loop {
        let fragment = match encoding.header(rest).map(|header| (header.tag, header.len.0)) {
            Ok((SEQUENCE_END, _)) => return Ok(frame),
            Ok((ITEM, length)) => take(rest, length).unwrap_or_else(|_| std::mem::take(rest)),
            Ok(_) if frame.is_empty() => return Err(MALFORMED),
            Err(error) if frame.is_empty() => return Err(error),
            _ => {
                dataset.unclosed = true;
                return Ok(frame);
            }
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
