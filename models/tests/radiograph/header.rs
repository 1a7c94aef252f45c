//! The tags, alone and with the picture.

use std::fs;

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::{ReadError, Tags, decode, read, read_tags};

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
    for (stated, birth) in
        [("000Y", ""), ("999Y", ""), ("old", ""), ("", "18000101"), ("", "20200101")]
    {
        assert_eq!(age(stated, birth), None, "{stated} {birth}");
    }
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
