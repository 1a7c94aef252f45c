//! Lossy JPEG of 12 bits and one component (T.81 annex F), which older CR archives hold.

use std::array::from_fn;
use std::f32::consts::{FRAC_1_SQRT_2, PI};

use super::bits::{Bits, Stuffing};
use super::huffman::{AC_CLASS, Huffman};
use super::{BAD_HEADER, Jpeg};
use crate::radiograph::ReadError;

const DEFINE_QUANTISATION: u8 = 0xDB;

type Block = [[f32; 8]; 8];

pub fn decode(jpeg: &Jpeg) -> Result<Vec<u16>, ReadError> {
    let [1, _, tables, _, _, _] = *jpeg.scan.body else { return Err(BAD_HEADER) };
    let dc = Huffman::find(jpeg, tables >> 4)?;
    let ac = Huffman::find(jpeg, AC_CLASS | (tables & 0xF))?;
    let steps = quantisation(jpeg, jpeg.components[0][2])?;
    let order = zigzag();
    let down: Block = from_fn(|position| from_fn(|frequency| cosine(position, frequency)));
    let along: Block = from_fn(|frequency| from_fn(|position| cosine(position, frequency)));

    let (width, height) = (jpeg.size.width(), jpeg.size.height());
    let across = width.div_ceil(8);
    let blocks = across * height.div_ceil(8);
    let interval = jpeg.restart_interval().unwrap_or(blocks);
    let mut samples = vec![0; width * height];
    let mut coded = jpeg.scan.intervals();
    for first in (0..blocks).step_by(interval) {
        let mut bits = Bits::new(coded.next().ok_or(ReadError::Truncated)?, Stuffing::ZeroByte);
        let mut level = 0i32;
        for index in first..blocks.min(first + interval) {
            level = level.wrapping_add(dc.difference(&mut bits)?);
            let mut block = Block::default();
            block[0][0] = level as f32 * steps[0];
            let mut position = 1;
            while position < 64 {
                let (symbol, value) = ac.symbol(&mut bits)?;
                let (zeros, size) = (symbol >> 4, symbol & 0xF);
                if size == 0 && zeros < 15 {
                    break;
                }
                position += usize::from(zeros);
                let &(row, column) = order.get(position).ok_or_else(|| bits.fault())?;
                block[row][column] = value as f32 * steps[position];
                position += 1;
            }
            bits.check()?;

            let block = product(&down, &product(&block, &along));
            let (left, top) = (index % across * 8, index / across * 8);
            for (line, values) in samples[top * width..].chunks_mut(width).zip(block) {
                for (sample, value) in line[left..].iter_mut().zip(values) {
                    *sample = (value + 2048.5).clamp(0.0, 4095.0) as u16;
                }
            }
        }
    }
    Ok(samples)
}

/// The steps of the last table with this number, in zigzag order.
fn quantisation(jpeg: &Jpeg, number: u8) -> Result<[f32; 64], ReadError> {
    let mut found = None;
    for mut body in jpeg.bodies(DEFINE_QUANTISATION) {
        while let Some(&name) = body.split_off_first() {
            let wide = name >> 4 != 0;
            let table = body.split_off(..64usize << u8::from(wide)).ok_or(BAD_HEADER)?;
            if name & 0xF == number {
                found = Some(from_fn(|index| match wide {
                    true => u16::from_be_bytes(table.as_chunks().0[index]).into(),
                    false => table[index].into(),
                }));
            }
        }
    }
    found.ok_or(BAD_HEADER)
}

/// The row and column of each coefficient: diagonal by diagonal, turning at each edge.
fn zigzag() -> [(usize, usize); 64] {
    let mut order = from_fn(|index| (index / 8, index % 8));
    order.sort_by_key(|&(row, column): &(usize, usize)| {
        (row + column, if (row + column) % 2 == 1 { row } else { column })
    });
    order
}

/// The basis of the inverse transform (A.3.3).
fn cosine(position: usize, frequency: usize) -> f32 {
    match frequency {
        0 => 0.5 * FRAC_1_SQRT_2,
        _ => 0.5 * (((2 * position + 1) * frequency) as f32 * PI / 16.0).cos(),
    }
}

/// Of two matrices. Whole rows are summed, which vectorises.
#[inline(never)]
fn product(left: &Block, right: &Block) -> Block {
    let mut product = Block::default();
    for (sums, factors) in product.iter_mut().zip(left) {
        for (factor, row) in factors.iter().zip(right) {
            *sums = from_fn(|column| sums[column] + factor * row[column]);
        }
    }
    product
}
