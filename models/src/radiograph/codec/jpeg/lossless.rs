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
            for (at, table) in (start..start + line).zip(tables.iter().cycle()) {
                let back = |distance: usize| i32::from(strip[at - distance]);
                let prediction = match (start == 0, at - start < channels) {
                    (true, true) => 1 << (jpeg.precision - shift - 1),
                    (true, false) => back(channels),
                    (false, true) => back(line),
                    _ => predict(predictor, back(channels), back(line), back(line + channels)),
                };
                strip[at] = (prediction + table.difference(&mut bits)?) as u16; // modulo 2^16
            }
            bits.check()?;
        }
    }
    samples.iter_mut().for_each(|sample| *sample <<= shift);
    Ok(samples)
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
