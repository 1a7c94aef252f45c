//! Images that other implementations compressed: CharLS, OpenJPEG and pydicom's RLE.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use plainfilm_models::radiograph::{ReadError, decode, read, read_reduced, stored_pixels};
use tempfile::TempDir;

use crate::encoders::{find, largest_difference};
use crate::fuzz::survives_mutation;

/// Runs `pixels.py`, and gives the folder that it wrote to.
pub fn pydicom(command: &str, files: &[PathBuf]) -> TempDir {
    let python = env::var_os("PLAINFILM_PYTHON").expect("PLAINFILM_PYTHON names the interpreter");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/peers/pixels.py");
    let folder = tempfile::tempdir().unwrap();
    let mut process = Command::new(python);
    let output = process.arg(script).arg(command).arg(folder.path()).args(files).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

/// How far our stored values are, at most, from those that pydicom wrote to `folder`.
pub fn distance(file: &Path, folder: &TempDir) -> u32 {
    let theirs = folder.path().join(file.with_extension("i32").file_name().unwrap());
    let theirs = fs::read(theirs).unwrap();
    let theirs: Vec<i32> = theirs.as_chunks().0.iter().map(|&le| i32::from_le_bytes(le)).collect();
    let ours = stored_pixels(&fs::read(file).unwrap());
    largest_difference(&ours.unwrap_or_else(|error| panic!("{file:?}: {error}")), &theirs)
}

#[test]
#[ignore = "needs the Python peers"]
fn generated_images_decode_as_in_pydicom() {
    let folder = pydicom("generate", &[]);
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().unwrap() == "dcm").collect();
    assert_eq!(files.len(), 43);
    for file in files {
        let rounding = u32::from(file.ends_with("j2k-lossy.dcm"));
        assert!(distance(&file, &folder) <= rounding, "{file:?}");
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn generated_images_survive_damage() {
    let folder = pydicom("generate", &[]);
    let names = ["jls-16-signed", "jls-4-near3", "jls-12-near1", "j2k-lossy", "j2k-rgb"];
    let seeds = names.map(|name| fs::read(folder.path().join(format!("{name}.dcm"))).unwrap());
    survives_mutation(&seeds, 500, <[u8]>::to_vec);

    // The file stays whole while the second half of its codestream is lost.
    let mut file = seeds[3].clone();
    let (start, end) = (find(&file, &[0xFF, 0x4F, 0xFF, 0x51]), file.len() - 8);
    file[start.midpoint(end)..end].fill(0);
    assert!(matches!(decode(&file), Err(ReadError::Truncated)));
}

#[test]
#[ignore = "needs the Python peers"]
fn jpeg_2000_is_halved_on_request_and_missing_detail_is_still_noticed() {
    let folder = pydicom("generate", &[]);
    for name in ["j2k-12-unsigned", "j2k-16-signed", "j2k-lossy", "j2k-rgb"] {
        let file = folder.path().join(format!("{name}.dcm"));
        let (whole, halved) =
            (read(&file).unwrap().picture, read_reduced(&file, 40).unwrap().picture);
        assert_eq!((halved.width, halved.height), (66, 49), "{name}");
        // Rows 10 to 39 are flat, but for a few spikes.
        let median = |pixels: &[u16], width: usize, row: usize| {
            *pixels[row * width..][..width].to_vec().select_nth_unstable(width / 2).1
        };
        assert!(
            median(&whole.pixels, 131, 24).abs_diff(median(&halved.pixels, 66, 12)) < 2000,
            "{name}"
        );

        // The finest level is the last in the codestream. Some of it goes, and all else is in order.
        let mut bytes = fs::read(&file).unwrap();
        let (start, end) = (find(&bytes, &[0xFF, 0x4F, 0xFF, 0x51]), bytes.len() - 16);
        let tile = start + find(&bytes[start..], &[0xFF, 0x90, 0, 10]);
        bytes.drain(end - 64..end);
        let length = u32::from_le_bytes(*bytes[start - 4..].first_chunk().unwrap());
        bytes[start - 4..start].copy_from_slice(&(length - 64).to_le_bytes());
        bytes[tile + 6..tile + 10].fill(0);
        fs::write(&file, bytes).unwrap();
        assert!(read(&file).is_err() && read_reduced(&file, 40).is_err(), "{name}");
    }
}
