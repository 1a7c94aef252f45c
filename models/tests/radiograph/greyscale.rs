//! From stored values to shades.

use dicom_dictionary_std::tags;

use crate::builder::{BIG_ENDIAN, Dicom, EXPLICIT, IMPLICIT, Value};

/// Shows 100 as black and 355 as white, one shade a value.
fn windowed(pixels: &[u16]) -> Dicom {
    Dicom::row(pixels).window("228", "256")
}

#[test]
fn a_linear_window_clips_at_both_ends() {
    assert_eq!(windowed(&[0, 100, 101, 354, 355, 4095]).shown(), [0, 0, 1, 254, 255, 255]);
}

#[test]
fn inversion_happens_once_and_after_the_window() {
    let with = |photometric, shape| {
        let image = windowed(&[0, 110, 4095]).text(tags::PHOTOMETRIC_INTERPRETATION, photometric);
        image.text(tags::PRESENTATION_LUT_SHAPE, shape).shown()
    };
    assert_eq!(with("MONOCHROME1", ""), [255, 245, 0]);
    assert_eq!(with("MONOCHROME1", "INVERSE"), [255, 245, 0]);
    assert_eq!(with("MONOCHROME2", "INVERSE"), [255, 245, 0]);
    assert_eq!(with("MONOCHROME2", "IDENTITY"), [0, 10, 255]);
}

#[test]
fn rescale_comes_before_the_window() {
    let with = |slope, intercept| {
        let image = windowed(&[100, 120, 200]).text(tags::RESCALE_SLOPE, slope);
        image.text(tags::RESCALE_INTERCEPT, intercept).shown()
    };
    assert_eq!(with("2", "-50"), [50, 90, 250]);
    assert_eq!(with("-0,5", "300"), [150, 140, 100]);
    assert_eq!(with("0", "0"), [0, 20, 100]);
}

#[test]
fn a_modality_table_replaces_rescale_and_may_start_below_zero() {
    let pixels = [-9i16, -1, 0, 1, 9].map(i16::cast_unsigned);
    let table = Dicom::lut([3, 0xFFFF, 16], &[110, 300, 150]);
    for syntax in [IMPLICIT, EXPLICIT, BIG_ENDIAN] {
        for defined in [false, true] {
            let sequence = Value::Sequence { items: vec![table.clone()], defined };
            let image = windowed(&pixels).signed().text(tags::RESCALE_SLOPE, "7").syntax(syntax);
            let image = image.set(tags::MODALITY_LUT_SEQUENCE, sequence);
            assert_eq!(image.shown(), [10, 10, 200, 50, 50]);
        }
    }
}

#[test]
fn the_first_of_several_windows_is_applied() {
    assert_eq!(Dicom::row(&[110, 300]).window("228\\2000", "256\\50").shown(), [10, 200]);
}

#[test]
fn the_first_voi_table_is_applied_and_the_window_is_not() {
    let tables = [Dicom::lut([3, 200, 16], &[0, 13107, 65535]), Dicom::lut([2, 200, 16], &[9, 0])];
    let image = windowed(&[200, 201, 202]).items(tags::VOILUT_SEQUENCE, &tables);
    assert_eq!(image.shown(), [0, 51, 255]);
}

#[test]
fn voi_entries_are_unsigned_and_scaled_by_their_real_range() {
    let with = |table| Dicom::row(&[0, 1, 2]).items(tags::VOILUT_SEQUENCE, &[table]).shown();
    assert_eq!(with(Dicom::lut([3, 0, 16], &[0, 819, 4095])), [0, 51, 255]);
    assert_eq!(with(Dicom::lut([3, 0, 12], &[0, 13107, 65535])), [0, 51, 255]);
    let as_signed = Value::Words("SS", vec![0, 52428, 65535]);
    assert_eq!(with(Dicom::lut([3, 0, 16], &[]).set(tags::LUT_DATA, as_signed)), [0, 204, 255]);
    // Entries of eight bits, two to a word.
    assert_eq!(with(Dicom::lut([4, 0, 8], &[0x0700, 0xFF09])), [0, 7, 9]);
}

