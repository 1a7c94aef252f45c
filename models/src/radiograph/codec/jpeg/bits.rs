//! Reads a scan's coded data bit by bit, most significant first.

use crate::radiograph::ReadError;

/// What an encoder puts after 0xFF so that data is not taken for a marker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stuffing {
    /// T.81.
    ZeroByte,
    /// T.87.
    ZeroBit,
}

/// Past the end it yields zeros, which keeps checks out of the inner loops: call `check` per row.
pub struct Bits<'a> {
    bytes: std::slice::Iter<'a, u8>,
    stuffing: Stuffing,
    after_ff: bool,
    /// Unread bits, at the top.
    buffer: u64,
    /// How many, and negative once more were taken than there were.
    count: i64,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], stuffing: Stuffing) -> Self {
        Self { bytes: bytes.iter(), stuffing, after_ff: false, buffer: 0, count: 0 }
    }

    /// The next 32 bits.
    #[inline]
    pub fn peek(&mut self) -> u32 {
        if self.count < 32 {
            self.refill();
        }
        (self.buffer >> 32) as u32
    }

    /// Drops up to 32 bits that were peeked at.
    #[inline]
    pub fn skip(&mut self, count: u32) {
        self.buffer <<= count;
        self.count -= i64::from(count);
    }

    /// Takes up to 32 bits.
    #[inline]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = u64::from(self.peek()) >> (32 - count);
        self.skip(count);
        value as u32
    }

    pub fn check(&self) -> Result<(), ReadError> {
        if self.count < 0 { Err(ReadError::Truncated) } else { Ok(()) }
    }

    /// The error for a code that makes no sense, which the zeros past the end also cause.
    pub fn fault(&self) -> ReadError {
        let at_end = self.bytes.len() == 0 && self.count < 32;
        if at_end { ReadError::Truncated } else { super::BAD_DATA }
    }

    #[inline]
    fn refill(&mut self) {
        // Four bytes at once, unless one is 0xFF and so stuffed.
        if let Some((&bytes, rest)) = self.bytes.as_slice().split_first_chunk()
            && let word = u32::from_be_bytes(bytes)
            && (!word).wrapping_sub(0x0101_0101) & word & 0x8080_8080 == 0
            && !self.after_ff
        {
            self.buffer |= u64::from(word) << (32 - self.count);
            (self.count, self.bytes) = (self.count + 32, rest.iter());
        } else {
            self.refill_by_bytes();
        }
    }

    #[cold]
    fn refill_by_bytes(&mut self) {
        while self.count <= 56 {
            let Some(&byte) = self.bytes.next() else { return };
            let stuffed = std::mem::replace(&mut self.after_ff, byte == 0xFF);
            self.count += match (stuffed, self.stuffing) {
                (false, _) => 8,
                (true, Stuffing::ZeroBit) => 7,
                (true, Stuffing::ZeroByte) => continue,
            };
            self.buffer |= u64::from(byte) << (64 - self.count);
        }
    }
}
