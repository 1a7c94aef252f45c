//! The tags, alone and with the picture.

use std::fs;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::{
    Origin, ReadError, SpecialView, Tags, ViewPosition, decode, read, read_header, read_tags,
};

use crate::builder::{DEFLATED, Dicom, EXPLICIT, IMPLICIT, Value};
use crate::encoders::{film, png};

fn tags_of(values: &[(Tag, &str)]) -> Tags {
    let image = values.iter().fold(Dicom::row(&[1]), |image, &(tag, text)| image.text(tag, text));
    decode(&image.file()).unwrap().tags.unwrap()
}

fn tags_on_disk(bytes: &[u8]) -> Result<Option<Tags>, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read_tags(file.path())
}

#[test]
fn tags_are_read_without_padding_and_debug_hides_the_patient() {
    let found = tags_of(&[
        (tags::STUDY_INSTANCE_UID, "1.2.3\0"),
        (tags::PATIENT_NAME, "secret^A "),
        (tags::PATIENT_ID, "secret7"),
        (tags::MODALITY, "dx"),
        (tags::BODY_PART_EXAMINED, "  "),
    ]);
    let expected = Tags {
        study_uid: Some("1.2.3".into()),
        patient_name: Some("secret^A".into()),
        patient_id: Some("secret7".into()),
        patient: found.patient.clone(),
        modality: Some("DX".into()),
        ..Tags::default()
    };
    assert_eq!(found, expected);
    assert!(!format!("{found:?}").contains("secret"));
}

#[test]
fn ages() {
    let age = |age, birth| {
        let dates = [(tags::PATIENT_BIRTH_DATE, birth), (tags::STUDY_DATE, "20190301")];
        tags_of(&[(tags::PATIENT_AGE, age), dates[0], dates[1]]).age_years
    };
    assert_eq!(age("62", ""), Some(62.0));
    assert_eq!(age("047Y", "20100101"), Some(47.0));
    assert_eq!(age("018M", ""), Some(1.5));
    assert!((age("026W", "").unwrap() - 0.5).abs() < 0.01);
    assert!((age("073D", "").unwrap() - 0.2).abs() < 0.01);
    assert_eq!(age("", "20010301"), Some(18.0));
    assert!(age("", "2001.03.02").unwrap() < 18.0);
    let undated_study = [(tags::CONTENT_DATE, "20190301"), (tags::PATIENT_BIRTH_DATE, "20010301")];
    assert_eq!(tags_of(&undated_study).age_years, Some(18.0));
    assert_eq!(age("000Y", "20190301"), Some(0.0));
    assert_eq!(age("000Y", "19790301"), Some(40.0));
    for (stated, years) in
        [("7 YRS", 7.0), ("7 years old", 7.0), ("18 mos", 1.5), ("7Y 6M", 7.5), ("7,5 ans", 7.5)]
    {
        assert_eq!(age(stated, ""), Some(years), "{stated}");
    }
    for birth in [
        "2012-02-04",
        "2012/2/4",
        "04.02.2012",
        "02/24/2012",
        "20120204T0815",
        "02/04/2012",
        "2012",
    ] {
        assert!((6.5..7.5).contains(&age("", birth).unwrap()), "{birth}");
    }
    for date in ["00010101", "11111111", "19000101", "19700101", "20000101", "99991231"] {
        let dates = [(tags::PATIENT_BIRTH_DATE, date), (tags::STUDY_DATE, date)];
        assert_eq!(tags_of(&dates).age_years, None, "{date}");
    }
    for (stated, birth) in
        [("000Y", ""), ("999Y", ""), ("old", ""), ("", "19000101"), ("", "20200101")]
    {
        assert_eq!(age(stated, birth), None, "{stated} {birth}");
    }
}

