//! JPEG 2000 (ITU-T T.800 and T.814) through OpenJPEG, once we have checked what its header asks for.

use std::borrow::Cow;

use jpeg2k::DecodeParameters;

use crate::radiograph::ReadError;
use crate::radiograph::limits::{MAX_CODE_BLOCKS, MAX_TILES, Size};
use crate::radiograph::raster::{Channels, Raster};

/// The SOC marker and the SIZ marker that must follow it.
const START: [u8; 4] = [0xFF, 0x4F, 0xFF, 0x51];
const END: [u8; 2] = [0xFF, 0xD9];
const COD: u8 = 0x52;
const COC: u8 = 0x53;
const SOT: u8 = 0x90;
const SOD: u8 = 0x93;
/// Where SIZ describes the first component.
const FIRST_DEPTH: usize = 42;
const DAMAGED: ReadError = ReadError::Damaged("the JPEG 2000 data does not decode");

/// When the image may be halved, by leaving its finest resolution levels undecoded.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub min_side: u32,
    /// As the DICOM header has it. Samples that have yet to get their sign cannot be averaged.
    pub signed: bool,
}

/// The samples, and whether the codestream calls them signed. `colour` is what three components
/// mean once the decoder has undone the codestream's own transform.
pub fn decode(
    frame: &[u8],
    stated: Size,
    colour: Channels,
    wanted: Wanted,
) -> Result<(Raster, bool), ReadError> {
    // Some writers wrap the codestream in JP2 boxes, which DICOM forbids and we do not need.
    let start = frame.windows(4).position(|bytes| bytes == START).ok_or(DAMAGED)?;
    let stream = super::without_blank_end(&frame[start..]);
    let (size, tiles) = check_header(stream, stated)?;
    let levels = check_code_blocks(stream, size)?;
    let is_signed = stream[FIRST_DEPTH] >= 0x80;
    let shorter = size.width().min(size.height()) as u32;
    let halvings =
        (shorter / wanted.min_side.max(1)).checked_ilog2().filter(|_| is_signed == wanted.signed);
    let halvings = halvings.unwrap_or(0).min(levels);
    // Unless it is strict, the decoder makes do with a tile that lacks some of its packets.
    let parameters = DecodeParameters::new().strict(true).reduce(halvings);
    let image =
        jpeg2k::Image::from_bytes_with(&ended(stream, tiles)?, parameters).map_err(|_| DAMAGED)?;
    let components = image.components();
    let first = components.first().ok_or(DAMAGED)?;
    let size = Size::new(first.width(), first.height())?;
    let mut samples = vec![0; size.pixels() * components.len()];
    for (index, component) in components.iter().enumerate() {
        if Size::new(component.width(), component.height())? != size {
            return Err(DAMAGED);
        }
        let channel = samples[index..].iter_mut().step_by(components.len());
        let values = centred(component.data(), size, halvings);
        channel.zip(values.iter()).for_each(|(sample, &value)| *sample = value as u16);
    }
    let channels = if components.len() == 1 { Channels::Grey } else { colour };
    let precision = first.precision();
    Ok((Raster { size, channels, precision, samples }, is_signed))
}

/// A halved image has the top left sample of each block of pixels, and not its middle. This moves it
/// there, so that the image lies where the whole one does.
fn centred(values: &[i32], size: Size, halvings: u32) -> Cow<'_, [i32]> {
    if halvings == 0 {
        return values.into();
    }
    let share = 0.5 - 0.5 / 2_f32.powi(halvings as i32);
    let between = |from: f32, to: f32| from + share * (to - from);
    let mut moved = Vec::with_capacity(values.len());
    for (number, row) in values.chunks(size.width()).enumerate() {
        let below = &values[(number + 1).min(size.height() - 1) * size.width()..];
        let lowered = |x: usize| between(row[x] as f32, below[x] as f32);
        let right = |x: usize| (x + 1).min(row.len() - 1);
        moved.extend((0..row.len()).map(|x| between(lowered(x), lowered(right(x))).round() as i32));
    }
    moved.into()
}

/// With its end marker. A codestream that was cut short can still decode, to a blurred picture, so
/// one without the marker has to hold every tile-part that it announces (T.800 A.4.2).
fn ended(stream: &[u8], tiles: u64) -> Result<Cow<'_, [u8]>, ReadError> {
    if stream.windows(2).rev().take(10).any(|bytes| bytes == END) {
        return Ok(stream.into());
    }
    let (mut at, mut whole_tiles) = (2, 0);
    while let Some(&[0xFF, marker, high, low, _, _, a, b, c, d, part, parts]) =
        stream.get(at..).and_then(<[u8]>::first_chunk)
    {
        at += match (marker, u32::from_be_bytes([a, b, c, d])) {
            (SOT, 0) => return Err(ReadError::Truncated),
            (SOT, length) => length as usize,
            _ => 2 + usize::from(u16::from_be_bytes([high, low])),
        };
        whole_tiles += u64::from(marker == SOT && part.checked_add(1) == Some(parts));
    }
    let whole = stream.get(..at).filter(|_| whole_tiles == tiles).ok_or(ReadError::Truncated)?;
    Ok([whole, &END].concat().into())
}

