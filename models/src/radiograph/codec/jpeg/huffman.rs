//! Huffman tables and the differences that they code (T.81 annexes C and F).

use std::hint::select_unpredictable;

use super::bits::Bits;
use super::{BAD_HEADER, Jpeg};
use crate::radiograph::ReadError;

const DEFINE_TABLES: u8 = 0xC4;
/// Added to a table's number to name an AC table.
pub const AC_CLASS: u8 = 0x10;

/// Nearly every code that occurs has at most this many bits.
const SHORT: u8 = 10;

/// The code length and symbol that each run of bits starts with. Length 0 is no code.
pub struct Huffman {
    /// By 16 bits.
    all: Vec<(u8, u8)>,
    /// By `SHORT` bits, which unlike the other fits the processor's first cache.
    short: [(u8, u8); 1 << SHORT],
}

impl Huffman {
    /// The last table defined with this class and number.
    pub fn find(jpeg: &Jpeg, name: u8) -> Result<Self, ReadError> {
        let mut found = None;
        for mut body in jpeg.bodies(DEFINE_TABLES) {
            while let Some(&defined) = body.split_off_first() {
                let counts = body.split_off(..16).ok_or(BAD_HEADER)?;
                let total: usize = counts.iter().map(|&count| usize::from(count)).sum();
                let symbols = body.split_off(..total).ok_or(BAD_HEADER)?;
                if defined == name {
                    found = Some((counts, symbols));
                }
            }
        }
        let (counts, symbols) = found.ok_or(BAD_HEADER)?;
        let lengths = (1..=16u8).zip(counts);
        let lengths = lengths.flat_map(|(length, &n)| std::iter::repeat_n(length, n.into()));
        let mut all = vec![(0, 0); 1 << 16];
        let mut free = all.as_mut_slice();
        for (length, &symbol) in lengths.zip(symbols) {
            free.split_off_mut(..1usize << (16 - length)).ok_or(BAD_HEADER)?.fill((length, symbol));
        }
        Ok(Self { short: std::array::from_fn(|start| all[start << (16 - SHORT)]), all })
    }

    /// The next symbol, and the value in as many bits after it as its low half says. The lower half
    /// of those values stands for the negative ones.
    #[inline(always)]
    pub fn symbol(&self, bits: &mut Bits) -> Result<(u8, i32), ReadError> {
        let next = bits.peek();
        let (length, symbol) = match self.short[(next >> (32 - SHORT)) as usize] {
            code @ (1..=SHORT, _) => code,
            _ => match self.all[(next >> 16) as usize] {
                (0, _) => return Err(bits.fault()),
                code => code,
            },
        };
        let size = symbol & 0xF;
        bits.skip((length + size).into());
        let (value, span) = ((u64::from(next << length) >> (32 - size)) as i32, 1 << size);
        Ok((symbol, value - select_unpredictable(value < span / 2, span - 1, 0)))
    }

    /// A difference from a prediction.
    #[inline(always)]
    pub fn difference(&self, bits: &mut Bits) -> Result<i32, ReadError> {
        match self.symbol(bits)? {
            (..16, value) => Ok(value),
            (16, _) => Ok(32768),
            _ => Err(bits.fault()),
        }
    }
}
