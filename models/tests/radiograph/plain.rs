//! Pictures: every format but DICOM.

use std::io::Cursor;

use image::{
    DynamicImage, ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage, imageops,
};
use plainfilm_models::radiograph::{ReadError, decode};

use crate::builder::shown;
use crate::encoders::{film, find, jpeg, largest_difference, png, segment};

#[test]
fn every_kind_of_png_gives_the_same_picture() {
    let plain = decode(&png(film())).unwrap();
    assert_eq!((plain.picture.width, plain.picture.height), (44, 30));
    assert_eq!(shown(&png(film())), *film());
    let grey = DynamicImage::from(film());
    let kinds: [DynamicImage; 7] = [
        grey.to_luma16().into(),
        grey.to_luma_alpha8().into(),
        grey.to_luma_alpha16().into(),
        grey.to_rgb8().into(),
        grey.to_rgb16().into(),
        grey.to_rgba8().into(),
        grey.to_rgba16().into(),
    ];
    for kind in kinds {
        assert_eq!(decode(&png(kind)).unwrap(), plain);
    }
}

#[test]
fn tiff_bmp_and_webp_read_as_png_does_and_are_refused_when_cut_short() {
    let (grey, plain) = (DynamicImage::from(film()), decode(&png(film())).unwrap());
    for (format, kind) in [
        (ImageFormat::Tiff, grey.clone()),
        (ImageFormat::Tiff, grey.to_luma16().into()),
        (ImageFormat::Tiff, grey.to_rgb16().into()),
        (ImageFormat::Bmp, grey.clone()),
        (ImageFormat::Bmp, grey.to_rgb8().into()),
        (ImageFormat::WebP, grey.clone()),
    ] {
        let mut file = Cursor::new(Vec::new());
        kind.write_to(&mut file, format).unwrap();
        let file = file.into_inner();
        assert_eq!(decode(&file).unwrap(), plain, "{format:?}");
        assert!(decode(&file[..file.len() / 2]).is_err(), "{format:?}");
    }
    assert!(matches!(decode(b"BMI of each patient, by ward"), Err(ReadError::NotAnImage)));
}

fn chunk(name: &[u8], body: &[u8]) -> Vec<u8> {
    let content = [name, body].concat();
    let crc = content.iter().fold(u32::MAX, |crc, &byte| {
        (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1)))
    });
    [&(body.len() as u32).to_be_bytes(), &content[..], &(!crc).to_be_bytes()].concat()
}

#[test]
fn a_palette_is_looked_up() {
    let mut indices = film();
    imageops::invert(&mut indices);
    let grey = png(indices);
    let mut header = grey[16..29].to_vec();
    header[9] = 3;
    let palette: Vec<u8> = (0..=255).rev().flat_map(|shade| [shade; 3]).collect();
    let file = [&grey[..8], &chunk(b"IHDR", &header), &chunk(b"PLTE", &palette), &grey[33..]];
    assert_eq!(shown(&file.concat()), *film());
}

#[test]
fn a_sixteen_bit_png_is_scaled_by_the_bits_in_use() {
    let film = film();
    for white in [255, 1023, 4095, 16383] {
        let scaled = |x, y| Luma([((u32::from(film[(x, y)][0]) * white + 127) / 255) as u16]);
        assert_eq!(shown(&png(ImageBuffer::from_fn(44, 30, scaled))), *film, "{white}");
    }
}

#[test]
fn transparency_shows_black_unless_it_is_uniform() {
    let with = |alpha: [u8; 2]| {
        shown(&png(RgbaImage::from_fn(2, 1, |x, _| Rgba([90, 90, 90, alpha[x as usize]]))))
    };
    assert_eq!(with([255, 0]), [90, 0]);
    assert_eq!(with([128, 128]), [90, 90]);
    assert_eq!(with([0, 0]), [90, 90]);
}

#[test]
fn an_exif_rotation_is_applied() {
    let turned = [
        (3, imageops::rotate180(&film())),
        (6, imageops::rotate270(&film())),
        (8, imageops::rotate90(&film())),
    ];
    for (orientation, image) in turned {
        let entry = [0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0];
        let exif = [&b"Exif\0\0MM\0\x2A\0\0\0\x08\0\x01"[..], &entry, &[0; 4]].concat();
        let mut file = jpeg(image);
        let at = find(&file, &[0xFF, 0xC0]);
        file.splice(at..at, segment(0xE1, &exif));
        assert_eq!(decode(&file).unwrap().picture.width, 44);
        assert!(largest_difference(&shown(&file), &film()) <= 8);
    }
}

#[test]
fn only_real_colour_is_colourful() {
    let film = film();
    let colourful = |paint: &dyn Fn(u32, u32, u8) -> [u8; 3]| {
        let image = RgbImage::from_fn(44, 30, |x, y| Rgb(paint(x, y, film[(x, y)][0])));
        [png(image.clone()), jpeg(image)].map(|file| decode(&file).unwrap().colourful)
    };
    let blue_film = |_, _, v: u8| [v - v / 6, v - v / 12, v];
    let red_arrow = |x, y, v| if x < 20 && y < 3 { [255, 0, 0] } else { [v; 3] };
    let muted_scene =
        |_, y, v: u8| if y < 15 { [v / 2, v / 2, v / 2 + 40] } else { [v / 2 + 30, v / 2, v / 2] };
    let orange_wall = |_, _, v: u8| [v / 4 + 190, v / 4 + 90, v / 4];
    assert_eq!(colourful(&blue_film), [false; 2]);
    assert_eq!(colourful(&red_arrow), [false; 2]);
    assert_eq!(colourful(&muted_scene), [true; 2]);
    assert_eq!(colourful(&orange_wall), [true; 2]);
}
