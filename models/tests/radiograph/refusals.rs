//! What is refused, and in which words.

use std::fs::File;
use std::io::Write;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::limits::{MAX_BYTES, MAX_NESTING, MAX_SEGMENTS};
use plainfilm_models::radiograph::{ReadError, decode, read, read_tags};

use crate::builder::{DEFLATED, Dicom, EXPLICIT, IMPLICIT, deflate, refusal};
use crate::encoders::{self, film, find, jpeg, png};

#[track_caller]
fn says(message: String, words: &str) {
    assert!(message.contains(words) && !message.contains('\n'), "{message}");
}

#[test]
fn missing_empty_and_foreign_files() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(read(&folder.path().join("absent")), Err(ReadError::Missing)));
    assert!(matches!(read(folder.path()), Err(ReadError::NotAFile)));
    assert!(matches!(decode(b""), Err(ReadError::Empty)));
    for foreign in
        [&b"Findings: none.\n"[..], b"%PDF-1.7 and so on", b"GIF89a", &[0; 500], &[8; 500]]
    {
        assert!(matches!(decode(foreign), Err(ReadError::NotAnImage)));
    }
}

#[test]
fn objects_that_are_not_images_have_no_pixels() {
    for class in [uids::BASIC_TEXT_SR_STORAGE, uids::GRAYSCALE_SOFTCOPY_PRESENTATION_STATE_STORAGE]
    {
        let object = Dicom::empty().text(tags::SOP_CLASS_UID, class);
        assert!(matches!(decode(&object.file()), Err(ReadError::NoPixels)));
    }
    // A DICOMDIR states its class only in the meta group.
    let meta = Dicom::empty()
        .text(tags::MEDIA_STORAGE_SOP_CLASS_UID, uids::MEDIA_STORAGE_DIRECTORY_STORAGE);
    let records = Dicom::empty().items(tags::DIRECTORY_RECORD_SEQUENCE, &[Dicom::row(&[1])]);
    assert!(matches!(decode(&[meta.bare(), records.bare()].concat()), Err(ReadError::NoPixels)));
}

#[test]
fn a_file_cut_before_its_last_pixel_is_refused() {
    let image =
        Dicom::row(&[1, 2, 3]).items(tags::VOILUT_SEQUENCE, &[Dicom::lut([2, 0, 8], &[0, 1])]);
    let compressed = image.clone().compressed(uids::JPEGLS_LOSSLESS, &encoders::jpeg_ls());
    let [implicit, explicit, deflated] =
        [IMPLICIT, EXPLICIT, DEFLATED].map(|syntax| image.clone().syntax(syntax).file());
    // From the end of the signature, to the start of a trailer that holds no pixels.
    for (file, signature, trailer) in [
        (implicit, 132, 0),
        (explicit, 132, 0),
        (deflated, 132, 4),
        (compressed.file(), 132, 11),
        (jpeg(film()), 3, 3),
        (png(film()), 4, 20),
    ] {
        for length in signature..file.len() - trailer {
            // A cut between two elements leaves a whole data set.
            let error = decode(&file[..length]).unwrap_err();
            assert!(
                matches!(error, ReadError::Truncated | ReadError::MissingPixels),
                "{length}: {error}"
            );
        }
    }
}

#[test]
fn a_frame_cut_short_inside_a_whole_file_is_refused_even_with_an_end_marker() {
    let image = Dicom::row(&[]).size(44, 30);
    let samples: Vec<u16> = film().iter().map(|&value| value.into()).collect();
    for (image, syntax, frame) in [
        (image.clone().bits(8, 8), uids::JPEG_BASELINE8_BIT, jpeg(film())),
        (image.clone(), uids::JPEG_EXTENDED12_BIT, encoders::twelve_bit_jpeg(film())),
        (image.clone(), uids::JPEG_LOSSLESS_SV1, encoders::lossless_jpeg(&samples, 44, 1, 30, 0)),
        (image.clone().size(4, 4), uids::JPEGLS_LOSSLESS, encoders::jpeg_ls()),
        (image.bits(8, 8), uids::RLE_LOSSLESS, encoders::rle(&[film().into_raw()])),
    ] {
        assert!(decode(&image.clone().compressed(syntax, &frame).file()).is_ok());
        let cut = &frame[..frame.len() - 20];
        says(image.clone().compressed(syntax, cut).refusal(), "truncated");
        assert!(decode(&image.compressed(syntax, &[cut, &[0xFF, 0xD9]].concat()).file()).is_err());
    }
    says(Dicom::row(&[1, 2]).size(2, 2).refusal(), "truncated");
}

