//! What surrounds a data set (PS3.10 section 7): preamble, meta group and deflation, all optional.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};

use dicom_core::{DataDictionary, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};
use dicom_encoding::Codec;
use dicom_encoding::transfer_syntax::DataRWAdapter;
use dicom_transfer_syntax_registry::entries::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN;

use super::dataset::Dataset;
use super::elements::Encoding;
use super::parser;
use super::syntax::Syntax;
use crate::radiograph::ReadError;
use crate::radiograph::limits::MAX_BYTES;

const PREAMBLE: usize = 128;
const MAGIC: &[u8] = b"DICM";

pub struct Container<'a> {
    pub syntax: Syntax,
    /// As the meta group gives it.
    pub sop_class: Option<String>,
    body: Cow<'a, [u8]>,
    /// Inflation met damage, and `body` is what came before it.
    damaged: bool,
}

pub fn recognise(head: &[u8]) -> bool {
    after_magic(head).is_some() || starts_like_a_dataset(head)
}

impl<'a> Container<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, ReadError> {
        let mut rest = after_magic(bytes).unwrap_or(bytes);
        let encoding = encoding_of(rest);
        let meta = parser::meta_group(&mut rest, encoding)?;
        let syntax = Syntax::new(meta.text(tags::TRANSFER_SYNTAX_UID));
        let (body, damaged) =
            if syntax.is_deflated() { inflate(rest)? } else { (rest.into(), false) };
        let sop_class = meta.text(tags::MEDIA_STORAGE_SOP_CLASS_UID);
        Ok(Self { syntax, sop_class, body, damaged })
    }

    /// The elements before `stop`, and whether the data set goes on after them.
    pub fn parse(&self, stop: Tag) -> Result<(Dataset<'_>, bool), ReadError> {
        if self.body.is_empty() && !self.damaged {
            return Err(ReadError::Truncated);
        }
        match parser::dataset(&self.body, encoding_of(&self.body), stop) {
            Err(_) | Ok((_, false)) if self.damaged => {
                Err(ReadError::Damaged("the deflated data does not inflate"))
            }
            result => result,
        }
    }
}

fn after_magic(bytes: &[u8]) -> Option<&[u8]> {
    let after_preamble = bytes.get(PREAMBLE..).and_then(|rest| rest.strip_prefix(MAGIC));
    after_preamble.or_else(|| bytes.strip_prefix(MAGIC))
}

/// Judged from the first element, because meta groups can be absent or wrong about it.
fn encoding_of(elements: &[u8]) -> Encoding {
    match *elements {
        // The first group is a small number, whichever way round it is written.
        [first, second, _, _, a, b, ..] if VR::from_binary([a, b]).is_some() => {
            if first < second {
                Encoding::ExplicitBig
            } else {
                Encoding::ExplicitLittle
            }
        }
        _ => Encoding::Implicit,
    }
}

/// A bare data set opens with a short, known element of the meta or the identifying group.
fn starts_like_a_dataset(mut head: &[u8]) -> bool {
    encoding_of(head).header(&mut head).is_ok_and(|header| {
        matches!(header.tag.group(), 0x0002 | 0x0008)
            && header.len.0 <= 256
            && (header.tag.element() != 0 || header.len.0 == 4)
            && StandardDataDictionary.by_tag(header.tag).is_some()
    })
}

/// Keeps what precedes a fault, since the tags may all be there.
pub fn inflate(deflated: &[u8]) -> Result<(Cow<'static, [u8]>, bool), ReadError> {
    const USUAL_BYTES: u64 = 32 << 20;
    let syntax = DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN;
    let Codec::Dataset(Some(adapter)) = syntax.codec() else {
        return Err(ReadError::TransferSyntax(syntax.name().into()));
    };
    let inflated = || adapter.adapt_reader(Box::new(deflated));
    // Deflate does not declare its size. What is larger than a usual film is only measured at first.
    let (mut measured, mut body) = (inflated().take(MAX_BYTES + 1), Vec::new());
    let outcome = measured.by_ref().take(USUAL_BYTES).read_to_end(&mut body);
    let mut outcome = outcome.and_then(|_| io::copy(&mut measured, &mut io::sink()));
    if measured.limit() == 0 {
        return Err(ReadError::TooLarge(format!("it inflates to over {} MiB", MAX_BYTES >> 20)));
    }
    let size = MAX_BYTES + 1 - measured.limit();
    if size > USUAL_BYTES {
        body = Vec::with_capacity(size as usize);
        outcome = inflated().take(size).read_to_end(&mut body).and(outcome);
    }
    Ok((body.into(), outcome.is_err_and(|error| error.kind() != ErrorKind::UnexpectedEof)))
}
