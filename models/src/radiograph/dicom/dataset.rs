//! The elements of a data set, read as text, numbers or words when they are asked for.

use std::borrow::Cow;
use std::collections::BTreeMap;

use dicom_core::dictionary::VirtualVr;
use dicom_core::{DataDictionary, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};

use super::charset;
use super::elements::Encoding;

pub struct Element<'a> {
    pub vr: VR,
    pub big_endian: bool,
    pub bytes: Cow<'a, [u8]>,
}

impl Element<'_> {
    pub fn words(&self) -> impl ExactSizeIterator<Item = u16> {
        self.bytes.as_chunks().0.iter().map(|&pair| match self.big_endian {
            true => u16::from_be_bytes(pair),
            false => u16::from_le_bytes(pair),
        })
    }

    pub fn first_words(&self, count: usize) -> Option<Vec<u16>> {
        let pairs = self.bytes.as_chunks().0.get(..count)?.iter().copied();
        Some(match self.big_endian {
            true => pairs.map(u16::from_be_bytes).collect(),
            false => pairs.map(u16::from_le_bytes).collect(),
        })
    }

    /// The first `count` values of 8 bits. Big-endian words hold each pair the other way round.
    pub fn octets(&self, count: usize) -> Option<Vec<u16>> {
        let swap = usize::from(self.big_endian && self.vr != VR::OB);
        let bytes = self.bytes.get(..count.next_multiple_of(1 + swap))?;
        Some((0..count).map(|index| bytes[index ^ swap].into()).collect())
    }
}

#[derive(Default)]
pub struct Dataset<'a> {
    elements: BTreeMap<Tag, Element<'a>>,
    /// The first item of each sequence that is read.
    pub items: BTreeMap<Tag, Dataset<'a>>,
    /// Each Referenced SOP Instance UID in its evidence and content, however deep.
    pub referenced: Vec<&'a [u8]>,
    /// Its Content Sequence, still to be parsed.
    pub content: Option<(&'a [u8], Encoding)>,
    /// The pixel data came in fragments, which have been joined.
    pub encapsulated: bool,
    /// The file ends without the mark that closes those fragments.
    pub unclosed: bool,
}

impl<'a> Dataset<'a> {
    /// The longest value of the text VRs that we read.
    const MAX_TEXT: usize = 10_240;

    pub fn insert(&mut self, tag: Tag, element: Element<'a>) {
        self.elements.insert(tag, element);
    }

    /// With no more of each value than is ever read as text. The first request's attributes stand in
    /// for those that the data set lacks, and a coded sequence is replaced by its meaning.
    pub fn texts(&self) -> Dataset<'static> {
        let text = |(&tag, element): (&Tag, &Element)| {
            let bytes = element.bytes[..element.bytes.len().min(Self::MAX_TEXT)].to_vec().into();
            (tag, Element { vr: element.vr, big_endian: element.big_endian, bytes })
        };
        let request = self.items.get(&tags::REQUEST_ATTRIBUTES_SEQUENCE);
        let mut elements = request.map(|request| request.texts().elements).unwrap_or_default();
        let meanings =
            self.items.iter().filter_map(|(tag, item)| Some((tag, item.get(tags::CODE_MEANING)?)));
        // As text, a size such as 1024 would pass for padding.
        let is_kept =
            |tag| [tags::ROWS, tags::COLUMNS].contains(&tag) || self.unpadded(tag).is_some();
        let own = self.elements.iter().filter(|(tag, _)| is_kept(**tag));
        elements.extend(own.chain(meanings).map(text));
        // It tells a copy from an exposure.
        let source = self.items.get_key_value(&tags::SOURCE_IMAGE_SEQUENCE);
        let items = source.map(|(&tag, item)| (tag, item.texts())).into_iter().collect();
        Dataset { elements, items, ..Dataset::default() }
    }

    pub fn get(&self, tag: Tag) -> Option<&Element<'a>> {
        self.elements.get(&tag)
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.elements.contains_key(&tag)
    }

    /// The whole value without its padding, unless that leaves nothing.
    pub fn unpadded(&self, tag: Tag) -> Option<&[u8]> {
        let bytes = &self.get(tag)?.bytes;
        let value = bytes[..bytes.len().min(Self::MAX_TEXT)].split(|&byte| byte == 0).next()?;
        Some(value.trim_ascii()).filter(|value| !value.is_empty())
    }

    /// What is not printable ASCII is escaped, so values stay distinct and safe to print.
    pub fn text(&self, tag: Tag) -> Option<String> {
        Some(self.unpadded(tag)?.escape_ascii().to_string())
    }

    /// In the declared character sets, or else escaped.
    pub fn wording(&self, tag: Tag) -> Option<String> {
        let declared = self.code(tags::SPECIFIC_CHARACTER_SET).unwrap_or_default();
        let vr = StandardDataDictionary.by_tag(tag).map(|entry| entry.vr);
        let is_name = vr == Some(VirtualVr::Exact(VR::PN));
        charset::decode(&declared, self.unpadded(tag)?, is_name).or_else(|| self.text(tag))
    }

    /// A code string, in the upper case that the standard asks for.
    pub fn code(&self, tag: Tag) -> Option<String> {
        Some(self.text(tag)?.to_ascii_uppercase())
    }

    /// The first value of a decimal or integer string.
    pub fn number(&self, tag: Tag) -> Option<f64> {
        parse_number(self.unpadded(tag)?.split(|&byte| byte == b'\\').next()?)
    }

    /// All its values, unless one is no number.
    pub fn numbers(&self, tag: Tag) -> Option<Vec<f64>> {
        self.unpadded(tag)?.split(|&byte| byte == b'\\').map(parse_number).collect()
    }

    pub fn word(&self, tag: Tag) -> Option<u16> {
        self.get(tag)?.words().next()
    }
}

/// Some writers use their locale's comma.
fn parse_number(text: &[u8]) -> Option<f64> {
    let number: f64 = str::from_utf8(text).ok()?.trim().replace(',', ".").parse().ok()?;
    number.is_finite().then_some(number)
}