#[test]
fn what_cannot_be_decoded_is_named() {
    let image = || Dicom::row(&[1, 2]);
    says(image().compressed(uids::JPEGXL, &[0; 4]).refusal(), "transfer syntax: JPEG XL");
    says(image().syntax("1.2.3.4").refusal(), "transfer syntax: 1.2.3.4");
    says(image().text(tags::NUMBER_OF_FRAMES, "12").refusal(), "12 frames");
    says(image().bits(32, 32).refusal(), "32 bits");
    says(image().text(tags::PHOTOMETRIC_INTERPRETATION, "PALETTE COLOR").refusal(), "PALETTE");
    says(image().without(tags::ROWS).refusal(), "incomplete");
    says(image().bits(17, 16).refusal(), "inconsistent");
    says(image().size(2, 2).syntax(uids::RLE_LOSSLESS).refusal(), "does not match");

    let mut colour = jpeg(image::RgbImage::new(8, 8));
    let frame = find(&colour, &[0xFF, 0xC0]);
    for (marker, name) in [(0xF7, "colour JPEG-LS"), (0xC9, "arithmetic")] {
        colour[frame + 1] = marker;
        says(refusal(&colour), name);
    }
}

#[test]
fn declared_dimensions_are_checked_before_decoding() {
    let words = "too large: 60000 x 60000";
    says(Dicom::row(&[1]).size(60_000, 60_000).refusal(), words);

    let mut file = png(film());
    file[16..24].copy_from_slice(&[60_000u32.to_be_bytes(); 2].concat());
    says(refusal(&file), words);

    let mut file = jpeg(film());
    let inside = |syntax, frame: &[u8]| Dicom::row(&[1]).compressed(syntax, frame).refusal();
    says(inside(uids::JPEG_BASELINE8_BIT, &file), "not of the stated size");
    let frame = find(&file, &[0xFF, 0xC0]);
    file[frame + 5..frame + 9].copy_from_slice(&[60_000u16.to_be_bytes(); 2].concat());
    says(refusal(&file), words);
    says(inside(uids::JPEG_BASELINE8_BIT, &file), words);
    says(inside(uids::JPEG2000, &encoders::jpeg2000_header(60_000, 60_000)), words);

    let tiled = encoders::jpeg2000_header(250, 1);
    says(Dicom::row(&[]).size(250, 250).compressed(uids::JPEG2000, &tiled).refusal(), "tiles");
}

#[test]
fn an_element_longer_than_the_file_is_truncated() {
    let mut file = Dicom::row(&[1]).file();
    let length = file.len() - 6;
    file[length..length + 4].copy_from_slice(&0xFFFF_FFF0u32.to_le_bytes());
    says(refusal(&file), "truncated");
}

#[test]
fn nesting_and_segments_are_limited() {
    let nested = |depth| {
        let wrap = |inner, _| Dicom::row(&[1]).items(Tag(0x0029, 0x1001), &[inner]);
        (0..depth).fold(Dicom::empty(), wrap).file()
    };
    assert!(decode(&nested(MAX_NESTING)).is_ok());
    says(refusal(&nested(MAX_NESTING + 1)), "nested");

    let mut file = jpeg(film());
    file.splice(2..2, encoders::segment(0xFE, &[]).repeat(MAX_SEGMENTS));
    says(refusal(&file), "segments");
}

#[test]
fn file_size_and_inflated_size_are_limited() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse");
    let mut file = File::create(&path).unwrap();
    file.write_all(&Dicom::row(&[1]).file()).unwrap();
    file.set_len(MAX_BYTES + 1).unwrap();
    says(read(&path).unwrap_err().to_string(), "too large");
    assert!(read_tags(&path).is_ok());

    let meta = Dicom::empty().text(tags::TRANSFER_SYNTAX_UID, DEFLATED).bare();
    let zeros = deflate(&vec![0; 1 << 20], (MAX_BYTES >> 20) as usize + 1);
    says(refusal(&[meta, zeros].concat()), "inflates");
}