#[test]
fn a_table_of_length_zero_has_65536_entries() {
    let table = Dicom::lut([0, 0, 16], &(0..=u16::MAX).rev().collect::<Vec<_>>());
    let image = Dicom::row(&[0, 13107, 65535]).bits(16, 16).items(tags::VOILUT_SEQUENCE, &[table]);
    assert_eq!(image.shown(), [255, 204, 0]);
}

#[test]
fn a_voi_table_may_start_below_zero_after_rescaling() {
    let image = Dicom::row(&[0, 1, 2]).text(tags::RESCALE_INTERCEPT, "-2").syntax(IMPLICIT);
    let table = Dicom::lut([3, 0xFFFE, 16], &[0, 1, 5]);
    assert_eq!(image.items(tags::VOILUT_SEQUENCE, &[table]).shown(), [0, 51, 255]);
}

#[test]
fn a_broken_voi_table_gives_way_to_the_window() {
    let too_short = Dicom::lut([4096, 0, 16], &[0, 9]);
    let flat = Dicom::lut([2, 110, 16], &[7, 7]);
    let beside_the_values = Dicom::lut([2, 4000, 16], &[0, 9]);
    for table in [too_short, flat, beside_the_values, Dicom::empty()] {
        assert_eq!(windowed(&[110, 300]).items(tags::VOILUT_SEQUENCE, &[table]).shown(), [10, 200]);
    }
    let garbage = Value::Bytes("SQ", vec![1; 10]);
    assert_eq!(windowed(&[110, 300]).set(tags::VOILUT_SEQUENCE, garbage).shown(), [10, 200]);
}

#[test]
fn the_voi_function_is_honoured() {
    let with = |function| {
        let image = Dicom::row(&[5, 9, 11, 14, 15]).window("10", "10");
        image.text(tags::VOILUT_FUNCTION, function).shown()
    };
    assert_eq!(with("LINEAR"), [0, 113, 170, 255, 255]);
    assert_eq!(with("LINEAR_EXACT")[..3], [0, 102, 153]);
    assert_eq!(with("SIGMOID"), [30, 102, 153, 212, 225]);
}

#[test]
fn without_a_usable_window_the_values_present_are_spread() {
    let image = Dicom::row(&[1000, 1400, 3000]).bits(16, 16);
    assert_eq!(image.shown(), [0, 51, 255]);
    for (centre, width) in [("0", "0"), ("NaN", "100"), ("60000", "100"), ("", "")] {
        assert_eq!(image.clone().window(centre, width).shown(), [0, 51, 255]);
    }
}

#[test]
fn eight_bits_without_a_window_are_shown_as_they_are() {
    let pixels = Value::Bytes("OB", vec![10, 20, 30]);
    assert_eq!(Dicom::row(&[0; 3]).bits(8, 8).set(tags::PIXEL_DATA, pixels).shown(), [10, 20, 30]);
}

#[test]
fn padding_is_black_and_does_not_affect_scaling() {
    let image = Dicom::row(&[4095, 100, 120, 200]).word(tags::PIXEL_PADDING_VALUE, 4095);
    assert_eq!(image.shown(), [0, 0, 51, 255]);

    let negative = Dicom::row(&[0, 9, 100, 120, 200])
        .text(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME1")
        .word(tags::PIXEL_PADDING_VALUE, 9)
        .word(tags::PIXEL_PADDING_RANGE_LIMIT, 0);
    assert_eq!(negative.shown(), [0, 0, 255, 204, 0]);

    let outside = (-2000i16).cast_unsigned();
    let signed = Dicom::row(&[outside, 0, 1, 5]).signed().word(tags::PIXEL_PADDING_VALUE, outside);
    assert_eq!(signed.shown(), [0, 0, 51, 255]);
}

#[test]
fn bits_outside_those_stored_are_masked_before_the_sign_is_extended() {
    let image = Dicom::row(&[0x8005, 0x1FFF, 0x0800]);
    assert_eq!(image.stored(), [5, 4095, 2048]);
    assert_eq!(image.clone().signed().stored(), [5, -1, -2048]);
    assert_eq!(image.word(tags::HIGH_BIT, 15).stored(), [0x800, 0x1FF, 0x080]);
}
