//! Files that break the standard and still hold every pixel.

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::{ReadError, decode, is_cut_short, read_tags, stored_pixels};

use crate::builder::{BIG_ENDIAN, Dicom, EXPLICIT, IMPLICIT, Value, deflate, shown};
use crate::encoders::{self, film, find, jpeg};

/// Made by OpenJPH: six by four samples, each seven times the square of its index.
const HTJ2K: &str = "ff4fff5100294000000000060000000400000000000000000000000600000004000000000000\
    000000010f0101ff500008000200000009ff52000c00020001000104044001ff5c00072088888888ff90000a0000\
    0000004b0001ff93c0002d2001012df6c90001f3ff7fe5ee010900f8b600c0002a600015f0000940ed2e9ffd0047\
    79b500f7b1ce7d98ec3ea0fc0084037eb600a6810f7400ffd9";

fn htj2k() -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&HTJ2K[at..at + 2], 16).unwrap();
    (0..HTJ2K.len()).step_by(2).map(byte).collect()
}

fn eight_bits() -> Dicom {
    Dicom::row(&[]).size(44, 30).bits(8, 8)
}

/// One of each codec, with the syntax that it belongs in.
fn frames() -> [(Dicom, &'static str, Vec<u8>); 6] {
    let samples: Vec<u16> = film().iter().map(|&value| value.into()).collect();
    let deep = Dicom::row(&[]).size(44, 30);
    [
        (eight_bits(), uids::JPEG_BASELINE8_BIT, jpeg(film())),
        (deep.clone(), uids::JPEG_EXTENDED12_BIT, encoders::twelve_bit_jpeg(film())),
        (deep.clone(), uids::JPEG_LOSSLESS, encoders::lossless_jpeg(&samples, 44, 1, 30, 0)),
        (deep.clone().size(4, 4), uids::JPEGLS_LOSSLESS, encoders::jpeg_ls()),
        (deep.size(6, 4).bits(16, 16), "1.2.840.10008.1.2.4.201", htj2k()),
        (eight_bits(), uids::RLE_LOSSLESS, encoders::rle(&[film().into_raw()])),
    ]
}

fn on_disk(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn newer_transfer_syntaxes_are_read() {
    let squares: Vec<i32> = (0..24).map(|index| index * index * 7).collect();
    for syntax in ["1.2.840.10008.1.2.4.201", "1.2.840.10008.1.2.4.202", "1.2.840.10008.1.2.4.203"]
    {
        assert_eq!(Dicom::row(&[]).size(6, 4).compressed(syntax, &htj2k()).stored(), squares);
    }
    let raw = film().into_raw();
    for (syntax, frame) in [
        (uids::ENCAPSULATED_UNCOMPRESSED_EXPLICIT_VR_LITTLE_ENDIAN, raw.clone()),
        (uids::DEFLATED_IMAGE_FRAME_COMPRESSION, deflate(&raw, 1)),
    ] {
        assert_eq!(eight_bits().compressed(syntax, &frame).shown(), raw);
    }
}

#[test]
fn the_pixel_data_outranks_the_transfer_syntax() {
    let raw = Value::Bytes("OB", film().into_raw());
    for (image, syntax, frame) in frames() {
        let right = image.clone().compressed(syntax, &frame).stored();
        for wrong in [EXPLICIT, uids::JPEG_LOSSLESS_SV1, uids::JPEG2000_LOSSLESS] {
            assert_eq!(
                image.clone().compressed(wrong, &frame).stored(),
                right,
                "{syntax} as {wrong}"
            );
        }
        let item = |bytes: &[u8]| {
            [b"\xFE\xFF\x00\xE0", &(bytes.len() as u32).to_le_bytes(), bytes].concat()
        };
        for bytes in [frame.clone(), [item(&[]), item(&frame)].concat()] {
            let with_length =
                image.clone().syntax(syntax).set(tags::PIXEL_DATA, Value::Bytes("OB", bytes));
            assert_eq!(with_length.stored(), right, "{syntax}");
        }
        assert_eq!(eight_bits().syntax(syntax).set(tags::PIXEL_DATA, raw.clone()).shown(), *film());
        assert_eq!(eight_bits().compressed(syntax, &film()).shown(), *film());
    }
}

#[test]
fn a_codestream_keeps_its_shape_when_the_header_swaps_rows_and_columns() {
    for (image, syntax, frame) in &frames()[..5] {
        let right = decode(&image.clone().compressed(syntax, frame).file()).unwrap().picture;
        let swapped = image.clone().size(right.height as u16, right.width as u16);
        assert_eq!(decode(&swapped.compressed(syntax, frame).file()).unwrap().picture, right);
    }
}

#[test]
fn closing_marks_may_be_missing_but_no_pixel_may() {
    for (image, syntax, frame) in frames() {
        let file = image.clone().compressed(syntax, &frame).file();
        let right = stored_pixels(&file).unwrap();
        let end = find(&file, &frame[..12]) + frame.len();
        let marker = if syntax == uids::RLE_LOSSLESS { 0 } else { 2 };
        let unmarked = image.compressed(syntax, &frame[..frame.len() - marker]);
        assert_eq!(unmarked.stored(), right, "{syntax}");
        let mut unfilled = file.clone();
        unfilled[end - 16..end].fill(0);
        assert!(marker == 0 || decode(&unfilled).is_err(), "{syntax}");
        for length in end - frame.len()..file.len() {
            match stored_pixels(&file[..length]) {
                Ok(pixels) => assert_eq!(pixels, right, "{syntax}: {length} of {end}"),
                Err(error) => {
                    assert!(length < end - marker, "{syntax}: {length} of {end}: {error}")
                }
            }
        }
        assert!(!is_cut_short(on_disk(&file[..file.len() - 8]).path()).unwrap());
        assert!(is_cut_short(on_disk(&file[..end - 20]).path()).unwrap());
    }
    let plain = jpeg(film());
    assert_eq!(shown(&plain[..plain.len() - 2]), shown(&plain));

    let code = Dicom::empty().text(tags::CODE_MEANING, "chest");
    let file = Dicom::row(&[0, 9]).items(tags::PROCEDURE_CODE_SEQUENCE, &[code]).file();
    for mark in [b"\xFE\xFF\x0D\xE0", b"\xFE\xFF\xDD\xE0"] {
        let at = find(&file, mark);
        assert_eq!(shown(&[&file[..at], &file[at + 8..]].concat()), [0, 255]);
    }
}

#[test]
fn a_private_element_may_have_any_form_of_header() {
    for syntax in [EXPLICIT, IMPLICIT, BIG_ENDIAN] {
        let number = |bytes: &[u8]| match syntax {
            BIG_ENDIAN => bytes.iter().rev().copied().collect(),
            _ => bytes.to_vec(),
        };
        let (short, long) = (number(&[6, 0]), number(&[6, 0, 0, 0]));
        let mut forms = vec![long.clone()];
        for vr in [&b"  "[..], b"\0\0", b"??", b"LO", b"UN"] {
            forms.extend([[vr, &short].concat(), [vr, &[0, 0], &long].concat()]);
        }
        for group in [0x0009, 0x0029] {
            let image = Dicom::row(&[0, 9]).text(tags::PATIENT_ID, "P7").syntax(syntax);
            let file =
                image.text(Tag(group, 0x0010), "ACME").text(Tag(group, 0x1001), "SLOPPY").file();
            let at = find(&file, b"SLOPPY");
            for form in &forms {
                let sloppy = [&file[..at - 4], form, &file[at..]].concat();
                assert_eq!(stored_pixels(&sloppy).ok(), Some(vec![0, 9]), "{syntax} {form:?}");
                let tags = read_tags(on_disk(&sloppy).path()).unwrap().unwrap();
                assert_eq!(tags.patient_id.unwrap(), "P7");
            }
        }
    }
}

#[test]
fn an_image_without_pixel_data_is_not_called_truncated_and_keeps_its_tags() {
    let image = eight_bits().text(tags::PATIENT_ID, "P7");
    for file in [image.file(), image.without(tags::PIXEL_DATA).file()] {
        assert!(matches!(decode(&file), Err(ReadError::MissingPixels)));
        assert_eq!(read_tags(on_disk(&file).path()).unwrap().unwrap().patient_id.unwrap(), "P7");
    }
}
