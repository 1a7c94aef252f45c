//! Windows that clip, shutters and mirror images, on a picture large enough to judge them by.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use plainfilm_models::radiograph::{Radiograph, decode, decode_shown};

use crate::builder::{Dicom, Value};

const SIDE: u16 = 100;

/// From the row and the column, which count from 1.
fn drawn(value: impl Fn(u16, u16) -> u16) -> Dicom {
    let pixels: Vec<u16> = (0..SIDE * SIDE).map(|at| value(at / SIDE + 1, at % SIDE + 1)).collect();
    Dicom::row(&pixels).size(SIDE, SIDE).bits(16, 16)
}

/// From 1000 to 2999, in every part of the picture.
fn texture(row: u16, column: u16) -> u16 {
    1000 + (row * 211 + column * 37) % 2000
}

#[test]
fn a_window_that_clips_the_middle_is_undone_and_one_that_clips_the_border_is_not() {
    let whole = drawn(texture).shown();
    for (centre, width) in [("2000", "1000"), ("1800", "2000"), ("2200", "2000"), ("3000", "40")] {
        for function in ["LINEAR", "LINEAR_EXACT"] {
            let tight = drawn(texture).window(centre, width).text(tags::VOILUT_FUNCTION, function);
            assert_eq!(tight.shown(), whole, "{centre} {width}");
        }
    }
    let sigmoid = drawn(texture).window("2000", "500").text(tags::VOILUT_FUNCTION, "SIGMOID");
    assert_ne!(sigmoid.shown(), whole);

    let bordered = drawn(|row, column| if column <= 12 { row } else { texture(row, column) });
    let shown = bordered.window("2000", "2000").shown();
    assert_eq!((shown[9900], shown[50]), (0, whole[50]));

    // A shield has one value, so clipping it loses nothing.
    let shielded = drawn(|row, column| if row > 60 { 4000 } else { texture(row, column) });
    assert_eq!(shielded.window("2000", "2000").shown()[..6000], whole[..6000]);

    let hot = drawn(|row, column| if row + column == 2 { 65535 } else { texture(row, column) });
    assert!(hot.window("2000", "1000").shown()[1..].iter().any(|&shade| shade > 160));
}

/// The largest difference between what the model gets from the two, on a scale of 0 to 255.
fn gap_for_model(one: &Dicom, other: &Dicom) -> u16 {
    let [one, other] = [one, other].map(|it| decode(&it.file()).unwrap().picture.pixels);
    one.into_iter().zip(other).map(|(a, b)| a.abs_diff(b) / 257).max().unwrap()
}

#[test]
fn no_linear_window_changes_what_the_model_gets() {
    let bordered = |row, column| if column <= 12 { 200 + row } else { texture(row, column) };
    for photometric in ["MONOCHROME1", "MONOCHROME2"] {
        let bare = drawn(bordered).text(tags::PHOTOMETRIC_INTERPRETATION, photometric);
        // The first clips the border and just under 2% of the middle, which a viewer accepts.
        for (centre, width) in [("2000", "1970"), ("2500", "9000"), ("2000", "500")] {
            for function in ["LINEAR", "LINEAR_EXACT", "SIGMOID"] {
                let windowed =
                    bare.clone().window(centre, width).text(tags::VOILUT_FUNCTION, function);
                let radiograph = decode(&windowed.file()).unwrap();
                let is_unchanged = radiograph.picture == decode(&bare.file()).unwrap().picture;
                assert_eq!(is_unchanged, function != "SIGMOID", "a sigmoid is a tone curve");

                let mut pixels = radiograph.picture.pixels;
                radiograph.window.inspect(|window| window.apply(&mut pixels));
                let shown = decode_shown(&windowed.file()).unwrap().pixels;
                // Where a sigmoid is flat, several values share one shade of the model's.
                let allowed = u16::from(function == "SIGMOID");
                assert!(
                    pixels.iter().zip(shown).all(|(own, shown)| own.abs_diff(shown) <= allowed)
                );
            }
        }
        assert_ne!(bare.clone().window("2000", "1970").shown(), bare.shown());
    }
}

#[test]
fn padding_stays_black_when_a_wide_window_is_applied_afterwards() {
    let padded = drawn(|row, column| if column <= 12 { 5 } else { texture(row, column) });
    let file = padded.word(tags::PIXEL_PADDING_VALUE, 5).window("2000", "9000").file();
    let Radiograph { mut picture, window, .. } = decode(&file).unwrap();
    window.unwrap().apply(&mut picture.pixels);
    assert_eq!([picture.pixels[0], decode_shown(&file).unwrap().pixels[0]], [0, 0]);
}

