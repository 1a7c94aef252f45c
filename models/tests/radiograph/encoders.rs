//! Compressed frames and plain files for the tests to read back.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageFormat, Luma};

/// Smooth, with no symmetry, from black to white. Its sides are not multiples of a JPEG block.
pub fn film() -> GrayImage {
    GrayImage::from_fn(44, 30, |x, y| {
        let wave = (x as f32 / 5.0).sin() * (y as f32 / 7.0).cos();
        Luma([(x as f32 * 2.0 + 85.0 + 130.0 * wave) as u8])
    })
}

pub fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

pub fn jpeg(image: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Vec::new();
    image.into().write_with_encoder(JpegEncoder::new_with_quality(&mut file, 95)).unwrap();
    file
}

/// The same coefficients in a 12-bit frame, so every sample is 2048 - 128 higher.
pub fn twelve_bit_jpeg(image: GrayImage) -> Vec<u8> {
    let mut file = jpeg(image);
    let frame = find(&file, &[0xFF, 0xC0]);
    (file[frame + 1], file[frame + 4]) = (0xC1, 12);
    file
}

pub fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

pub fn segment(marker: u8, body: &[u8]) -> Vec<u8> {
    [&[0xFF, marker], &(body.len() as u16 + 2).to_be_bytes(), body].concat()
}

fn frame(marker: u8, precision: u8, width: usize, height: usize) -> Vec<u8> {
    let size = [height, width].map(|side| (side as u16).to_be_bytes()).concat();
    [vec![0xFF, 0xD8], segment(marker, &[&[precision], &size[..], &[1, 1, 0x11, 0]].concat())]
        .concat()
}

/// 16-bit lossless JPEG that restarts every `strip` rows and drops the low `shift` bits.
pub fn lossless_jpeg(
    samples: &[u16],
    width: usize,
    predictor: u8,
    strip: usize,
    shift: u8,
) -> Vec<u8> {
    // Each of the 17 sizes has itself as its 5-bit code.
    let counts = (0..=16).map(|length| if length == 5 { 17 } else { 0 });
    let mut file = frame(0xC3, 16, width, samples.len() / width);
    file.extend(segment(0xC4, &counts.chain(0..17).collect::<Vec<u8>>()));
    file.extend(segment(0xDD, &((strip * width) as u16).to_be_bytes()));
    file.extend(segment(0xDA, &[1, 1, 0, predictor, 0, shift]));
    for (index, strip) in samples.chunks(strip * width).enumerate() {
        if index > 0 {
            file.extend([0xFF, 0xD0 + (index as u8 - 1) % 8]);
        }
        let sample = |at: usize| i32::from(strip[at] >> shift);
        let mut bits = Vec::new();
        for at in 0..strip.len() {
            let prediction = match (at / width, at % width) {
                (0, 0) => 1 << (15 - shift),
                (0, _) => sample(at - 1),
                (_, 0) => sample(at - width),
                _ => {
                    let [a, b, c] = [1, width, width + 1].map(|back| sample(at - back));
                    [a, b, c, a + b - c, a + ((b - c) >> 1), b + ((a - c) >> 1), (a + b) / 2]
                        [usize::from(predictor) - 1]
                }
            };
            let difference = i32::from((sample(at) - prediction) as i16);
            let size = 32 - difference.unsigned_abs().leading_zeros();
            let value = (difference - i32::from(difference < 0)) as u32;
            for (value, length) in [(size, 5), (value, size % 16)] {
                bits.extend((0..length).rev().map(|bit| (value >> bit) as u8 & 1));
            }
        }
        bits.resize(bits.len().next_multiple_of(8), 1);
        for byte in bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| 2 * byte + bit)) {
            file.push(byte);
            file.extend((byte == 0xFF).then_some(0));
        }
    }
    [file, vec![0xFF, 0xD9]].concat()
}

pub const JPEG_LS_PIXELS: [u8; 16] =
    [0, 0, 90, 74, 68, 50, 43, 205, 64, 145, 145, 145, 100, 145, 145, 145];

/// A codestream that CharLS decodes to `JPEG_LS_PIXELS`, in four rows.
pub fn jpeg_ls() -> Vec<u8> {
    let coded = [
        0xC0, 0x00, 0x00, 0x6C, 0x80, 0x20, 0x8E, 0x01, 0xC0, 0x00, 0x00, 0x57, 0x40, 0x00, 0x00,
        0x6E, 0xE6, 0x00, 0x00, 0x01, 0xBC, 0x18, 0x00, 0x00, 0x05, 0xD8, 0x00, 0x00, 0x91, 0x60,
    ];
    let scan = segment(0xDA, &[1, 1, 0, 0, 0, 0]);
    [&frame(0xF7, 8, 4, 4)[..], &scan, &coded, &[0xFF, 0xD9]].concat()
}

/// A JPEG 2000 codestream of 12-bit samples that has nothing after its SIZ segment.
pub fn jpeg2000_header(side: u32, tile: u32) -> Vec<u8> {
    let grid = [side, side, 0, 0, tile, tile, 0, 0].map(u32::to_be_bytes).concat();
    let size = segment(0x51, &[&[0, 0], &grid[..], &[0, 1, 11, 1, 1]].concat());
    [&[0xFF, 0x4F], &size[..], &[0xFF, 0xD9]].concat()
}

/// Repeats as replicate runs, and lone bytes as literals after a code that does nothing.
pub fn rle(planes: &[Vec<u8>]) -> Vec<u8> {
    let mut frame = vec![0; 64];
    frame[0] = planes.len() as u8;
    for (index, plane) in planes.iter().enumerate() {
        let offset = (frame.len() as u32).to_le_bytes();
        frame[4 + 4 * index..][..4].copy_from_slice(&offset);
        for run in plane.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(128)) {
            match run.len() {
                1 => frame.extend([128, 0, run[0]]),
                length => frame.extend([(257 - length) as u8, run[0]]),
            }
        }
    }
    frame
}

pub fn largest_difference<T: Copy + Into<i32>>(ours: &[T], theirs: &[T]) -> u32 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(&a, &b)| a.into().abs_diff(b.into())).max().unwrap()
}