/// Checks the SIZ segment (T.800 A.5.1), and gives the image's size and its number of tiles.
fn check_header(stream: &[u8], stated: Size) -> Result<(Size, u64), ReadError> {
    let header = stream.get(..FIRST_DEPTH).ok_or(ReadError::Truncated)?;
    let words = header[8..40].as_chunks().0;
    let [right, bottom, left, top, tile_width, tile_height, tile_left, tile_top] =
        std::array::from_fn(|index| u32::from_be_bytes(words[index]));
    let size = Size::new(right.saturating_sub(left), bottom.saturating_sub(top))?;
    stated.confirm(size)?;

    let tiles = |end: u32, start: u32, step: u32| {
        u64::from(end.saturating_sub(start).div_ceil(step.max(1)))
    };
    let tiles = tiles(right, tile_left, tile_width) * tiles(bottom, tile_top, tile_height);
    if tiles > MAX_TILES {
        return Err(ReadError::TooLarge(format!("JPEG 2000 with over {MAX_TILES} tiles")));
    }

    let count = usize::from(u16::from_be_bytes([header[40], header[41]]));
    if count != 1 && count != 3 {
        return Err(ReadError::unsupported(format!("JPEG 2000 with {count} components")));
    }
    let components =
        stream.get(FIRST_DEPTH..FIRST_DEPTH + 3 * count).ok_or(ReadError::Truncated)?;
    for &[depth, across, down] in components.as_chunks().0 {
        if depth & 0x7F >= 16 {
            return Err(ReadError::unsupported("JPEG 2000 with more than 16 bits a sample"));
        }
        if (across, down) != (1, 1) {
            return Err(ReadError::unsupported("JPEG 2000 with subsampled components"));
        }
    }
    Ok((size, tiles))
}

/// Checks each coding style in the main and the tile-part headers (T.800 A.4.2, A.6.1, A.6.2).
/// What is malformed is left for the decoder to refuse. Gives the fewest decomposition levels of any.
fn check_code_blocks(stream: &[u8], size: Size) -> Result<u32, ReadError> {
    let mut fewest_levels = u8::MAX;
    let (mut at, mut tile_part_end) = (2, 0);
    while let Some(&[0xFF, marker, high, low]) = stream.get(at..).and_then(<[u8]>::first_chunk) {
        if marker == SOD {
            // The last tile-part may give its length as 0.
            at = if tile_part_end > at { tile_part_end } else { stream.len() };
            continue;
        }
        let end = at + 2 + usize::from(u16::from_be_bytes([high, low]));
        match (marker, stream.get(at + 4..end).unwrap_or_default()) {
            (SOT, &[_, _, a, b, c, d, ..]) => {
                tile_part_end = at + u32::from_be_bytes([a, b, c, d]) as usize
            }
            (COD, [_, _, _, _, _, style @ ..]) | (COC, [_, _, style @ ..])
                if code_blocks(style, size) > MAX_CODE_BLOCKS =>
            {
                return Err(ReadError::TooLarge(format!(
                    "JPEG 2000 with over {MAX_CODE_BLOCKS} code blocks"
                )));
            }
            (COD, [_, _, _, _, _, levels, ..]) | (COC, [_, _, levels, ..]) => {
                fewest_levels = fewest_levels.min(*levels)
            }
            _ => {}
        }
        at = end;
    }
    Ok(fewest_levels.into())
}

/// Roughly, for one component. A small precinct cuts its code blocks down to its own size.
fn code_blocks(style: &[u8], size: Size) -> u64 {
    let [levels, width, height, _, _, precincts @ ..] = style else { return 0 };
    let at_resolution = |resolution: u8| {
        let precinct = precincts.get(usize::from(resolution)).copied().unwrap_or(0xFF);
        let exponent = |block: u8, precinct: u8| u32::from(((block & 0x0F) + 2).min(precinct));
        let area = exponent(*width, precinct & 0x0F) + exponent(*height, precinct >> 4);
        (size.pixels() as u64).unbounded_shr(area + 2 * u32::from(levels - resolution))
    };
    (0..=*levels).map(at_resolution).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With 64 x 64 code blocks and one resolution, whose precincts have these exponents.
    fn coding_style(precinct: u8) -> [u8; 15] {
        [0xFF, COD, 0, 13, 1, 0, 0, 1, 0, 0, 4, 4, 0, 1, precinct]
    }

    fn tile_part(header: &[u8]) -> Vec<u8> {
        let length = 17 + header.len() as u8;
        [&[0xFF, SOT, 0, 10, 0, 0, 0, 0, 0, length, 0, 1], header, &[0xFF, SOD, 0xFF, COD, 7]]
            .concat()
    }

    #[test]
    fn a_halved_image_is_sampled_in_the_middle_of_each_block() {
        // Every fourth pixel of a slope that rises by 2 across and by 200 down.
        let corners = [0, 8, 800, 808];
        assert_eq!(centred(&corners, Size::new(2, 2).unwrap(), 2)[..], [303, 308, 803, 808]);
    }

    #[test]
    fn tiny_precincts_are_refused_in_any_header() {
        let check = |main: u8, second_tile: u8| {
            let parts = [
                &START[..2],
                &coding_style(main),
                &tile_part(&[]),
                &tile_part(&coding_style(second_tile)),
            ];
            check_code_blocks(&parts.concat(), Size::new(4000, 4000).unwrap())
        };
        check(0x55, 0xFF).unwrap();
        assert!(matches!(check(0x11, 0xFF), Err(ReadError::TooLarge(_))));
        assert!(matches!(check(0xFF, 0x11), Err(ReadError::TooLarge(_))));
    }
}
