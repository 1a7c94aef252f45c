//! Finding the film inside padding and collimation, whatever their shade.

use super::{Image, Region, resample};

/// Nearly flat borders are looked for at this size, so that they depend on neither the file's
/// own size nor its noise.
const SURVEY_SIZE: usize = 256;
/// A line is border when it varies by less than this share of the whole image's variation.
const FLAT_SHARE: f32 = 0.04;
/// Peeling that leaves less than this part of a side found no film, and is dropped.
const MIN_KEPT_DIVISOR: usize = 8;

type Line<'a> = &'a mut dyn ExactSizeIterator<Item = u16>;

/// With the survey, if that shows exactly the film.
pub fn exposed_area(image: &Image) -> (Region, Option<Vec<u16>>) {
    // Padding comes off first and to the pixel, so that adding some changes nothing after it.
    let is_constant = |mut line: Line| {
        let first = line.next();
        Iterator::all(&mut line, |pixel| Some(pixel) == first)
    };
    let unpadded = peel(&image.pixels, image.width as usize, 0, is_constant);

    let survey = resample(image, unpadded, SURVEY_SIZE, SURVEY_SIZE);
    let flat = FLAT_SHARE * variation(&survey);
    // A line's ends may lie in the blurred edge of another border.
    let film = peel(&survey, SURVEY_SIZE, 2, |line| variation(&line.collect::<Vec<_>>()) <= flat);

    let x = |x: f32| unpadded.left + x * (unpadded.right - unpadded.left);
    let y = |y: f32| unpadded.top + y * (unpadded.bottom - unpadded.top);
    let frame = Region {
        left: x(film.left),
        top: y(film.top),
        right: x(film.right),
        bottom: y(film.bottom),
    };
    (frame, Some(survey).filter(|_| film == Region::WHOLE))
}

/// What is left when border lines are taken off all four sides. `ends` pixels at each end of a
/// line are not looked at.
fn peel(pixels: &[u16], width: usize, ends: usize, is_border: impl Fn(Line) -> bool) -> Region {
    let height = pixels.len() / width;
    let [mut left, mut top, mut right, mut bottom] = [0, 0, width, height];
    while right - left > width / MIN_KEPT_DIVISOR + 1
        && bottom - top > height / MIN_KEPT_DIVISOR + 1
    {
        let row =
            |y: usize| is_border(&mut (left + ends..right - ends).map(|x| pixels[y * width + x]));
        let column =
            |x: usize| is_border(&mut (top + ends..bottom - ends).map(|y| pixels[y * width + x]));
        let peeled = [column(left), row(top), column(right - 1), row(bottom - 1)];
        if peeled == [false; 4] {
            let [left, right] = [left, right].map(|edge| edge as f32 / width as f32);
            let [top, bottom] = [top, bottom].map(|edge| edge as f32 / height as f32);
            return Region { left, top, right, bottom };
        }
        left += usize::from(peeled[0]);
        top += usize::from(peeled[1]);
        right -= usize::from(peeled[2]);
        bottom -= usize::from(peeled[3]);
    }
    Region::WHOLE
}

/// Mean absolute deviation, which a few stray pixels hardly move.
fn variation(pixels: &[u16]) -> f32 {
    let (count, values) = (pixels.len() as f64, pixels.iter().copied().map(f64::from));
    let mean = values.clone().sum::<f64>() / count;
    (values.map(|value| (value - mean).abs()).sum::<f64>() / count) as f32
}
