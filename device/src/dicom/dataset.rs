//! Writing data sets. Values are bytes, so that a name goes out exactly as it came in.

use std::collections::BTreeMap;

use dicom_core::{DataDictionary, DataElementHeader, Length, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};
use dicom_encoding::encode::Encode;
use dicom_encoding::encode::explicit_le::ExplicitVRLittleEndianEncoder;
use dicom_encoding::encode::implicit_le::ImplicitVRLittleEndianEncoder;

use super::{IMPLEMENTATION_NAME, IMPLEMENTATION_UID};

const PREAMBLE: usize = 128;

#[derive(Clone, Default)]
pub struct Dataset(BTreeMap<Tag, Value>);

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Items(Vec<Dataset>),
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Implicit,
    Explicit,
}

impl Dataset {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, tag: Tag, value: impl AsRef<[u8]>) -> Self {
        self.0.insert(tag, Value::Bytes(value.as_ref().to_vec()));
        self
    }

    /// Without the attribute, if there is no value.
    pub fn with_any(self, tag: Tag, value: Option<impl AsRef<[u8]>>) -> Self {
        value.into_iter().fold(self, |dataset, value| dataset.with(tag, value))
    }

    pub fn with_items(mut self, tag: Tag, items: impl IntoIterator<Item = Self>) -> Self {
        self.0.insert(tag, Value::Items(items.into_iter().collect()));
        self
    }

    /// Without the sequence, if there are no items.
    pub fn with_any_items(self, tag: Tag, items: impl IntoIterator<Item = Self>) -> Self {
        let items = Vec::from_iter(items);
        if items.is_empty() { self } else { self.with_items(tag, items) }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn has_only_ascii_text(&self) -> bool {
        self.0.iter().all(|(&tag, value)| match value {
            Value::Bytes(bytes) => {
                bytes.is_ascii() || matches!(vr(tag), VR::OB | VR::OW | VR::UL | VR::US | VR::FL)
            }
            Value::Items(items) => items.iter().all(Self::has_only_ascii_text),
        })
    }

    /// In little endian.
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        let mut out = Vec::new();
        for (&tag, value) in &self.0 {
            let mut bytes = match value {
                Value::Bytes(bytes) => bytes.clone(),
                Value::Items(items) => {
                    items.iter().flat_map(|item| item.as_item(encoding)).collect()
                }
            };
            if bytes.len() % 2 == 1 {
                bytes.push(if matches!(vr(tag), VR::UI | VR::OB | VR::OW) { 0 } else { b' ' });
            }
            let header = DataElementHeader::new(tag, vr(tag), Length(bytes.len() as u32));
            match encoding {
                Encoding::Implicit => {
                    ImplicitVRLittleEndianEncoder::default().encode_element_header(&mut out, header)
                }
                Encoding::Explicit => {
                    ExplicitVRLittleEndianEncoder::default().encode_element_header(&mut out, header)
                }
            }
            .expect("memory can be written to");
            out.extend(bytes);
        }
        out
    }

    fn as_item(&self, encoding: Encoding) -> Vec<u8> {
        let content = self.encode(encoding);
        [&[0xFE, 0xFF, 0x00, 0xE0], &(content.len() as u32).to_le_bytes()[..], &content].concat()
    }

    /// For one group of elements, which `length` has to lead.
    pub fn encode_group(self, length: Tag, encoding: Encoding) -> Vec<u8> {
        let bytes = self.encode(encoding).len() as u32;
        self.with(length, bytes.to_le_bytes()).encode(encoding)
    }
}

fn vr(tag: Tag) -> VR {
    StandardDataDictionary.by_tag(tag).expect("only standard attributes are written").vr.relaxed()
}

/// What comes before the data set in a file (PS3.10 section 7.1).
pub fn file_header(sop_class: &[u8], sop_uid: &[u8], transfer_syntax: &str) -> Vec<u8> {
    let meta = Dataset::new()
        .with(tags::FILE_META_INFORMATION_VERSION, [0, 1])
        .with(tags::MEDIA_STORAGE_SOP_CLASS_UID, sop_class)
        .with(tags::MEDIA_STORAGE_SOP_INSTANCE_UID, sop_uid)
        .with(tags::TRANSFER_SYNTAX_UID, transfer_syntax)
        .with(tags::IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_UID)
        .with(tags::IMPLEMENTATION_VERSION_NAME, IMPLEMENTATION_NAME);
    [
        &[0; PREAMBLE][..],
        b"DICM",
        &meta.encode_group(tags::FILE_META_INFORMATION_GROUP_LENGTH, Encoding::Explicit),
    ]
    .concat()
}
