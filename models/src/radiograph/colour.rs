//! Grey from samples that are already meant for display, and whether they were clearly coloured.

use super::Image;
use super::raster::{Channels, Raster, display_value, full_scale};

/// Chroma, on a scale where white is 255, that is too strong for a tint.
const STRONG_CHROMA: f32 = 32.0;
const STRONG_SHARE: f32 = 0.25;
/// Chroma that a tint does not explain. Annotations have it too, but on few pixels.
const STRAY_CHROMA: f32 = 10.0;
const STRAY_SHARE: f32 = 0.15;
const PIXELS_EXAMINED: usize = 50_000;
/// Chroma from which a pixel is not grey.
const FAINT_CHROMA: f32 = 2.0;

#[derive(Clone, Copy, Default)]
pub struct Colouring {
    pub colourful: bool,
    pub tinted: bool,
}

/// With the largest value of the raster's precision as white.
pub fn to_grey(raster: Raster) -> (Image, Colouring) {
    let Raster { size, channels, precision, mut samples } = raster;
    let white = full_scale(precision);
    let table: Vec<u16> =
        (0..=white).map(|value| display_value(f64::from(value) / f64::from(white))).collect();
    let shown = |value: u16| table[usize::from(white.min(value))];
    if channels == Channels::Grey {
        samples.iter_mut().for_each(|value| *value = shown(*value));
        return (Image::sized(size, samples), Colouring::default());
    }

    let (pixels, _) = samples.as_chunks::<3>();
    let scale = 255.0 / f32::from(white);
    let luma_chroma = |pixel: &[u16; 3]| {
        let [a, b, c] = pixel.map(|value| f32::from(value) * scale);
        if channels == Channels::YCbCr {
            return [a, b - 128.0, c - 128.0];
        }
        let luma = 0.299 * a + 0.587 * b + 0.114 * c; // ITU-R BT.601, as in JPEG
        [luma, (c - luma) / 1.772, (a - luma) / 1.402]
    };
    // An odd step does not lock on to a few columns of a picture of even width.
    let step = (pixels.len() / PIXELS_EXAMINED) | 1;
    let examined: Vec<_> = pixels.iter().step_by(step).map(luma_chroma).collect();
    // Nearly every radiograph in a colour file is grey, which needs no arithmetic.
    let grey = pixels.iter().map(|pixel @ &[a, b, c]| {
        match channels == Channels::YCbCr || [b, c] == [a; 2] {
            true => shown(a),
            false => display_value(f64::from(luma_chroma(pixel)[0]) / 255.0),
        }
    });
    let coloured = examined.iter().filter(|[_, cb, cr]| cb.hypot(*cr) > FAINT_CHROMA).count();
    let (colourful, tinted) = (is_colourful(&examined), 2 * coloured > examined.len());
    (Image::sized(size, grey.collect()), Colouring { colourful, tinted })
}

/// A tint is weak and follows brightness. A photograph's colours are strong, or vary on their own.
fn is_colourful(pixels: &[[f32; 3]]) -> bool {
    let share = |count: usize| count as f32 / pixels.len() as f32;
    // The tint is fitted without the strong pixels, so that annotations do not pull at it.
    let weak: Vec<_> = pixels.iter().filter(|[_, cb, cr]| cb.hypot(*cr) <= STRONG_CHROMA).collect();
    if share(pixels.len() - weak.len()) > STRONG_SHARE {
        return true;
    }
    let mean = |value: &dyn Fn(&[f32; 3]) -> f32| {
        weak.iter().map(|pixel| value(pixel)).sum::<f32>() / weak.len() as f32
    };
    let centre = [0, 1, 2].map(|channel| mean(&|pixel| pixel[channel]));
    let with_luma = [0, 1, 2]
        .map(|channel| mean(&|pixel| (pixel[0] - centre[0]) * (pixel[channel] - centre[channel])));
    let stray = |pixel: &[f32; 3], channel: usize| {
        let slope = with_luma[channel] / with_luma[0].max(1.0);
        pixel[channel] - centre[channel] - slope * (pixel[0] - centre[0])
    };
    let strays =
        pixels.iter().filter(|pixel| stray(pixel, 1).hypot(stray(pixel, 2)) > STRAY_CHROMA);
    share(strays.count()) > STRAY_SHARE
}