#[test]
fn a_table_gives_the_model_its_curve_and_not_its_clipping() {
    let with_table = |entry: fn(u16) -> u16| {
        let table = Dicom::lut([4096, 0, 16], &(0..4096).map(entry).collect::<Vec<_>>());
        drawn(texture).items(tags::VOILUT_SEQUENCE, &[table])
    };
    let clipping = with_table(|value| value.clamp(1300, 2700));
    assert_ne!(clipping.shown(), drawn(texture).shown());
    assert_eq!(gap_for_model(&clipping, &drawn(texture)), 0);

    let squared = |value: u16| (u32::from(value).pow(2) >> 8) as u16;
    let toned = drawn(|row, column| squared(texture(row, column)));
    assert_eq!(gap_for_model(&with_table(squared), &toned), 0);
    assert!(gap_for_model(&drawn(texture), &toned) > 20);
}

#[test]
fn a_label_far_outside_the_values_does_not_flatten_the_models_picture() {
    let labelled = |shade| {
        drawn(|row, column| if row < 8 && column < 20 { shade } else { texture(row, column) })
    };
    assert_eq!(gap_for_model(&labelled(65535).window("2000", "2000"), &labelled(2999)), 0);
}

#[test]
fn a_table_that_covers_only_a_dead_pixel_gives_way() {
    let dead = drawn(|row, column| if row + column == 100 { 0 } else { texture(row, column) });
    let table = |first| {
        [Dicom::lut([2000, first, 16], &(0..2000).map(|at| at / 8 * (at / 8)).collect::<Vec<_>>())]
    };
    let windowed = dead.window("2000", "2200");
    let missing = [Dicom::lut([256, 0, 16], &(0..256).collect::<Vec<_>>())];
    assert_eq!(windowed.clone().items(tags::VOILUT_SEQUENCE, &missing).shown(), windowed.shown());
    assert_ne!(
        windowed.clone().items(tags::VOILUT_SEQUENCE, &table(1000)).shown(),
        windowed.shown()
    );
}

#[test]
fn shutters_of_every_shape_hide_their_outside_and_keep_it_from_the_scaling() {
    let in_rectangle = |row, column| (11..=90).contains(&row) && (21..=70).contains(&column);
    let in_circle =
        |row: u16, column: u16| row.abs_diff(40).pow(2) + column.abs_diff(55).pow(2) <= 900;
    let hidden = |at: u16| u16::from(at % 100 < 40) << (at % 16);
    let bitmap =
        (0..625).map(|word| (word * 16..word * 16 + 16).map(hidden).sum()).collect::<Vec<_>>();
    let shuttered = |shape: &str, shows: &dyn Fn(u16, u16) -> bool| {
        let image =
            drawn(|row, column| if shows(row, column) { texture(row, column) } else { 60000 })
                .text(tags::SHUTTER_SHAPE, shape)
                .text(tags::SHUTTER_LEFT_VERTICAL_EDGE, "21")
                .text(tags::SHUTTER_RIGHT_VERTICAL_EDGE, "70")
                .text(tags::SHUTTER_UPPER_HORIZONTAL_EDGE, "11")
                .text(tags::SHUTTER_LOWER_HORIZONTAL_EDGE, "90")
                .text(tags::CENTER_OF_CIRCULAR_SHUTTER, "40\\55")
                .text(tags::RADIUS_OF_CIRCULAR_SHUTTER, "30")
                .text(tags::VERTICES_OF_THE_POLYGONAL_SHUTTER, "10\\-5\\115\\100\\10\\100")
                .word(tags::SHUTTER_OVERLAY_GROUP, 0x6002)
                .word(Tag(0x6002, 0x0010), SIDE)
                .word(Tag(0x6002, 0x0011), SIDE)
                .set(Tag(0x6002, 0x3000), Value::Words("OW", bitmap.clone()));
        let padded = drawn(|row, column| if shows(row, column) { texture(row, column) } else { 0 });
        assert_eq!(image.shown(), padded.word(tags::PIXEL_PADDING_VALUE, 0).shown(), "{shape}");
    };
    shuttered("RECTANGULAR", &in_rectangle);
    shuttered("CIRCULAR", &in_circle);
    shuttered("POLYGONAL", &|row, column| row >= 10 && row <= column + 15);
    shuttered("BITMAP", &|_, column| column > 40);
    shuttered("CIRCULAR\\RECTANGULAR", &|row, at| in_circle(row, at) && in_rectangle(row, at));

    let unfilled = drawn(texture).text(tags::SHUTTER_SHAPE, "CIRCULAR\\RECTANGULAR");
    let zeros = unfilled
        .text(tags::CENTER_OF_CIRCULAR_SHUTTER, "0\\0")
        .text(tags::RADIUS_OF_CIRCULAR_SHUTTER, "0");
    assert_eq!(zeros.shown(), drawn(texture).shown());
}

#[test]
fn a_mirror_image_is_set_right_at_any_quarter_turn() {
    let shown =
        |orientation| Dicom::row(&[0, 9]).text(tags::PATIENT_ORIENTATION, orientation).shown();
    for mirrored in ["R\\F", "L\\H", "F\\L", "H\\R", "rp\\ FA"] {
        assert_eq!(shown(mirrored), [255, 0], "{mirrored}");
    }
    for other in ["L\\F", "R\\H", "F\\R", "H\\L", "A\\F", "P\\F", "R", ""] {
        assert_eq!(shown(other), [0, 255], "{other}");
    }
}
