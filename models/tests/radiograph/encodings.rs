//! One image in every container and transfer syntax.

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use image::{Rgb, RgbImage};
use plainfilm_models::radiograph::{decode, stored_pixels};

use crate::builder::{BIG_ENDIAN, DEFLATED, Dicom, EXPLICIT, IMPLICIT, Value, shown};
use crate::encoders::{self, JPEG_LS_PIXELS, film, find, largest_difference};

const PIXELS: [u16; 6] = [0, 0, 0, 258, 4095, 1];

fn widened<T: Copy + Into<i32>>(samples: &[T]) -> Vec<i32> {
    samples.iter().map(|&sample| sample.into()).collect()
}

#[test]
fn uncompressed_syntaxes_agree() {
    for syntax in [IMPLICIT, EXPLICIT, BIG_ENDIAN, DEFLATED] {
        assert_eq!(Dicom::row(&PIXELS).syntax(syntax).stored(), widened(&PIXELS), "{syntax}");
    }
}

#[test]
fn a_deflated_film_too_large_for_one_pass_is_read_whole() {
    let mut pixels = vec![0; 4100 * 4100];
    *pixels.last_mut().unwrap() = 4095;
    assert!(Dicom::row(&pixels).size(4100, 4100).syntax(DEFLATED).stored() == widened(&pixels));
}

#[test]
fn big_endian_words_hold_bytes_in_swapped_pairs() {
    let image = Dicom::row(&[0x0201, 0x0003]).size(3, 1).bits(8, 8).syntax(BIG_ENDIAN);
    assert_eq!(image.stored(), [1, 2, 3]);
}

#[test]
fn the_preamble_and_the_meta_group_are_optional() {
    for syntax in [IMPLICIT, EXPLICIT, BIG_ENDIAN] {
        let image = Dicom::row(&PIXELS).syntax(syntax);
        let file = image.file();
        let no_meta = [&file[..132], &image.bare()].concat();
        let posing_as_png = [b"\x89PNG", &file[4..]].concat();
        for bytes in [&file[128..], &file[132..], &image.bare(), &no_meta, &posing_as_png] {
            assert_eq!(stored_pixels(bytes).unwrap(), widened(&PIXELS), "{syntax}");
        }
    }
}

#[test]
fn an_implicit_data_set_is_read_under_a_meta_group_that_says_explicit() {
    let file = [Dicom::empty().file(), Dicom::row(&PIXELS).syntax(IMPLICIT).bare()].concat();
    assert_eq!(stored_pixels(&file).unwrap(), widened(&PIXELS));
}

#[test]
fn icons_private_sequences_and_trailing_bytes_are_passed_over() {
    let icon = Dicom::row(&[7]).compressed(uids::RLE_LOSSLESS, &[1, 2]);
    let image = Dicom::row(&PIXELS)
        .items(tags::ICON_IMAGE_SEQUENCE, &[icon])
        .set(Tag(0x0029, 0x1001), Value::Unknown(Dicom::row(&[8])));
    assert_eq!(stored_pixels(&[image.file(), vec![1; 5]].concat()).unwrap(), widened(&PIXELS));
}

#[test]
fn rle_is_lossless() {
    let planes = [8, 0].map(|shift| PIXELS.map(|pixel| (pixel >> shift) as u8).to_vec());
    let image = Dicom::row(&PIXELS).compressed(uids::RLE_LOSSLESS, &encoders::rle(&planes));
    assert_eq!(image.stored(), widened(&PIXELS));
}

#[test]
fn lossless_jpeg_is_lossless_with_every_predictor_restart_and_point_transform() {
    let samples: Vec<u16> = (0..70u32).map(|at| (at * at * 7919) as u16).collect();
    for predictor in 1..=7 {
        for (strip, shift) in [(10, 0), (1, 0), (3, 2)] {
            let frame = encoders::lossless_jpeg(&samples, 7, predictor, strip, shift);
            let image = Dicom::row(&[]).size(7, 10).bits(16, 16);
            let expected: Vec<u16> = samples.iter().map(|value| value >> shift << shift).collect();
            assert_eq!(image.compressed(uids::JPEG_LOSSLESS, &frame).stored(), widened(&expected));
        }
    }
}

