//! Mutated files give a picture or a one-line error, and never rely on a caught panic.

use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::decode;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::builder::{BIG_ENDIAN, DEFLATED, Dicom, EXPLICIT, IMPLICIT, Value};
use crate::encoders::{self, film};

/// Overwrites, inserts and removes bytes of each seed, and reads what `wrap` makes of the result.
pub fn survives_mutation(seeds: &[Vec<u8>], cases: u32, wrap: impl Fn(&[u8]) -> Vec<u8>) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let byte = prop_oneof![any::<u8>(), select(vec![0, 1, 0x7F, 0x80, 0xFE, 0xFF])];
    let mutations = (0..seeds.len(), vec((any::<Index>(), 0..8u8, byte), 1..6));
    let outcome = TestRunner::new(config).run(&mutations, |(seed, edits)| {
        let mut bytes = seeds[seed].clone();
        for (at, kind, byte) in edits {
            let at = at.index(bytes.len());
            match kind {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.drain(at..=at)),
                _ => bytes[at] = byte,
            }
        }
        match decode(&wrap(&bytes)).map(|radiograph| radiograph.picture) {
            Ok(picture) => {
                prop_assert_eq!(picture.pixels.len(), (picture.width * picture.height) as usize);
            }
            Err(error) => {
                let message = error.to_string();
                prop_assert!(!message.contains("gave up"), "a decoder panicked");
                prop_assert!(!message.contains(char::is_control), "{message:?}");
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn data_sets() {
    let table = Dicom::lut([4, 0, 16], &[0, 1, 2, 3]);
    let image = Dicom::row(&[0, 1, 2, 3, 4, 5])
        .size(2, 3)
        .signed()
        .window("2", "4")
        .text(tags::PATIENT_AGE, "047Y")
        .text(tags::PATIENT_BIRTH_DATE, "19700101")
        .text(tags::STUDY_DATE, "20170101")
        .text(tags::RESCALE_SLOPE, "1e300")
        .word(tags::PIXEL_PADDING_VALUE, 5)
        .set(
            tags::MODALITY_LUT_SEQUENCE,
            Value::Sequence { items: vec![table.clone()], defined: true },
        )
        .items(tags::VOILUT_SEQUENCE, &[table]);
    let colour = Dicom::row(&[1, 2, 3, 4, 5, 6])
        .size(2, 3)
        .bits(8, 8)
        .word(tags::SAMPLES_PER_PIXEL, 3)
        .text(tags::PHOTOMETRIC_INTERPRETATION, "YBR_FULL_422");
    let fragmented =
        image.clone().size(4, 4).compressed(uids::JPEGLS_LOSSLESS, &encoders::jpeg_ls());
    let mut seeds = vec![colour.bare(), fragmented.file()];
    for syntax in [IMPLICIT, EXPLICIT, BIG_ENDIAN, DEFLATED] {
        seeds.push(image.clone().syntax(syntax).file().split_off(128));
    }
    survives_mutation(&seeds, 6000, <[u8]>::to_vec);
}

#[test]
fn compressed_frames() {
    let samples: Vec<u16> = (0..16).map(|at| at * at * 200).collect();
    let small = image::imageops::crop_imm(&film(), 0, 0, 4, 4).to_image();
    let jpegs = [
        encoders::jpeg_ls(),
        encoders::lossless_jpeg(&samples, 4, 4, 2, 0),
        encoders::twelve_bit_jpeg(small.clone()),
    ];
    for (syntax, seeds) in [
        (uids::JPEG_LOSSLESS, jpegs.to_vec()),
        (uids::RLE_LOSSLESS, vec![encoders::rle(&[vec![1; 16], small.into_raw()])]),
        (uids::JPEG2000, vec![encoders::jpeg2000_header(4, 4)]),
    ] {
        let image = Dicom::row(&[]).size(4, 4);
        let cases = 2000 * seeds.len() as u32;
        survives_mutation(&seeds, cases, |frame| image.clone().compressed(syntax, frame).file());
    }
}

#[test]
fn plain_files() {
    survives_mutation(&[encoders::png(film()), encoders::jpeg(film())], 1000, <[u8]>::to_vec);
}
