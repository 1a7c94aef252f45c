//! A radiograph's reduced picture, as it goes out in a report.

use std::path::Path;

use anyhow::Result;
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, imageops};
pub use plainfilm_models::overlay::{enlarged, heat_layer, overlay, pictured, preview, strengths};
use plainfilm_models::radiograph;

/// It was compressed once before.
const SECOND_QUALITY: u8 = 92;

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
}
