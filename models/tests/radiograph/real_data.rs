//! Public DICOM files, against the hashes in their index and against pydicom.

use std::path::PathBuf;
use std::{env, fs};

use plainfilm_models::radiograph::{ReadError, read, read_shown, read_tags, stored_pixels};
use sha2::{Digest, Sha256};

use crate::peers::{distance, pydicom};

/// Transfer syntaxes whose decoders may round differently.
const LOSSY: [&str; 3] =
    [",1.2.840.10008.1.2.4.50,", ",1.2.840.10008.1.2.4.51,", ",1.2.840.10008.1.2.4.91,"];

struct Row {
    file: PathBuf,
    lossy: bool,
    hash: String,
}

fn folder() -> PathBuf {
    PathBuf::from(env::var_os("PLAINFILM_DATA").expect("PLAINFILM_DATA names the data folder"))
        .join("dicom")
}

fn index() -> Vec<Row> {
    let index = fs::read_to_string(folder().join("index.csv")).unwrap();
    // Only columns between the first and the last are ever quoted.
    let row = |line: &str| Row {
        file: folder().join(line.split_once(',').unwrap().0),
        lossy: LOSSY.iter().any(|syntax| line.contains(syntax)),
        hash: line.rsplit_once(',').unwrap().1.into(),
    };
    index.lines().skip(1).map(row).collect()
}

#[test]
#[ignore = "needs the real data"]
fn exactly_decodable_pixels_match_their_hashes() {
    let rows: Vec<_> =
        index().into_iter().filter(|row| !row.lossy && !row.hash.is_empty()).collect();
    assert_eq!(rows.len(), 33);
    for Row { file, hash, .. } in rows {
        let pixels = stored_pixels(&fs::read(&file).unwrap());
        let pixels = pixels.unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let bytes: Vec<u8> = pixels.into_iter().flat_map(i32::to_le_bytes).collect();
        assert_eq!(format!("{:x}", Sha256::digest(bytes))[..16], hash, "{file:?}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn lossy_pixels_are_within_rounding_of_pydicoms() {
    let rows = index().into_iter().filter(|row| row.lossy && !row.hash.is_empty());
    let files: Vec<_> = rows.map(|row| row.file).collect();
    assert_eq!(files.len(), 9);
    let theirs = pydicom("decode", &files);
    for file in files {
        let distance = distance(&file, &theirs);
        assert!(distance <= 1, "{file:?} is {distance} away");
    }
}

#[test]
#[ignore = "needs the real data"]
fn every_file_gives_its_tags_and_a_picture_if_it_holds_one() {
    for Row { file, lossy, hash } in index() {
        let tags = read_tags(&file);
        match read(&file) {
            Ok(radiograph) => {
                assert_eq!(radiograph.tags, tags.unwrap(), "{file:?}");
                let pixels = radiograph.picture.pixels;
                assert!(pixels.iter().any(|&pixel| pixel != pixels[0]), "{file:?} is blank");
            }
            Err(ReadError::NoPixels | ReadError::MissingPixels) if hash.is_empty() && !lossy => {}
            Err(error) => panic!("{file:?}: {error}"),
        }
    }
    for report in ["pydicom/test-SR.dcm", "highdicom/sr_document.dcm"] {
        assert!(matches!(read(&folder().join(report)), Err(ReadError::NoPixels)));
    }
}

#[test]
#[ignore = "needs the real data"]
fn one_film_looks_the_same_in_two_lossy_encodings() {
    let picture = |name: &str| read_shown(&folder().join(name)).unwrap().pixels;
    for (a, b) in [("RG2_JPLY", "RG2_J2KI"), ("RG1_JLSN", "RG1_J2KI")] {
        let (a, b) = (picture(&format!("wg04/{a}.dcm")), picture(&format!("wg04/{b}.dcm")));
        let total: f64 = a.iter().zip(&b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        assert!(total / a.len() as f64 / 65535.0 < 0.005);
    }
}