#[test]
fn jpeg_ls_is_lossless_and_may_be_signed() {
    let image = Dicom::row(&[]).size(4, 4).bits(8, 8);
    let image = image.compressed(uids::JPEGLS_LOSSLESS, &encoders::jpeg_ls());
    assert_eq!(image.stored(), widened(&JPEG_LS_PIXELS));
    assert_eq!(image.signed().stored(), widened(&JPEG_LS_PIXELS.map(u8::cast_signed)));
}

#[test]
fn a_jpeg_frame_in_several_fragments_is_reassembled() {
    let frame = encoders::jpeg(film());
    let fragments = Value::Fragments(frame.chunks(100).map(Vec::from).collect());
    let image = Dicom::row(&[]).size(44, 30).bits(8, 8).syntax(uids::JPEG_BASELINE8_BIT);
    let picture = image.set(tags::PIXEL_DATA, fragments).shown();
    assert_eq!(picture, shown(&frame));
    assert!(largest_difference(&picture, &film()) <= 8);
}

#[test]
fn twelve_bit_jpeg_agrees_with_the_eight_bit_decoder_and_overshoot_does_not_wrap() {
    let frame = encoders::twelve_bit_jpeg(film());
    let image = Dicom::row(&[]).size(44, 30).compressed(uids::JPEG_EXTENDED12_BIT, &frame);
    let stored = image.stored();
    let lowered: Vec<u8> = stored.iter().map(|value| (value - 1920).clamp(0, 255) as u8).collect();
    assert!(largest_difference(&lowered, &shown(&encoders::jpeg(film()))) <= 1);

    let clamped: Vec<i32> = stored.iter().map(|&value| value.min(2047)).collect();
    assert_eq!(image.bits(11, 16).stored(), clamped);
}

fn colour(photometric: &str, bytes: &[u8]) -> Dicom {
    Dicom::row(&[0; 2])
        .bits(8, 8)
        .word(tags::SAMPLES_PER_PIXEL, 3)
        .text(tags::PHOTOMETRIC_INTERPRETATION, photometric)
        .set(tags::PIXEL_DATA, Value::Bytes("OB", bytes.to_vec()))
}

#[test]
fn grey_stored_as_colour_is_the_same_grey() {
    let planes = encoders::rle(&[vec![10, 200], vec![128; 2], vec![128; 2]]);
    for image in [
        colour("RGB", &[10, 10, 10, 200, 200, 200]),
        colour("RGB", &[10, 200, 10, 200, 10, 200]).word(tags::PLANAR_CONFIGURATION, 1),
        colour("YBR_FULL", &[10, 128, 128, 200, 128, 128]),
        colour("YBR_FULL_422", &[10, 200, 128, 128]),
        colour("YBR_FULL_422", &[10, 128, 128, 200, 128, 128]),
        colour("YBR_FULL", &[]).compressed(uids::RLE_LOSSLESS, &planes),
    ] {
        assert_eq!(image.shown(), [10, 200]);
        assert!(!decode(&image.file()).unwrap().colourful);
    }
    let red_and_blue = colour("RGB", &[255, 0, 0, 0, 0, 255]);
    assert_eq!(red_and_blue.shown(), [76, 29]);
    assert!(decode(&red_and_blue.file()).unwrap().colourful);
}

#[test]
fn a_colour_jpeg_is_rgb_only_where_it_does_not_say_otherwise() {
    // Its components are 40, 128 and 128.
    let mut frame = encoders::jpeg(RgbImage::from_pixel(2, 1, Rgb([40; 3])));
    let read = |photometric, frame: &[u8]| {
        colour(photometric, &[]).compressed(uids::JPEG_BASELINE8_BIT, frame).shown()
    };
    assert_eq!(read("YBR_FULL_422", &frame), [40, 40]);
    assert_eq!(read("RGB", &frame), [40, 40]);
    assert_eq!(read("MONOCHROME1", &frame), [215, 215]);
    let jfif = find(&frame, b"JFIF");
    frame[jfif] = b'X';
    assert_eq!(read("RGB", &frame), [102, 102]);
}
