//! JPEG 2000 (ITU-T T.800) through OpenJPEG, once we have checked what its header asks for.

use crate::radiograph::ReadError;
use crate::radiograph::limits::{MAX_TILES, Size};
use crate::radiograph::raster::{Channels, Raster};

/// The SOC marker and the SIZ marker that must follow it.
const START: [u8; 4] = [0xFF, 0x4F, 0xFF, 0x51];
const END: [u8; 2] = [0xFF, 0xD9];
const DAMAGED: ReadError = ReadError::Damaged("the JPEG 2000 data does not decode");

/// The samples, and whether the codestream calls them signed. `colour` is what three components
/// mean once the decoder has undone the codestream's own transform.
pub fn decode(frame: &[u8], size: Size, colour: Channels) -> Result<(Raster, bool), ReadError> {
    // Some writers wrap the codestream in JP2 boxes, which DICOM forbids and we do not need.
    let start = frame.windows(4).position(|bytes| bytes == START).ok_or(DAMAGED)?;
    let stream = &frame[start..];
    check_header(stream, size)?;
    // A codestream cut short can still decode, to a blurred picture.
    let padding = stream.iter().rev().take_while(|&&byte| byte == 0).count();
    if !stream[..stream.len() - padding].windows(2).rev().take(8).any(|bytes| bytes == END) {
        return Err(ReadError::Truncated);
    }

    let image = jpeg2k::Image::from_bytes(stream).map_err(|_| DAMAGED)?;
    let components = image.components();
    let mut samples = vec![0; size.pixels() * components.len()];
    for (index, component) in components.iter().enumerate() {
        size.confirm(Size::new(component.width(), component.height())?)?;
        let channel = samples[index..].iter_mut().step_by(components.len());
        channel.zip(component.data()).for_each(|(sample, &value)| *sample = value as u16);
    }
    let channels = if components.len() == 1 { Channels::Grey } else { colour };
    let precision = components[0].precision();
    Ok((Raster { size, channels, precision, samples }, components[0].is_signed()))
}

/// Checks the SIZ segment (T.800 A.5.1).
fn check_header(stream: &[u8], size: Size) -> Result<(), ReadError> {
    let header = stream.get(..42).ok_or(ReadError::Truncated)?;
    let words = header[8..40].as_chunks().0;
    let [right, bottom, left, top, tile_width, tile_height, tile_left, tile_top] =
        std::array::from_fn(|index| u32::from_be_bytes(words[index]));
    size.confirm(Size::new(right.saturating_sub(left), bottom.saturating_sub(top))?)?;

    let tiles = |end: u32, start: u32, step: u32| {
        u64::from(end.saturating_sub(start).div_ceil(step.max(1)))
    };
    if tiles(right, tile_left, tile_width) * tiles(bottom, tile_top, tile_height) > MAX_TILES {
        return Err(ReadError::TooLarge(format!("JPEG 2000 with over {MAX_TILES} tiles")));
    }

    let count = usize::from(u16::from_be_bytes([header[40], header[41]]));
    if count != 1 && count != 3 {
        return Err(ReadError::unsupported(format!("JPEG 2000 with {count} components")));
    }
    let components = stream.get(42..42 + 3 * count).ok_or(ReadError::Truncated)?;
    for &[depth, across, down] in components.as_chunks().0 {
        if depth & 0x7F >= 16 {
            return Err(ReadError::unsupported("JPEG 2000 with more than 16 bits a sample"));
        }
        if (across, down) != (1, 1) {
            return Err(ReadError::unsupported("JPEG 2000 with subsampled components"));
        }
    }
    Ok(())
}
