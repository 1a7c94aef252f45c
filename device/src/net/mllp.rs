//! MLLP, in which each HL7 message is a block between two marks.

use std::io::{BufRead, ErrorKind, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const START: u8 = 0x0B;
const END: [u8; 2] = [0x1C, b'\r'];

pub fn write_block(stream: &mut impl Write, content: &[u8]) -> Result<()> {
    stream.write_all(&[&[START], content, &END].concat())?;
    Ok(stream.flush()?)
}

/// What has come of a block, and whether its closing mark has. Once begun, it may take `patience`.
pub fn read_block(
    stream: &mut impl BufRead,
    max_bytes: usize,
    patience: Duration,
) -> Result<(Vec<u8>, bool)> {
    let (mut block, mut begun) = (Vec::new(), None);
    let is_whole = loop {
        let bytes = match stream.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            bytes => bytes?,
        };
        let end = bytes.iter().position(|&byte| byte == END[0]);
        let (piece, is_over) = (&bytes[..end.unwrap_or(bytes.len())], bytes.is_empty());
        ensure!(
            block.len() + piece.len() <= max_bytes,
            "a message is over {} MiB",
            max_bytes >> 20
        );
        block.extend(piece);
        let used = piece.len() + usize::from(end.is_some());
        stream.consume(used);
        if is_over || end.is_some() {
            break end.is_some();
        }
        // The last block's carriage return comes before this one begins.
        if block.len() > 1 {
            ensure!(
                begun.get_or_insert_with(Instant::now).elapsed() <= patience,
                "the peer is too slow"
            );
        }
    };
    let start = block.iter().rposition(|&byte| byte == START).map_or(0, |at| at + 1);
    Ok((block.split_off(start), is_whole))
}
