//! Heat maps drawn over the radiograph.

use image::{Rgb, RgbImage};
use plainfilm_models::graphs::HeatMap;
use plainfilm_models::image::{Image, Region, resample, turned};
use plainfilm_models::reading::ChestView;

const LONGER_SIDE: f32 = 768.0;
const HEAT_COLOUR: [f32; 3] = [255.0, 90.0, 0.0];
const PEAK_OPACITY: f32 = 0.55;

/// The part that the classifier saw, upright and in its true proportions.
pub fn preview(picture: Image, chest: &ChestView) -> Image {
    let (picture, frame) = (&turned(picture, chest.turns), chest.frame);
    let width = picture.width as f32 * (frame.right - frame.left);
    let height = picture.height as f32 * (frame.bottom - frame.top);
    let [width, height] =
        [width, height].map(|side| (side * LONGER_SIDE / width.max(height)).round() as u32);
    Image { width, height, pixels: resample(picture, frame, width as usize, height as usize) }
}

pub fn overlay(preview: &Image, heat: &HeatMap) -> RgbImage {
    let white = f32::from(u16::MAX);
    let peak = heat.shares.iter().copied().fold(0.0, f32::max);
    let cells = heat.shares.iter().map(|share| (share / peak * white) as u16).collect();
    let cells = Image { width: heat.side as u32, height: heat.side as u32, pixels: cells };
    let heat = resample(&cells, Region::WHOLE, preview.width as usize, preview.height as usize);
    RgbImage::from_fn(preview.width, preview.height, |x, y| {
        let index = (y * preview.width + x) as usize;
        let grey = 255.0 * f32::from(preview.pixels[index]) / white;
        let opacity = PEAK_OPACITY * f32::from(heat[index]) / white;
        Rgb(HEAT_COLOUR.map(|colour| (grey + (colour - grey) * opacity) as u8))
    })
}
