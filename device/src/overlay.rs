//! The reduced picture of a radiograph, and heat maps to draw over it.

use std::path::Path;

use anyhow::Result;
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, Rgb, RgbImage, Rgba, RgbaImage, imageops};
use plainfilm_models::graphs::HeatMap;
use plainfilm_models::image::{Image, Region, resample, turned};
use plainfilm_models::radiograph;
use plainfilm_models::reading::ChestView;

const LONGER_SIDE: f32 = 768.0;
/// It was compressed once before.
const SECOND_QUALITY: u8 = 92;
const HEAT_COLOUR: [u8; 3] = [255, 90, 0];
const PEAK_OPACITY: f32 = 0.55;

/// The part of the upright image that its preview shows.
pub fn pictured(chest: &ChestView) -> Region {
    chest.exposed.unwrap_or(chest.frame)
}

/// Upright and in its true proportions. It is never enlarged.
pub fn preview(picture: Image, chest: &ChestView) -> Image {
    fitted(&turned(picture, chest.turns), pictured(chest), 1.0)
}

/// A pixel's height over its width in the upright image.
pub fn aspect(file: &Path, turns: usize) -> Result<f32> {
    let own = radiograph::read_tags(file)?.and_then(|tags| tags.pixel_aspect).unwrap_or(1.0);
    Ok(if turns.is_multiple_of(2) { own } else { own.recip() })
}

/// A JPEG as the page showed it: flipped or not, and with square pixels. `aspect` is a pixel's height
/// over its width.
pub fn set_right(jpeg: Vec<u8>, is_flipped: bool, aspect: f32) -> Result<Vec<u8>> {
    if jpeg.is_empty() || !is_flipped && (aspect - 1.0).abs() < 0.005 {
        return Ok(jpeg);
    }
    let picture = image::load_from_memory_with_format(&jpeg, ImageFormat::Jpeg)?;
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let [width, height] =
        [width / aspect.max(1.0), height * aspect.min(1.0)].map(|it| it.ceil() as u32);
    let picture = picture.resize_exact(width, height, imageops::FilterType::Triangle);
    let (picture, mut bytes) = (if is_flipped { picture.fliph() } else { picture }, Vec::new());
    picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, SECOND_QUALITY))?;
    Ok(bytes)
}

/// At the size that there is room to draw on.
pub fn enlarged(preview: &Image) -> Image {
    fitted(preview, Region::WHOLE, f32::INFINITY)
}

fn fitted(picture: &Image, part: Region, max_scale: f32) -> Image {
    let (width, height) =
        (picture.width as f32 * part.width(), picture.height as f32 * part.height());
    let scale = max_scale.min(LONGER_SIDE / width.max(height));
    let [width, height] = [width, height].map(|side| (side * scale).round() as u32);
    Image { width, height, pixels: resample(picture, part, width as usize, height as usize) }
}

/// A heat map at another size, row by row, with its peak at full scale.
pub fn strengths(heat: &HeatMap, [width, height]: [u32; 2]) -> Vec<u16> {
    let peak = heat.shares.iter().copied().fold(0.0, f32::max);
    let cells =
        heat.shares.iter().map(|share| (share / peak * f32::from(u16::MAX)) as u16).collect();
    let cells = Image { width: heat.side as u32, height: heat.side as u32, pixels: cells };
    resample(&cells, Region::WHOLE, width as usize, height as usize)
}

/// To lay over the whole preview: one colour, as opaque as the evidence is strong.
pub fn heat_layer(chest: &ChestView, heat: &HeatMap, [width, height]: [u32; 2]) -> RgbaImage {
    let part = chest.frame.within(pictured(chest));
    let pixels = |share: f32, side: u32| (share * side as f32).round();
    let (across, down) = (pixels(part.width(), width) as u32, pixels(part.height(), height) as u32);
    let strengths = strengths(heat, [across, down]);
    let [red, green, blue] = HEAT_COLOUR;
    let map = RgbaImage::from_fn(across, down, |x, y| {
        let strength = f32::from(strengths[(y * across + x) as usize] >> 8);
        Rgba([red, green, blue, (PEAK_OPACITY * strength) as u8])
    });
    let mut layer = RgbaImage::from_pixel(width, height, Rgba([red, green, blue, 0]));
    let (left, top) = (pixels(part.left, width) as i64, pixels(part.top, height) as i64);
    imageops::replace(&mut layer, &map, left, top);
    layer
}

pub fn overlay(preview: &Image, chest: &ChestView, heat: &HeatMap) -> RgbImage {
    let layer = heat_layer(chest, heat, [preview.width, preview.height]);
    RgbImage::from_fn(preview.width, preview.height, |x, y| {
        let grey = f32::from(preview.pixels[(y * preview.width + x) as usize] >> 8);
        let Rgba([colour @ .., alpha]) = layer[(x, y)];
        Rgb(colour.map(|it| (grey + (f32::from(it) - grey) * f32::from(alpha) / 255.0) as u8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_goes_out_flipped_and_in_its_true_proportions() {
        let left_is_white =
            image::GrayImage::from_fn(64, 64, |x, _| [if x < 32 { 255 } else { 0 }].into());
        let mut jpeg = Vec::new();
        left_is_white.write_with_encoder(JpegEncoder::new(&mut jpeg)).unwrap();
        let shown = |is_flipped, aspect| {
            let bytes = set_right(jpeg.clone(), is_flipped, aspect).unwrap();
            let picture = image::load_from_memory(&bytes).unwrap().into_luma8();
            (picture.dimensions(), picture[(2, 2)][0] > 128)
        };
        assert_eq!([shown(true, 1.0), shown(false, 2.0)], [((64, 64), false), ((32, 64), true)]);
    }

    #[test]
    fn a_heat_map_lies_where_its_frame_is() {
        let frame = Region { left: 0.5, top: 0.25, right: 1.0, bottom: 0.75 };
        let chest =
            ChestView { exposed: Some(Region::WHOLE), ..ChestView::new(frame, Default::default()) };
        let heat = HeatMap { side: 2, shares: vec![1.0, 0.0, 0.0, 0.0] };
        let layer = heat_layer(&chest, &heat, [8, 8]);
        let is_hot = [(4, 2), (3, 2), (4, 1), (7, 2), (4, 5)].map(|at| layer[at][3] > 100);
        assert_eq!(is_hot, [true, false, false, false, false]);
    }
}
