//! The reduced picture of a radiograph, and heat maps to draw over it.

use image::{ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage, imageops};

use crate::graphs::HeatMap;
use crate::image::{Image, Region, resample, turned};
use crate::reading::ChestView;

const LONGER_SIDE: f32 = 768.0;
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

/// Likewise, over a picture of this part of the upright image.
fn placed(chest: &ChestView, heat: &HeatMap, part: Region, [width, height]: [u32; 2]) -> Image {
    let part = chest.frame.within(part);
    let pixels = |share: f32, side: u32| (share * side as f32).round();
    let (across, down) = (pixels(part.width(), width) as u32, pixels(part.height(), height) as u32);
    let map = strengths(heat, [across, down]);
    let map = ImageBuffer::<Luma<u16>, _>::from_raw(across, down, map).expect("the sizes agree");
    let mut whole = ImageBuffer::new(width, height);
    let (left, top) = (pixels(part.left, width) as i64, pixels(part.top, height) as i64);
    imageops::replace(&mut whole, &map, left, top);
    Image { width, height, pixels: whole.into_raw() }
}

/// In the size and orientation of the file's own pixels, like a mask.
pub fn heat_as_stored(chest: &ChestView, heat: &HeatMap, [width, height]: [u32; 2]) -> Image {
    let upright = if chest.turns.is_multiple_of(2) { [width, height] } else { [height, width] };
    let heat = placed(chest, heat, Region::WHOLE, upright);
    as_stored(turned(heat, (4 - chest.turns) % 4), chest)
}

/// A picture as it was read, flipped back if reading it has set it right.
pub fn as_stored(mut picture: Image, chest: &ChestView) -> Image {
    if chest.stored_mirrored {
        picture.pixels.chunks_mut(picture.width as usize).for_each(<[u16]>::reverse);
    }
    picture
}

/// To lay over the whole preview: one colour, as opaque as the evidence is strong.
pub fn heat_layer(chest: &ChestView, heat: &HeatMap, [width, height]: [u32; 2]) -> RgbaImage {
    let strengths = placed(chest, heat, pictured(chest), [width, height]).pixels;
    let [red, green, blue] = HEAT_COLOUR;
    RgbaImage::from_fn(width, height, |x, y| {
        let strength = f32::from(strengths[(y * width + x) as usize] >> 8);
        Rgba([red, green, blue, (PEAK_OPACITY * strength) as u8])
    })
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
    fn a_heat_map_lies_where_its_frame_is() {
        let frame = Region { left: 0.5, top: 0.25, right: 1.0, bottom: 0.75 };
        let chest =
            ChestView { exposed: Some(Region::WHOLE), ..ChestView::new(frame, Default::default()) };
        let heat = HeatMap { side: 2, shares: vec![1.0, 0.0, 0.0, 0.0] };
        let layer = heat_layer(&chest, &heat, [8, 8]);
        let is_hot = [(4, 2), (3, 2), (4, 1), (7, 2), (4, 5)].map(|at| layer[at][3] > 100);
        assert_eq!(is_hot, [true, false, false, false, false]);
    }

    #[test]
    fn a_heat_map_lies_as_the_file_does() {
        let top_left = HeatMap { side: 2, shares: vec![1.0, 0.0, 0.0, 0.0] };
        // The file's corners, row by row.
        for (turns, stored_mirrored, corner) in
            [(0, false, 0), (0, true, 1), (1, false, 2), (1, true, 3), (3, false, 1)]
        {
            let upright = ChestView::new(Region::WHOLE, Default::default());
            let chest = ChestView { turns, stored_mirrored, ..upright };
            let Image { width, pixels, .. } = heat_as_stored(&chest, &top_left, [8, 4]);
            let hot = [0, 7, 24, 31].iter().position(|&at| pixels[at] > u16::MAX / 2);
            assert_eq!((width, hot), (8, Some(corner)), "{turns} {stored_mirrored}");
        }
    }
}
