//! PNG and JPEG files, whose values are already meant for display.

use std::io::{Cursor, ErrorKind};

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::codec::jpeg::Jpeg;
use super::limits::Size;
use super::raster::{Channels, Raster};
use super::{Image, Radiograph, ReadError, colour};

pub fn decode_jpeg(bytes: &[u8]) -> Result<Radiograph, ReadError> {
    let jpeg = Jpeg::parse(bytes)?;
    let orientation = jpeg.exif().and_then(Orientation::from_exif_chunk);
    Ok(show(jpeg.decode(None)?, orientation.unwrap_or(Orientation::NoTransforms)))
}

pub fn decode_png(bytes: &[u8]) -> Result<Radiograph, ReadError> {
    // The first chunk is IHDR, which starts with the width and the height.
    let header = bytes.get(16..24).ok_or(ReadError::Truncated)?.as_chunks().0;
    let size = Size::new(u32::from_be_bytes(header[0]), u32::from_be_bytes(header[1]))?;
    let reader = ImageReader::with_format(Cursor::new(bytes), ImageFormat::Png);
    let mut decoder = reader.into_decoder().map_err(png_error)?;
    let orientation = decoder.orientation().map_err(png_error)?;
    let image = DynamicImage::from_decoder(decoder).map_err(png_error)?;

    let colour = image.color();
    let channels = if colour.has_color() { Channels::Rgb } else { Channels::Grey };
    let (precision, mut samples) = match image {
        DynamicImage::ImageLuma16(image) => (16, image.into_raw()),
        DynamicImage::ImageLumaA16(image) => (16, image.into_raw()),
        DynamicImage::ImageRgb16(image) => (16, image.into_raw()),
        DynamicImage::ImageRgba16(image) => (16, image.into_raw()),
        image => (8, image.as_bytes().iter().map(|&byte| byte.into()).collect()),
    };
    if colour.has_alpha() {
        samples = over_black(&samples, channels.count());
    }
    Ok(show(Raster { size, channels, precision, samples }, orientation))
}

fn png_error(error: ImageError) -> ReadError {
    match error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            ReadError::Truncated
        }
        ImageError::Limits(_) => ReadError::TooLarge("the PNG needs too much memory".into()),
        _ => ReadError::Damaged("the PNG data does not decode"),
    }
}

/// Drops alpha. The most opaque pixel counts as opaque, so a uniform alpha changes nothing.
fn over_black(samples: &[u16], colours: usize) -> Vec<u16> {
    let pixels = samples.chunks_exact(colours + 1);
    let opaque = pixels.clone().map(|pixel| pixel[colours]).max().unwrap_or(0);
    let mut blended = Vec::with_capacity(pixels.len() * colours);
    for pixel in pixels {
        let alpha = pixel[colours];
        blended.extend(pixel[..colours].iter().map(|&value| match alpha == opaque {
            true => value,
            false => (u32::from(value) * u32::from(alpha) / u32::from(opaque)) as u16,
        }));
    }
    blended
}

fn show(mut raster: Raster, orientation: Orientation) -> Radiograph {
    // Exports often put a detector's 10 to 14 bits into a 16-bit file without scaling them.
    if raster.precision > 8 && raster.channels != Channels::YCbCr {
        let used = raster.samples.iter().fold(0xFF, |bits, value| bits | value);
        raster.precision = used.ilog2() + 1;
    }
    let (picture, colour::Colouring { colourful, tinted }) = colour::to_grey(raster);
    Radiograph {
        picture: orient(picture, orientation),
        window: None,
        colourful,
        tinted,
        tags: None,
    }
}

fn orient(picture: Image, orientation: Orientation) -> Image {
    let buffer = ImageBuffer::from_raw(picture.width, picture.height, picture.pixels);
    let mut image = DynamicImage::ImageLuma16(buffer.expect("a picture has all its pixels"));
    image.apply_orientation(orientation);
    Image { width: image.width(), height: image.height(), pixels: image.into_luma16().into_raw() }
}
