//! DICOM's run-length encoding (PS3.5 annex G): one PackBits segment for each byte of each sample.

use crate::radiograph::ReadError;

const HEADER_BYTES: usize = 64;

/// Interleaved samples of one or two bytes each.
pub fn decode(
    frame: &[u8],
    pixels: usize,
    channels: usize,
    sample_bytes: usize,
) -> Result<Vec<u16>, ReadError> {
    let header = frame.get(..HEADER_BYTES).ok_or(ReadError::Truncated)?.as_chunks().0;
    let word = |index: usize| u32::from_le_bytes(header[index]) as usize;
    let segments = channels * sample_bytes;
    if word(0) != segments {
        return Err(ReadError::Damaged("the RLE data has the wrong number of segments"));
    }
    let mut samples = vec![0; pixels * channels];
    let mut plane = Vec::with_capacity(pixels + 128);
    for index in 0..segments {
        let end = if index + 1 < segments { word(index + 2) } else { frame.len() };
        let segment = frame.get(word(index + 1)..end).ok_or(ReadError::Truncated)?;
        unpack(segment, pixels, &mut plane).ok_or(ReadError::Truncated)?;
        // The most significant byte's segment comes first.
        let channel = samples[index / sample_bytes..].iter_mut().step_by(channels);
        channel.zip(&plane).for_each(|(sample, &byte)| *sample = (*sample << 8) | u16::from(byte));
    }
    Ok(samples)
}

fn unpack(mut segment: &[u8], length: usize, plane: &mut Vec<u8>) -> Option<()> {
    plane.clear();
    while plane.len() < length {
        match usize::from(*segment.split_off_first()?) {
            128 => {}
            code @ ..128 => plane.extend_from_slice(segment.split_off(..=code)?),
            code => plane.resize(plane.len() + 257 - code, *segment.split_off_first()?),
        }
    }
    Some(())
}
