//! Reads a scan's coded data bit by bit, most significant first.

use crate::radiograph::ReadError;

/// What an encoder puts after 0xFF so that data is not taken for a marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuffing {
    /// T.81.
    ZeroByte,
    /// T.87.
    ZeroBit,
}

/// Past the end it yields zeros, which keeps checks out of the inner loops: call `check` per row.
pub struct Bits {
    /// Without the stuffing, and with a word of zeros after the data.
    bytes: Vec<u8>,
    /// Of the data, in bits.
    length: usize,
    /// How many bytes have gone into the buffer.
    loaded: usize,
    /// Unread bits, at the top.
    buffer: u64,
    /// How many. Those below them are either right or zero.
    count: u32,
}

impl Bits {
    /// The stuffing is taken out at once. Reading then has no branch that depends on the data.
    pub fn new(mut coded: &[u8], stuffing: Stuffing) -> Self {
        let mut bytes = Vec::with_capacity(coded.len() + size_of::<u64>());
        // The low bits of the last byte that are still empty.
        let mut free = 0;
        while !coded.is_empty() {
            let end = memchr::memchr(0xFF, coded).map_or(coded.len(), |at| at + 1);
            let mut stretch = coded.split_off(..end).expect("it lies within");
            match (bytes.last_mut(), stuffing) {
                (None, _) => {}
                (Some(_), Stuffing::ZeroByte) => stretch = &stretch[1..],
                // The stuffed zero is laid over the bit before it.
                (Some(last), Stuffing::ZeroBit) => {
                    free += 1;
                    *last |= shifted(0, stretch[0], free);
                }
            }
            let Some((&last, others)) = stretch.split_last() else { continue };
            bytes.extend(others.iter().zip(&stretch[1..]).map(|(&a, &b)| shifted(a, b, free)));
            match free {
                u8::BITS => free = 0,
                _ => bytes.push(shifted(last, 0, free)),
            }
        }
        let length = 8 * bytes.len() - free as usize;
        bytes.extend([0; size_of::<u64>()]);
        let mut bits = Self { bytes, length, loaded: 0, buffer: 0, count: 0 };
        bits.skip(0);
        bits
    }

    /// The next 32 bits.
    #[inline]
    pub fn peek(&self) -> u32 {
        (self.buffer >> 32) as u32
    }

    /// Drops up to 32 bits, and fills the buffer with as many whole bytes as fit.
    #[inline]
    pub fn skip(&mut self, count: u32) {
        let next = self.bytes.get(self.loaded..).and_then(<[u8]>::first_chunk);
        let left = self.count - count;
        self.buffer = self.buffer << count | next.map_or(0, |&it| u64::from_be_bytes(it)) >> left;
        self.count = left | 56;
        self.loaded += (self.count - left) as usize / 8;
    }

    /// Takes up to 32 bits.
    #[inline]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = u64::from(self.peek()) >> (32 - count);
        self.skip(count);
        value as u32
    }

    #[inline]
    pub fn check(&self) -> Result<(), ReadError> {
        if self.position() > self.length { Err(ReadError::Truncated) } else { Ok(()) }
    }

    /// The error for a code that makes no sense, which the zeros past the end also cause.
    #[inline]
    pub fn fault(&self) -> ReadError {
        if self.position() + 32 > self.length { ReadError::Truncated } else { super::BAD_DATA }
    }

    #[inline]
    fn position(&self) -> usize {
        8 * self.loaded - self.count as usize
    }
}

/// The eight bits that start `by` bits into two bytes.
fn shifted(first: u8, second: u8, by: u32) -> u8 {
    (u16::from_be_bytes([first, second]) << by >> 8) as u8
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{
        Just, ProptestConfig, any, prop_assert, prop_assert_eq, prop_oneof, proptest,
    };
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_bit_is_read_but_the_stuffed_ones(
            data in proptest::collection::vec(prop_oneof![Just(0xFF), any::<u8>()], 0..60),
            stuffing in prop_oneof![Just(Stuffing::ZeroByte), Just(Stuffing::ZeroBit)],
        ) {
            let (mut coded, mut codes) = (Vec::new(), Vec::new());
            for byte in data {
                let width = if coded.last() == Some(&0xFF) { 7 } else { 8 };
                coded.push(byte >> (8 - width));
                codes.push((width, byte >> (8 - width)));
                if byte == 0xFF && stuffing == Stuffing::ZeroByte {
                    coded.push(0);
                }
            }
            let mut bits = Bits::new(&coded, stuffing);
            for (width, code) in codes {
                prop_assert_eq!(bits.take(width), u32::from(code));
            }
            prop_assert!(bits.check().is_ok() && bits.take(1) == 0 && bits.check().is_err());
        }
    }
}
