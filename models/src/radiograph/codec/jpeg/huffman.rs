//! Huffman tables and the differences that they code (T.81 annexes C and F).

use super::bits::Bits;
use super::{BAD_HEADER, Jpeg};
use crate::radiograph::ReadError;

const DEFINE_TABLES: u8 = 0xC4;
/// Added to a table's number to name an AC table.
pub const AC_CLASS: u8 = 0x10;

/// The code length and symbol that each run of 16 bits starts with. Length 0 is no code.
pub struct Huffman(Vec<(u8, u8)>);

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
        let mut table = vec![(0, 0); 1 << 16];
        let mut free = table.as_mut_slice();
        for (length, &symbol) in lengths.zip(symbols) {
            free.split_off_mut(..1usize << (16 - length)).ok_or(BAD_HEADER)?.fill((length, symbol));
        }
        Ok(Self(table))
    }

    #[inline]
    pub fn symbol(&self, bits: &mut Bits) -> Result<u8, ReadError> {
        let (length, symbol) = self.0[(bits.peek() >> 16) as usize];
        if length == 0 {
            return Err(bits.fault());
        }
        bits.skip(length.into());
        Ok(symbol)
    }

    /// A difference from a prediction: its size in bits, then those bits.
    #[inline]
    pub fn difference(&self, bits: &mut Bits) -> Result<i32, ReadError> {
        match self.symbol(bits)? {
            size @ ..16 => Ok(signed(bits, size)),
            16 => Ok(32768),
            _ => Err(bits.fault()),
        }
    }
}

/// A value of `size` bits, of which the lower half stands for the negative ones.
#[inline]
pub fn signed(bits: &mut Bits, size: u8) -> i32 {
    let (value, span) = (bits.take(size.into()) as i32, 1 << size);
    if value < span / 2 { value - span + 1 } else { value }
}
