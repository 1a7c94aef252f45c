//! Splits a codestream at its markers (T.81 annex B).

use super::{BAD_HEADER, JPEG_LS};
use crate::radiograph::ReadError;
use crate::radiograph::limits::MAX_SEGMENTS;

const START_OF_IMAGE: u8 = 0xD8;
pub const END_OF_IMAGE: u8 = 0xD9;
const START_OF_SCAN: u8 = 0xDA;

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
    /// What follows, up to the next segment: a scan's coded data, with its restart markers.
    pub coded: &'a [u8],
}

impl<'a> Segment<'a> {
    pub fn is_scan(&self) -> bool {
        self.marker == START_OF_SCAN
    }

    pub fn is_frame(&self) -> bool {
        matches!(self.marker, 0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF | JPEG_LS)
    }

    /// Whether this scan brings a component's coefficient to its full precision (B.2.3).
    pub fn completes(&self, component: u8, coefficient: u8) -> bool {
        let [_, ref selectors @ .., first, last, bits] = *self.body else { return false };
        selectors.iter().step_by(2).any(|&own| own == component)
            && (first..=last).contains(&coefficient)
            && bits & 0xF == 0
    }

    /// The coded data between restart markers.
    pub fn intervals(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = Some(self.coded);
        std::iter::from_fn(move || {
            let coded = rest?;
            let end = find_marker(coded, |code| matches!(code, 0xD0..=0xD7));
            rest = end.map(|end| &coded[end + 2..]);
            Some(&coded[..end.unwrap_or(coded.len())])
        })
    }
}

/// Every segment, and whether the end-of-image marker follows them.
pub fn split(bytes: &[u8]) -> Result<(Vec<Segment<'_>>, bool), ReadError> {
    let mut rest = bytes.strip_prefix(&[0xFF, START_OF_IMAGE]).ok_or(BAD_HEADER)?;
    until_marker(&mut rest);
    let mut segments = Vec::new();
    for _ in 0..MAX_SEGMENTS {
        let (marker, length) = match *rest {
            [_, END_OF_IMAGE, ..] => return Ok((segments, true)),
            [] => return Ok((segments, false)),
            [_, marker, high, low, ..] => (marker, usize::from(u16::from_be_bytes([high, low]))),
            _ => return Err(ReadError::Truncated),
        };
        let segment = rest.split_off(..2 + length).ok_or(ReadError::Truncated)?;
        let body = segment.get(4..).ok_or(BAD_HEADER)?;
        segments.push(Segment { marker, body, coded: until_marker(&mut rest) });
    }
    Err(ReadError::TooLarge(format!("a JPEG of over {MAX_SEGMENTS} segments")))
}

/// Takes what precedes the next marker that is not a restart. In coded data, both standards
/// follow 0xFF with a byte below 0x80.
fn until_marker<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let end = find_marker(rest, |code| matches!(code, 0x80..=0xCF | 0xD8..=0xFE));
    rest.split_off(..end.unwrap_or(rest.len())).unwrap_or_default()
}

fn find_marker(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    memchr::memchr_iter(0xFF, bytes)
        .find(|at| bytes.get(at + 1).is_some_and(|&code| is_wanted(code)))
}