#[test]
fn a_view_may_be_only_a_code_and_may_be_special() {
    let coded = |value, meaning| {
        let code = Dicom::empty().text(tags::CODE_VALUE, value).text(tags::CODE_MEANING, meaning);
        let found = decode(&Dicom::row(&[1]).items(tags::VIEW_CODE_SEQUENCE, &[code]).file());
        found.unwrap().tags.map(|tags| (tags.view_position, tags.special_view)).unwrap()
    };
    assert_eq!(coded("R-10206", "von vorn"), (Some(ViewPosition::Ap), None));
    assert_eq!(coded("1", "postero-anterior"), (Some(ViewPosition::Pa), None));
    assert_eq!(coded("399356000", "right anterior oblique"), (None, Some(SpecialView::Oblique)));

    let special = |tag, text| tags_of(&[(tag, text)]).special_view;
    assert_eq!(special(tags::VIEW_POSITION, "AP LLD"), Some(SpecialView::Decubitus));
    assert_eq!(special(tags::SERIES_DESCRIPTION, "Chest, lordotic"), Some(SpecialView::Lordotic));
    assert_eq!(special(tags::SERIES_DESCRIPTION, "Chest PA"), None);
}

#[test]
fn a_units_ordinary_image_may_call_itself_derived() {
    let origin = |kind, description| {
        tags_of(&[(tags::IMAGE_TYPE, kind), (tags::SERIES_DESCRIPTION, description)]).origin
    };
    assert_eq!(origin("DERIVED\\PRIMARY", "Chest"), Origin::Exposure);
    assert_eq!(origin("ORIGINAL\\PRIMARY", "Chest for bone"), Origin::Exposure);
    assert_eq!(origin("DERIVED\\SECONDARY", "CAD"), Origin::Copy);
    assert_eq!(origin("DERIVED\\PRIMARY", "Soft tissue"), Origin::Subtraction);
}

#[test]
fn the_view_and_the_spacing() {
    let view = |tag, text| tags_of(&[(tag, text)]).view_position;
    assert_eq!(view(tags::VIEW_POSITION, "ap supine"), Some(ViewPosition::Ap));
    assert_eq!(view(tags::PATIENT_POSITION, "PA"), Some(ViewPosition::Pa));
    assert_eq!(view(tags::PATIENT_POSITION, "HFS"), None);

    let spacing = |stated, at_detector, calibration| {
        let found = tags_of(&[
            (tags::PIXEL_SPACING, stated),
            (tags::IMAGER_PIXEL_SPACING, at_detector),
            (tags::PIXEL_SPACING_CALIBRATION_TYPE, calibration),
        ]);
        found.pixel_spacing.map(|it| (it.down_mm, it.across_mm, it.calibrated))
    };
    assert_eq!(spacing("", "0.2\\0,1", ""), Some((0.2, 0.1, false)));
    assert_eq!(spacing("0.2\\0.2", "0.2\\0.2", ""), Some((0.2, 0.2, false)));
    assert_eq!(spacing("0.18\\0.18", "0.2\\0.2", ""), Some((0.18, 0.18, true)));
    assert_eq!(spacing("0.2", "", "FIDUCIAL"), Some((0.2, 0.2, true)));
    assert_eq!(spacing("0\\0", "", "GEOMETRY"), None);
}

#[test]
fn the_order_is_read_from_the_first_request_where_the_data_set_lacks_it() {
    let reason = Dicom::empty().text(tags::CODE_MEANING, "Cough");
    let request = Dicom::empty()
        .text(tags::ACCESSION_NUMBER, "inner")
        .text(tags::REQUESTED_PROCEDURE_PRIORITY, "STAT")
        .items(tags::REASON_FOR_REQUESTED_PROCEDURE_CODE_SEQUENCE, &[reason]);
    let image = Dicom::row(&[1])
        .text(tags::ACCESSION_NUMBER, "outer")
        .text(tags::REQUESTED_PROCEDURE_PRIORITY, "")
        .items(tags::REQUEST_ATTRIBUTES_SEQUENCE, &[request]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, image.file()).unwrap();
    let header = read_header(file.path()).unwrap().unwrap();
    let read = [
        tags::ACCESSION_NUMBER,
        tags::REQUESTED_PROCEDURE_PRIORITY,
        tags::REASON_FOR_REQUESTED_PROCEDURE_CODE_SEQUENCE,
    ];
    assert_eq!(read.map(|tag| header.wording(tag).unwrap()), ["outer", "STAT", "Cough"]);
}

