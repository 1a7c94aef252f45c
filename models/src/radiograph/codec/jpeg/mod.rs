//! The JPEG family (ITU-T T.81 and T.87), which shares one syntax of marker segments.

mod bits;
mod extended;
mod huffman;
mod lossless;
mod ls;
mod ls_model;
mod segments;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::radiograph::ReadError;
use crate::radiograph::limits::Size;
use crate::radiograph::memory;
use crate::radiograph::raster::{Channels, Raster};
use segments::{END_OF_IMAGE, Segment};

const BASELINE: u8 = 0xC0;
const EXTENDED: u8 = 0xC1;
const PROGRESSIVE: u8 = 0xC2;
const LOSSLESS: u8 = 0xC3;
const JPEG_LS: u8 = 0xF7;
const RESTART_INTERVAL: u8 = 0xDD;
const APP0: u8 = 0xE0;
const APP1: u8 = 0xE1;

const BAD_HEADER: ReadError = ReadError::Damaged("the JPEG header is malformed");
const BAD_DATA: ReadError = ReadError::Damaged("the JPEG data does not decode");

/// A codestream whose frame is within the limits.
pub struct Jpeg<'a> {
    bytes: &'a [u8],
    has_end_marker: bool,
    /// The segments before the first scan.
    headers: Vec<Segment<'a>>,
    scan: Segment<'a>,
    /// The frame's marker, which names the coding process.
    process: u8,
    precision: u32,
    /// Identifier, sampling factors and quantisation table of each.
    components: &'a [[u8; 3]],
    pub size: Size,
}

impl<'a> Jpeg<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        let bytes = super::without_blank_end(bytes);
        let (mut headers, has_end_marker) = segments::split(bytes)?;
        let first = headers.iter().position(Segment::is_scan).ok_or(ReadError::Truncated)?;
        let scan = headers[first];
        let scans = headers.split_off(first);
        let mut frames = headers.iter().filter(|segment| segment.is_frame());
        let (Some(&frame), None) = (frames.next(), frames.next()) else { return Err(BAD_HEADER) };
        let (&[precision, y0, y1, x0, x1, count], rest) =
            frame.body.split_first_chunk().ok_or(BAD_HEADER)?;
        let components = rest.as_chunks().0;
        if components.len() != usize::from(count) || count == 0 || !(2..=16).contains(&precision) {
            return Err(BAD_HEADER);
        }
        let size =
            Size::new(u16::from_be_bytes([x0, x1]).into(), u16::from_be_bytes([y0, y1]).into())?;
        let (process, precision) = (frame.marker, precision.into());
        // Without the marker, a codestream that was cut between two scans would pass for whole.
        let is_coded = |&[id, ..]: &[u8; 3]| {
            (0..64).all(|at| scans.iter().any(|scan| scan.is_scan() && scan.completes(id, at)))
        };
        if !has_end_marker && process <= PROGRESSIVE && !components.iter().all(is_coded) {
            return Err(ReadError::Truncated);
        }
        Ok(Self { bytes, has_end_marker, headers, scan, process, precision, components, size })
    }

    pub fn exif(&self) -> Option<&'a [u8]> {
        self.bodies(APP1).find_map(|body| body.strip_prefix(b"Exif\0\0"))
    }

    pub fn is_jpeg_ls(&self) -> bool {
        self.process == JPEG_LS
    }

    /// `stated` is what a DICOM header says of three components, for codestreams that do not say.
    pub fn decode(&self, stated: Option<Channels>) -> Result<Raster, ReadError> {
        memory::make_room(self.size, self.components.len())?;
        let (channels, samples) = match (self.process, self.precision, self.components.len()) {
            (BASELINE | EXTENDED | PROGRESSIVE, 8, _) => self.decode_eight_bits(stated)?,
            (BASELINE | EXTENDED, 12, 1) => (Channels::Grey, extended::decode(self)?),
            (LOSSLESS, _, 1) => (Channels::Grey, lossless::decode(self)?),
            (LOSSLESS, _, 3) => (stated.unwrap_or(Channels::Rgb), lossless::decode(self)?),
            (JPEG_LS, _, 1) => (Channels::Grey, ls::decode(self)?),
            (process, bits, count) => {
                let name = match process {
                    BASELINE | EXTENDED => "lossy JPEG",
                    PROGRESSIVE => "progressive JPEG",
                    LOSSLESS => "lossless JPEG",
                    JPEG_LS => "JPEG-LS",
                    _ => return Err(ReadError::unsupported("arithmetic or hierarchical JPEG")),
                };
                let kind = if count == 1 { "grey" } else { "colour" };
                return Err(ReadError::unsupported(format!("{bits}-bit {kind} {name}")));
            }
        };
        Ok(Raster { size: self.size, channels, precision: self.precision, samples })
    }

    /// The decoder makes up the last few blocks if their data is missing. So without an end marker
    /// the image is whole only if it does not depend on what might have followed.
    fn decode_eight_bits(
        &self,
        stated: Option<Channels>,
    ) -> Result<(Channels, Vec<u16>), ReadError> {
        if self.has_end_marker {
            return self.decode_ended(self.bytes, stated);
        }
        let followed_by = |filler: &[u8]| {
            let bytes = self.bytes.strip_suffix(&[0xFF]).unwrap_or(self.bytes);
            self.decode_ended(&[bytes, filler, &[0xFF, END_OF_IMAGE]].concat(), stated).ok()
        };
        let decoded = followed_by(&[]).filter(|one| followed_by(&[0xB5; 4]).as_ref() == Some(one));
        decoded.ok_or(ReadError::Truncated)
    }

    fn decode_ended(
        &self,
        bytes: &[u8],
        stated: Option<Channels>,
    ) -> Result<(Channels, Vec<u16>), ReadError> {
        // Unless it is strict, the decoder paints grey whatever it cannot decode.
        let options = DecoderOptions::default()
            .set_strict_mode(true)
            .set_max_width(self.size.width())
            .set_max_height(self.size.height());
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers().map_err(|_| BAD_HEADER)?;
        let jfif = self.bodies(APP0).any(|body| body.starts_with(b"JFIF"));
        let (output, channels) = match decoder.input_colorspace() {
            Some(ColorSpace::Luma) => (ColorSpace::Luma, Channels::Grey),
            // Without JFIF, YCbCr is only the decoder's guess.
            Some(ColorSpace::YCbCr) => {
                (ColorSpace::YCbCr, stated.filter(|_| !jfif).unwrap_or(Channels::YCbCr))
            }
            _ => (ColorSpace::RGB, Channels::Rgb),
        };
        decoder.set_options(options.jpeg_set_out_colorspace(output));
        let bytes = decoder.decode().map_err(|_| BAD_DATA)?;
        if bytes.len() != self.size.pixels() * channels.count() {
            return Err(BAD_DATA);
        }
        Ok((channels, bytes.into_iter().map(u16::from).collect()))
    }

    fn bodies(&self, marker: u8) -> impl Iterator<Item = &'a [u8]> {
        self.headers.iter().filter(move |segment| segment.marker == marker).map(|found| found.body)
    }

    /// How many blocks or pixels lie between restart markers, if there are any.
    fn restart_interval(&self) -> Option<usize> {
        let body = self.bodies(RESTART_INTERVAL).last()?;
        let interval = body.iter().take(4).fold(0, |sum, &byte| (sum << 8) | usize::from(byte));
        (interval > 0).then_some(interval)
    }
}
