//! The commands of C-ECHO, C-STORE, C-FIND, C-GET and C-MOVE (PS3.7 section 9.3).

use std::collections::HashMap;

use anyhow::{Context, Result};
use dicom_core::Tag;
use dicom_dictionary_std::tags;
use dicom_encoding::decode::Decode;
use dicom_encoding::decode::implicit_le::StandardImplicitVRLittleEndianDecoder;

use super::dataset::{Dataset, Encoding};

pub const STORE: u16 = 0x0001;
pub const GET: u16 = 0x0010;
pub const FIND: u16 = 0x0020;
pub const MOVE: u16 = 0x0021;
pub const ECHO: u16 = 0x0030;
const RESPONSE: u16 = 0x8000;
const NO_DATA_SET: u16 = 0x0101;
const MAX_UID_BYTES: usize = 64;
const MAX_COMMENT_BYTES: usize = 64;

pub struct Command(HashMap<Tag, Vec<u8>>);

impl Command {
    pub fn parse(mut bytes: &[u8]) -> Result<Self> {
        let mut elements = HashMap::new();
        while !bytes.is_empty() {
            let header =
                StandardImplicitVRLittleEndianDecoder::new().decode_header(&mut bytes).ok();
            let element = header.and_then(|(header, _)| {
                Some((header.tag, bytes.split_off(..header.len.0 as usize)?))
            });
            let (tag, value) = element.context("a command is cut short")?;
            elements.insert(tag, value.to_vec());
        }
        Ok(Self(elements))
    }

    pub fn number(&self, tag: Tag) -> Result<u16> {
        let bytes = self.0.get(&tag).and_then(|bytes| bytes.first_chunk());
        Ok(u16::from_le_bytes(*bytes.with_context(|| format!("a command lacks {tag}"))?))
    }

    pub fn uid(&self, tag: Tag) -> &[u8] {
        self.0.get(&tag).map_or(&[], |bytes| &bytes[..bytes.len().min(MAX_UID_BYTES)])
    }

    pub fn has_data_set(&self) -> Result<bool> {
        Ok(self.number(tags::COMMAND_DATA_SET_TYPE)? != NO_DATA_SET)
    }

    pub fn response(&self, status: u16, comment: Option<&str>) -> Result<Vec<u8>> {
        let mut response = Dataset::new()
            .with(tags::COMMAND_FIELD, (self.number(tags::COMMAND_FIELD)? | RESPONSE).to_le_bytes())
            .with(tags::MESSAGE_ID_BEING_RESPONDED_TO, self.number(tags::MESSAGE_ID)?.to_le_bytes())
            .with(tags::COMMAND_DATA_SET_TYPE, NO_DATA_SET.to_le_bytes())
            .with(tags::STATUS, status.to_le_bytes());
        let comment = comment
            .map_or(&[][..], |comment| &comment.as_bytes()[..comment.len().min(MAX_COMMENT_BYTES)]);
        let repeated = [tags::AFFECTED_SOP_CLASS_UID, tags::AFFECTED_SOP_INSTANCE_UID]
            .map(|tag| (tag, self.uid(tag)));
        for (tag, value) in repeated.into_iter().chain([(tags::ERROR_COMMENT, comment)]) {
            if !value.is_empty() {
                response = response.with(tag, value);
            }
        }
        Ok(response.encode_group(tags::COMMAND_GROUP_LENGTH, Encoding::Implicit))
    }
}

/// One that a data set follows. `more` has the elements that only its operation takes.
pub fn request(operation: u16, message: u16, sop_class: &str, more: Dataset) -> Vec<u8> {
    let request = more
        .with(tags::AFFECTED_SOP_CLASS_UID, sop_class)
        .with(tags::COMMAND_FIELD, operation.to_le_bytes())
        .with(tags::MESSAGE_ID, message.to_le_bytes())
        .with(tags::PRIORITY, 0_u16.to_le_bytes())
        .with(tags::COMMAND_DATA_SET_TYPE, 0_u16.to_le_bytes());
    request.encode_group(tags::COMMAND_GROUP_LENGTH, Encoding::Implicit)
}
