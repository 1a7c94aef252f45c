//! Lossless JPEG (T.81 annex H).
//!
//! jpeg-decoder 0.3 mispredicts after restart markers and under a point transform, and invents
//! the rest of a scan that ends early.

use super::bits::{Bits, Stuffing};
use super::huffman::Huffman;
use super::{BAD_HEADER, Jpeg};
use crate::radiograph::ReadError;

pub fn decode(jpeg: &Jpeg) -> Result<Vec<u16>, ReadError> {
    let [count, ref selectors @ .., predictor, _, shift] = *jpeg.scan.body else {
        return Err(BAD_HEADER);
    };
    let channels = jpeg.components.len();
    let subsampled = channels > 1 && jpeg.components.iter().any(|component| component[1] != 0x11);
    if usize::from(count) != channels || subsampled {
        return Err(ReadError::unsupported("lossless JPEG with separate or subsampled components"));
    }
    let (width, shift) = (jpeg.size.width(), u32::from(shift & 0xF));
    let interval = jpeg.restart_interval().unwrap_or(jpeg.size.pixels()).min(jpeg.size.pixels());
    if selectors.len() != 2 * channels
        || !(1..=7).contains(&predictor)
        || shift >= jpeg.precision
        || !interval.is_multiple_of(width)
    {
        return Err(BAD_HEADER);
    }
    let tables = selectors.chunks(2).map(|selector| Huffman::find(jpeg, selector[1] >> 4));
    let tables = tables.collect::<Result<Vec<_>, _>>()?;

    let line = width * channels;
    let mut samples = vec![0u16; jpeg.size.pixels() * channels];
    let mut coded = jpeg.scan.intervals();
    // Prediction starts afresh after each restart marker.
    for strip in samples.chunks_mut(interval * channels) {
        let mut bits = Bits::new(coded.next().ok_or(ReadError::Truncated)?, Stuffing::ZeroByte);
        for start in (0..strip.len()).step_by(line) {
            let (before, row) = strip[..start + line].split_at_mut(start);
            read_differences(&mut bits, &tables, row)?;
            let above = start.checked_sub(line).map(|from| &before[from..]);
            for channel in 0..channels {
                let first = above.map_or(1 << (jpeg.precision - shift - 1), |it| it[channel]);
                let above = above.filter(|_| predictor > 1).map(|it| &it[channel..]);
                add_predictions(&mut row[channel..], above, channels, first, predictor);
            }
        }
    }
    samples.iter_mut().for_each(|sample| *sample <<= shift);
    Ok(samples)
}

#[inline(never)]
fn read_differences(bits: &mut Bits, tables: &[Huffman], row: &mut [u16]) -> Result<(), ReadError> {
    let mut channel = 0;
    for sample in row {
        *sample = tables[channel].difference(bits)? as u16; // modulo 2^16
        channel = if channel + 1 == tables.len() { 0 } else { channel + 1 };
    }
    bits.check()
}

/// To every `step`th value. Without a row above, each is predicted from the one to its left.
fn add_predictions(row: &mut [u16], above: Option<&[u16]>, step: usize, first: u16, predictor: u8) {
    let (mut left, mut at) = (first, 0);
    while at < row.len() {
        let prediction = match above {
            Some(above) if at > 0 => {
                predict(predictor, left.into(), above[at].into(), above[at - step].into()) as u16
            }
            _ => left,
        };
        left = prediction.wrapping_add(row[at]);
        row[at] = left;
        at += step;
    }
}

/// Table H.1.
fn predict(predictor: u8, left: i32, above: i32, corner: i32) -> i32 {
    match predictor {
        1 => left,
        2 => above,
        3 => corner,
        4 => left + above - corner,
        5 => left + ((above - corner) >> 1),
        6 => above + ((left - corner) >> 1),
        _ => (left + above) >> 1,
    }
}
