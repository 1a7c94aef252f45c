//! Writes small DICOM files, right or wrong, byte by byte.

use std::collections::BTreeMap;
use std::io::Write;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::Codec;
use dicom_encoding::transfer_syntax::DataRWAdapter;
use dicom_transfer_syntax_registry::entries::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN;
use plainfilm_models::radiograph::{decode, decode_shown, stored_pixels};

pub const IMPLICIT: &str = uids::IMPLICIT_VR_LITTLE_ENDIAN;
pub const EXPLICIT: &str = uids::EXPLICIT_VR_LITTLE_ENDIAN;
pub const BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";
pub const DEFLATED: &str = uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN;
const UNDEFINED: u32 = u32::MAX;

#[derive(Clone)]
pub enum Value {
    Bytes(&'static str, Vec<u8>),
    Words(&'static str, Vec<u16>),
    /// With defined lengths or with delimiters.
    Sequence {
        items: Vec<Dicom>,
        defined: bool,
    },
    /// A sequence as a system that does not know the tag passes it on.
    Unknown(Dicom),
    Fragments(Vec<Vec<u8>>),
}

#[derive(Clone)]
pub struct Dicom {
    elements: BTreeMap<Tag, Value>,
    syntax: &'static str,
}

impl Dicom {
    pub fn empty() -> Self {
        Self { elements: BTreeMap::new(), syntax: EXPLICIT }
    }

    /// A CR image of one row, with 12 of 16 bits stored.
    pub fn row(pixels: &[u16]) -> Self {
        Self::empty()
            .set(tags::SOP_CLASS_UID, text("UI", uids::COMPUTED_RADIOGRAPHY_IMAGE_STORAGE))
            .text(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME2")
            .size(pixels.len() as u16, 1)
            .bits(12, 16)
            .set(tags::PIXEL_DATA, Value::Words("OW", pixels.to_vec()))
    }

    pub fn lut(descriptor: [u16; 3], entries: &[u16]) -> Self {
        Self::empty()
            .set(tags::LUT_DESCRIPTOR, Value::Words("US", descriptor.to_vec()))
            .set(tags::LUT_DATA, Value::Words("OW", entries.to_vec()))
    }

    pub fn set(mut self, tag: Tag, value: Value) -> Self {
        self.elements.insert(tag, value);
        self
    }

    pub fn without(mut self, tag: Tag) -> Self {
        self.elements.remove(&tag);
        self
    }

    pub fn text(self, tag: Tag, value: &str) -> Self {
        self.set(tag, text("LO", value))
    }

    pub fn word(self, tag: Tag, value: u16) -> Self {
        self.set(tag, Value::Words("US", vec![value]))
    }

    pub fn items(self, tag: Tag, items: &[Dicom]) -> Self {
        self.set(tag, Value::Sequence { items: items.to_vec(), defined: false })
    }

    pub fn size(self, width: u16, height: u16) -> Self {
        self.word(tags::COLUMNS, width).word(tags::ROWS, height)
    }

    pub fn bits(self, stored: u16, allocated: u16) -> Self {
        self.word(tags::BITS_ALLOCATED, allocated)
            .word(tags::BITS_STORED, stored)
            .word(tags::HIGH_BIT, stored - 1)
    }

    pub fn signed(self) -> Self {
        self.word(tags::PIXEL_REPRESENTATION, 1)
    }

    pub fn window(self, centre: &str, width: &str) -> Self {
        self.text(tags::WINDOW_CENTER, centre).text(tags::WINDOW_WIDTH, width)
    }

    pub fn syntax(self, syntax: &'static str) -> Self {
        Self { syntax, ..self }
    }

    pub fn compressed(self, syntax: &'static str, frame: &[u8]) -> Self {
        self.syntax(syntax).set(tags::PIXEL_DATA, Value::Fragments(vec![frame.to_vec()]))
    }

    pub fn file(&self) -> Vec<u8> {
        let meta = Self::empty().set(tags::TRANSFER_SYNTAX_UID, text("UI", self.syntax));
        let body = if self.syntax == DEFLATED { deflate(&self.bare(), 1) } else { self.bare() };
        [&[0; 128][..], b"DICM", &meta.bare(), &body].concat()
    }

    /// The data set alone.
    pub fn bare(&self) -> Vec<u8> {
        self.elements.iter().flat_map(|(&tag, value)| self.element(tag, value)).collect()
    }

    /// The picture, on a scale of 0 to 255.
    pub fn shown(&self) -> Vec<u8> {
        shown(&self.file())
    }

    pub fn stored(&self) -> Vec<i32> {
        stored_pixels(&self.file()).unwrap()
    }

    pub fn refusal(&self) -> String {
        refusal(&self.file())
    }

    fn element(&self, tag: Tag, value: &Value) -> Vec<u8> {
        let marker = |element, length| self.header(Tag(0xFFFE, element), "", length);
        let item = |bytes: Vec<u8>| [marker(0xE000, bytes.len() as u32), bytes].concat();
        let (vr, defined, bytes) = match value {
            Value::Bytes(vr, bytes) => (*vr, true, even(bytes)),
            Value::Words(vr, words) => (*vr, true, self.words(words)),
            Value::Sequence { items, defined } => {
                let items = items.iter().map(|inner| inner.clone().syntax(self.syntax).bare());
                let wrap = |bytes| match defined {
                    true => item(bytes),
                    false => [marker(0xE000, UNDEFINED), bytes, marker(0xE00D, 0)].concat(),
                };
                ("SQ", *defined, items.flat_map(wrap).collect())
            }
            Value::Unknown(inner) => ("UN", false, item(inner.clone().syntax(IMPLICIT).bare())),
            Value::Fragments(parts) => {
                let parts = parts.iter().flat_map(|part| item(even(part)));
                ("OB", false, item(vec![0; 4]).into_iter().chain(parts).collect())
            }
        };
        match defined {
            true => [self.header(tag, vr, bytes.len() as u32), bytes].concat(),
            false => [self.header(tag, vr, UNDEFINED), bytes, marker(0xE0DD, 0)].concat(),
        }
    }

    fn header(&self, tag: Tag, vr: &str, length: u32) -> Vec<u8> {
        let long =
            if self.syntax == BIG_ENDIAN { length.to_be_bytes() } else { length.to_le_bytes() };
        let rest = match vr {
            _ if vr.is_empty() || self.syntax == IMPLICIT => long.to_vec(),
            "OB" | "OW" | "SQ" | "UN" => [vr.as_bytes(), &[0, 0], &long].concat(),
            _ => [vr.as_bytes(), &self.words(&[length as u16])].concat(),
        };
        [self.words(&[tag.0, tag.1]), rest].concat()
    }

    fn words(&self, words: &[u16]) -> Vec<u8> {
        let order = if self.syntax == BIG_ENDIAN { u16::to_be_bytes } else { u16::to_le_bytes };
        words.iter().copied().flat_map(order).collect()
    }
}

fn text(vr: &'static str, value: &str) -> Value {
    let padding = if vr == "UI" { "\0" } else { " " };
    Value::Bytes(vr, (value.to_owned() + &padding.repeat(value.len() % 2)).into())
}

fn even(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0][..bytes.len() % 2]].concat()
}

pub fn deflate(bytes: &[u8], repeats: usize) -> Vec<u8> {
    let syntax = DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN;
    let Codec::Dataset(Some(adapter)) = syntax.codec() else { panic!("no deflate codec") };
    let mut deflated = Vec::new();
    let mut writer = adapter.adapt_writer(Box::new(&mut deflated));
    (0..repeats).for_each(|_| writer.write_all(bytes).unwrap());
    drop(writer);
    deflated
}

pub fn shown(file: &[u8]) -> Vec<u8> {
    let pixels = decode_shown(file).unwrap().pixels;
    pixels.iter().map(|&pixel| (f64::from(pixel) / 257.0).round() as u8).collect()
}

pub fn refusal(file: &[u8]) -> String {
    decode(file).map(|_| ()).unwrap_err().to_string()
}
