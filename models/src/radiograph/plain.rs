//! Pictures: files and arrays whose values are already meant for display.

use std::io::{Cursor, ErrorKind};

use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader};
use tiff::tags::Tag;

use super::codec::jpeg::Jpeg;
use super::limits::{MAX_PAGES, Size};
use super::raster::{Channels, Raster, display_value};
use super::{Image, Radiograph, ReadError, colour, memory};

const UNDECODABLE: &str = "the picture does not decode";

pub fn decode_jpeg(bytes: &[u8]) -> Result<Radiograph, ReadError> {
    let jpeg = Jpeg::parse(bytes)?;
    let orientation = jpeg.exif().and_then(Orientation::from_exif_chunk);
    Ok(show(jpeg.decode(None)?, orientation.unwrap_or(Orientation::NoTransforms)))
}

pub fn decode(bytes: &[u8], format: ImageFormat) -> Result<Radiograph, ReadError> {
    let failed = |error| library_error(error, format);
    match format {
        ImageFormat::Png => {
            // The first chunk is IHDR, which starts with the width and the height.
            let header = bytes.get(16..24).ok_or(ReadError::Truncated)?.as_chunks().0;
            Size::new(u32::from_be_bytes(header[0]), u32::from_be_bytes(header[1]))?;
        }
        ImageFormat::Tiff => check_pages(bytes)?,
        ImageFormat::WebP
            if WebPDecoder::new(Cursor::new(bytes)).map_err(failed)?.has_animation() =>
        {
            return Err(ReadError::unsupported("the WebP is an animation"));
        }
        _ => {}
    }
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().map_err(failed)?;
    let (width, height) = decoder.dimensions();
    memory::make_room(Size::new(width, height)?, decoder.color_type().channel_count().into())?;
    let orientation = decoder.orientation().map_err(failed)?;
    Ok(show(raster(DynamicImage::from_decoder(decoder).map_err(failed)?)?, orientation))
}

/// As if it came from a PNG.
pub fn from_picture(picture: DynamicImage) -> Result<Radiograph, ReadError> {
    Ok(show(raster(picture)?, Orientation::NoTransforms))
}

/// Values that have no full scale, such as floats: the lowest becomes black and the highest white.
pub fn stretched(values: &[f32]) -> Result<Vec<u16>, ReadError> {
    if !values.iter().all(|value| value.is_finite()) {
        return Err(ReadError::unsupported("some pixels are NaN or infinite"));
    }
    let ends = (f32::MAX, f32::MIN);
    let (low, high) = values.iter().fold(ends, |(low, high), &it| (low.min(it), high.max(it)));
    let (low, range) = (f64::from(low), (f64::from(high) - f64::from(low)).max(f64::MIN_POSITIVE));
    Ok(values.iter().map(|&value| display_value((f64::from(value) - low) / range)).collect())
}

/// The library reads only the first page, and another could show what that does not. Thumbnails
/// after the first are no pages.
fn check_pages(bytes: &[u8]) -> Result<(), ReadError> {
    let count = || {
        let (mut decoder, mut pages) = (tiff::decoder::Decoder::new(Cursor::new(bytes))?, 1);
        for _ in 1..MAX_PAGES {
            if !decoder.more_images() {
                break;
            }
            decoder.next_image()?;
            let kind: Option<u32> = decoder.find_tag_unsigned(Tag::NewSubfileType)?;
            pages += u32::from(kind.is_none_or(|kind| kind & 1 == 0));
        }
        tiff::TiffResult::Ok(pages)
    };
    match count() {
        Ok(1) => Ok(()),
        Ok(pages) => Err(ReadError::MultiFrame(pages)),
        Err(tiff::TiffError::IoError(_)) => Err(ReadError::Truncated),
        Err(tiff::TiffError::UnsupportedError(_)) => Err(other_kind(ImageFormat::Tiff)),
        Err(_) => Err(ReadError::Damaged(UNDECODABLE)),
    }
}

fn raster(image: DynamicImage) -> Result<Raster, ReadError> {
    let size = Size::new(image.width(), image.height())?;
    let colour = image.color();
    let channels = if colour.has_color() { Channels::Rgb } else { Channels::Grey };
    let (precision, mut samples) = match image {
        DynamicImage::ImageLuma16(image) => (16, image.into_raw()),
        DynamicImage::ImageLumaA16(image) => (16, image.into_raw()),
        DynamicImage::ImageRgb16(image) => (16, image.into_raw()),
        DynamicImage::ImageRgba16(image) => (16, image.into_raw()),
        DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_) => {
            let samples = stretched(&image.into_rgb32f())?;
            return Ok(Raster { size, channels, precision: 16, samples });
        }
        image => (8, image.as_bytes().iter().map(|&byte| byte.into()).collect()),
    };
    if colour.has_alpha() {
        samples = over_black(&samples, channels.count());
    }
    Ok(Raster { size, channels, precision, samples })
}

fn other_kind(format: ImageFormat) -> ReadError {
    let name = format.extensions_str()[0].to_uppercase();
    ReadError::unsupported(format!(
        "this kind of {name}; save it with unsigned 8-bit or 16-bit samples"
    ))
}

fn library_error(error: ImageError, format: ImageFormat) -> ReadError {
    match error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            ReadError::Truncated
        }
        ImageError::Limits(_) => ReadError::TooLarge("the picture needs too much memory".into()),
        ImageError::Unsupported(_) => other_kind(format),
        _ => ReadError::Damaged(UNDECODABLE),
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