#[test]
fn the_first_character_set_returns_after_each_delimiter_of_a_name() {
    let image = Dicom::row(&[1])
        .text(tags::SPECIFIC_CHARACTER_SET, "ISO 2022 IR 100\\ISO 2022 IR 144")
        .set(tags::PATIENT_NAME, Value::Bytes("PN", b"\xC4=\x1B-L\xC4^\xC4=\x1B-L\xC4".to_vec()))
        .set(tags::PATIENT_ID, Value::Bytes("LO", b"\x1B-L\xC4=\xC4".to_vec()));
    let found = decode(&image.file()).unwrap().tags.unwrap();
    assert_eq!([found.patient_name.unwrap(), found.patient_id.unwrap()], ["Ä=Ф^Ä=Ф", "Ф=Ф"]);
}

#[test]
fn for_processing_comes_from_the_class_or_the_intent() {
    let raw_class = uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING;
    assert!(tags_of(&[(tags::SOP_CLASS_UID, raw_class)]).for_processing);
    assert!(tags_of(&[(tags::PRESENTATION_INTENT_TYPE, "FOR PROCESSING")]).for_processing);
    assert!(!tags_of(&[(tags::PRESENTATION_INTENT_TYPE, "FOR PRESENTATION")]).for_processing);
}

#[test]
fn text_is_decoded_as_declared_and_escaped_where_that_fails() {
    for (declared, bytes, expected) in [
        ("ISO_IR 100", &b"\xC41"[..], "Ä1"),
        ("iso-ir 144", b"\xC41", "Ф1"),
        ("ISO_IR 203", b"\xBC", "Œ"),
        ("\\ISO 2022 IR 58", b"Li=\x1B$)A\xC0\xEE", "Li=李"),
        // Both bytes of this kanji are also separators of a name.
        ("\\ISO 2022 IR 87", b"\x1B$B=^\x1B(B^A", "殉^A"),
        ("", b"\xC41", "\\xc41"),
        ("NO SUCH SET", b"\xD61", "\\xd61"),
        ("ISO_IR 192", b"\xC41", "\\xc41"),
        ("\\ISO 2022 IR 87", b"\x1B$B;3;", "\\x1b$B;3;"),
    ] {
        let image = Dicom::row(&[1])
            .text(tags::SPECIFIC_CHARACTER_SET, declared)
            .set(tags::PATIENT_ID, Value::Bytes("LO", bytes.to_vec()));
        assert_eq!(decode(&image.file()).unwrap().tags.unwrap().patient_id.unwrap(), expected);
    }
}

#[test]
fn tags_are_found_behind_a_long_header_and_before_damaged_pixels() {
    let noise =
        |count: u32| (0..count).map(|at| (at.wrapping_pow(3) / 977) as u16).collect::<Vec<_>>();
    for syntax in [IMPLICIT, EXPLICIT, DEFLATED] {
        let image = Dicom::row(&noise(5000))
            .set(Tag(0x0009, 0x1001), Value::Words("OW", noise(100_000)))
            .text(tags::STUDY_INSTANCE_UID, "1.25");
        let file = image.syntax(syntax).file();
        let cut = &file[..file.len() - 100];
        assert!(matches!(decode(cut), Err(ReadError::Truncated)), "{syntax}");
        assert_eq!(tags_on_disk(cut).unwrap().unwrap().study_uid.unwrap(), "1.25");
        assert!(matches!(tags_on_disk(&file[..50_000]), Err(ReadError::Truncated)));
    }
}

#[test]
fn content_decides_the_kind_and_a_png_has_no_tags() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["IM0001", "a.DCM", "b.png", "c.jpg"] {
        let path = folder.path().join(name);
        fs::write(&path, Dicom::row(&[1]).file()).unwrap();
        assert!(read(&path).unwrap().tags.is_some());
        fs::write(&path, png(film())).unwrap();
        assert!(read(&path).unwrap().tags.is_none());
        assert!(read_tags(&path).unwrap().is_none());
    }
}
