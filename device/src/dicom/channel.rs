//! One association's traffic (PS3.8). No error quotes it, since that could be a patient's data.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use dicom_ul::pdu::{
    AbortRQSource, PDataValue, PDataValueType, Pdu, UserVariableItem, read_pdu, write_pdu,
};

use super::command::Command;
use super::{IMPLEMENTATION_NAME, IMPLEMENTATION_UID};
use crate::net::Stream;

const MAX_PDU_BYTES: u32 = 128 << 10;
/// Some senders go past the length that was agreed.
const TOLERATED_PDU_BYTES: u32 = 1 << 20;
const PDU_HEADER_BYTES: usize = 6;
const PDV_HEADER_BYTES: usize = 6;
const ASSOCIATE_AC: u8 = 2;
/// What an A-ASSOCIATE-AC has before its items.
const ASSOCIATE_FIXED_BYTES: usize = PDU_HEADER_BYTES + 68;
const CONTEXT_RESULT_ITEM: u8 = 0x21;
const MAX_COMMAND_BYTES: usize = 64 << 10;

pub struct Channel {
    stream: Box<dyn Stream>,
    /// How long one PDU may take, from waiting for it to its last byte.
    patience: Duration,
    fragment_bytes: usize,
    unread: VecDeque<PDataValue>,
}

pub fn own_variables() -> Vec<UserVariableItem> {
    vec![
        UserVariableItem::MaxLength(MAX_PDU_BYTES),
        UserVariableItem::ImplementationClassUID(IMPLEMENTATION_UID.to_owned()),
        UserVariableItem::ImplementationVersionName(IMPLEMENTATION_NAME.to_owned()),
    ]
}

pub fn unpadded(text: &str) -> &str {
    text.trim_matches(['\0', ' '])
}

/// A rejected context may lack its transfer syntax (PS3.8 9.3.3.2), which dicom-ul takes for a fault.
fn drop_rejected_contexts(pdu: &mut Vec<u8>) {
    let mut at = ASSOCIATE_FIXED_BYTES;
    while let Some(&[kind, _, high, low, _, _, result]) =
        pdu.get(at..).and_then(<[u8]>::first_chunk)
    {
        let end = pdu.len().min(at + 4 + usize::from(u16::from_be_bytes([high, low])));
        if kind == CONTEXT_RESULT_ITEM && result != 0 {
            pdu.drain(at..end);
        } else {
            at = end;
        }
    }
    let length = (pdu.len() - PDU_HEADER_BYTES) as u32;
    pdu[2..PDU_HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
}

impl Channel {
    pub fn new(stream: Box<dyn Stream>, patience: Duration) -> Self {
        Self {
            stream,
            patience,
            fragment_bytes: MAX_PDU_BYTES as usize - PDV_HEADER_BYTES,
            unread: VecDeque::new(),
        }
    }

    pub fn heed(&mut self, peer: &[UserVariableItem]) {
        for variable in peer {
            if let UserVariableItem::MaxLength(length @ 1..) = *variable {
                let room = (length as usize).saturating_sub(PDV_HEADER_BYTES).max(2) & !1;
                self.fragment_bytes = self.fragment_bytes.min(room);
            }
        }
    }

    pub fn read(&mut self) -> Result<Pdu> {
        let start = Instant::now();
        let mut fill = |mut rest: &mut [u8]| {
            while !rest.is_empty() {
                ensure!(start.elapsed() <= self.patience, "the peer is too slow");
                match self.stream.read(rest) {
                    Ok(0) => bail!("the peer closed the connection"),
                    Ok(count) => rest = &mut rest[count..],
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        bail!("the peer was silent for {} s", self.patience.as_secs_f32())
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(())
        };
        let mut header = [0; PDU_HEADER_BYTES];
        fill(&mut header)?;
        let [kind, _, length @ ..] = header;
        ensure!(
            (1..=7).contains(&kind),
            "the peer does not speak DICOM, or only one side uses TLS"
        );
        let length = u32::from_be_bytes(length);
        ensure!(length <= TOLERATED_PDU_BYTES, "a PDU is over {TOLERATED_PDU_BYTES} bytes");
        let mut bytes = vec![0; PDU_HEADER_BYTES + length as usize];
        bytes[..PDU_HEADER_BYTES].copy_from_slice(&header);
        fill(&mut bytes[PDU_HEADER_BYTES..])?;
        if kind == ASSOCIATE_AC {
            drop_rejected_contexts(&mut bytes);
        }
        read_pdu(&bytes[..], TOLERATED_PDU_BYTES, true)
            .ok()
            .flatten()
            .ok_or_else(|| anyhow!("a PDU is malformed"))
    }

    pub fn write(&mut self, pdu: &Pdu) -> Result<()> {
        let mut bytes = Vec::new();
        write_pdu(&mut bytes, pdu)?;
        self.stream.write_all(&bytes)?;
        Ok(self.stream.flush()?)
    }

    pub fn abort(&mut self) {
        // The connection may be gone already.
        let _ = self.write(&Pdu::AbortRQ { source: AbortRQSource::ServiceUser });
    }

    /// `None` once the peer has released the association.
    fn fragment(&mut self, expected: &PDataValueType) -> Result<Option<PDataValue>> {
        loop {
            if let Some(fragment) = self.unread.pop_front() {
                ensure!(
                    fragment.value_type == *expected,
                    "a command and a data set are out of order"
                );
                return Ok(Some(fragment));
            }
            match self.read()? {
                Pdu::PData { data } => self.unread = data.into(),
                Pdu::ReleaseRQ => return self.write(&Pdu::ReleaseRP).map(|()| None),
                Pdu::AbortRQ { .. } => bail!("the peer aborted the association"),
                _ => bail!("a PDU is out of order"),
            }
        }
    }

    /// With its presentation context, or `None` once the peer has released the association.
    pub fn command(&mut self) -> Result<Option<(u8, Command)>> {
        let mut bytes = Vec::new();
        while let Some(fragment) = self.fragment(&PDataValueType::Command)? {
            bytes.extend(fragment.data);
            ensure!(
                bytes.len() <= MAX_COMMAND_BYTES,
                "a command is over {MAX_COMMAND_BYTES} bytes"
            );
            if fragment.is_last {
                return Ok(Some((fragment.presentation_context_id, Command::parse(&bytes)?)));
            }
        }
        Ok(None)
    }

    /// Hands on each piece of a data set as it comes.
    pub fn data_set(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while let Some(fragment) = self.fragment(&PDataValueType::Data)? {
            take(&fragment.data)?;
            if fragment.is_last {
                return Ok(());
            }
        }
        bail!("the peer left in the middle of a data set")
    }

    pub fn send(&mut self, context: u8, value_type: PDataValueType, bytes: &[u8]) -> Result<()> {
        let count = bytes.len().div_ceil(self.fragment_bytes);
        for (number, data) in (1..).zip(bytes.chunks(self.fragment_bytes)) {
            let (value_type, is_last, data) = (value_type.clone(), number == count, data.to_vec());
            let fragment =
                PDataValue { presentation_context_id: context, value_type, is_last, data };
            self.write(&Pdu::PData { data: vec![fragment] })?;
        }
        Ok(())
    }
}
