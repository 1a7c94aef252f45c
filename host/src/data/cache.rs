//! Decoded images on disk. Reading one back costs far less than decoding a full-size file again.

use std::ffi::CString;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use plainfilm_models::anatomy::Outlines;
use plainfilm_models::graphs::Gate;
use plainfilm_models::image::{InputImage, Region, SURVEY_SIZE};
use sha2::{Digest, Sha256};

use crate::corpus;
use crate::run::Run;

/// The cache stops growing here, so that it never takes the room that checkpoints need.
const MIN_FREE_BYTES: u64 = 5 << 30;

#[derive(Clone)]
pub struct ImageCache {
    folder: PathBuf,
    pub size: usize,
    /// With the digest of its graph, if images are cropped to the thorax that it outlines.
    gate: Option<(Arc<Gate>, String)>,
    min_free_bytes: u64,
}

impl ImageCache {
    /// Of images as the run's classifier is shown them.
    pub fn of(run: &Run) -> Result<Self> {
        let gate = || {
            let (settings, onnx) = run.gate()?;
            ensure!(settings.anatomy.is_some(), "in_thorax_frame needs a gate that gives outlines");
            Ok((Arc::new(Gate::load(&onnx, settings)?), format!("{:x}", Sha256::digest(onnx))))
        };
        let gate = run.in_thorax_frame().then(gate).transpose()?;
        Ok(Self { gate, ..Self::new(run.image_cache(), run.image_size()) })
    }

    /// Of all that each image has exposed.
    pub fn new(folder: PathBuf, size: usize) -> Self {
        Self { folder, size, gate: None, min_free_bytes: MIN_FREE_BYTES }
    }

    fn preprocessed(&self, file: &Path) -> Result<InputImage> {
        let Some((gate, _)) = &self.gate else { return corpus::read_input(file, self.size) };
        let image = corpus::read_image(file)?;
        let exposed = InputImage::of(&image, SURVEY_SIZE);
        Ok(InputImage::in_frame(&image, gate.check(&exposed)?.thorax(exposed.frame), self.size))
    }

    /// In fractions of the view, if there is a gate and it finds a whole chest.
    pub fn outlines(&self, view: &InputImage) -> Option<Outlines> {
        let verdict = self.gate.as_ref()?.0.check(view).ok()?;
        Some(verdict.anatomy?.outlines).filter(Outlines::are_plausible)
    }

    /// It decodes the image only if it has no whole copy.
    pub fn read(&self, image: &Path) -> Result<InputImage> {
        let file = self.file_of(image).with_context(|| image.display().to_string())?;
        if let Some(view) = fs::read(&file).ok().and_then(|bytes| self.decode(&bytes)) {
            return Ok(view);
        }
        let view = self.preprocessed(image)?;
        let store = || {
            fs::create_dir_all(file.with_file_name(""))?;
            if free_bytes(&self.folder)? > self.min_free_bytes {
                fs::write(&file, encode(&view))?;
            }
            anyhow::Ok(())
        };
        store().with_context(|| format!("cannot write {}", file.display()))?;
        Ok(view)
    }

    /// Its name changes with the image's file, and with the release, whose preprocessing may differ.
    fn file_of(&self, image: &Path) -> Result<PathBuf> {
        let file = image.metadata()?;
        let changed = (file.len(), file.ctime(), file.ctime_nsec());
        let (release, gate) = (env!("CARGO_PKG_VERSION"), self.gate.as_ref().map(|it| &it.1));
        let key = format!("{release} {} {gate:?} {image:?} {changed:?}", self.size);
        let name = format!("{:x}", Sha256::digest(key));
        Ok(self.folder.join(&name[..2]).join(&name[2..]))
    }

    /// `None` for a file that a kill or a power cut has damaged.
    fn decode(&self, bytes: &[u8]) -> Option<InputImage> {
        let (content, _) =
            bytes.split_last_chunk().filter(|(content, sum)| checksum(content) == **sum)?;
        let (frame, pixels) = content.split_first_chunk::<16>()?;
        let [left, top, right, bottom] =
            std::array::from_fn(|edge| f32::from_le_bytes(frame.as_chunks().0[edge]));
        let pixels = pixels.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        Some(InputImage { size: self.size, pixels, frame: Region { left, top, right, bottom } })
    }
}

fn encode(InputImage { pixels, frame, .. }: &InputImage) -> Vec<u8> {
    let mut bytes =
        [frame.left, frame.top, frame.right, frame.bottom].map(f32::to_le_bytes).concat();
    bytes.extend(pixels.iter().flat_map(|pixel| pixel.to_le_bytes()));
    bytes.extend(checksum(&bytes));
    bytes
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

fn free_bytes(folder: &Path) -> Result<u64> {
    let (path, mut disk) = (CString::new(folder.as_os_str().as_bytes())?, MaybeUninit::uninit());
    // SAFETY: the path ends in a zero byte, and statvfs fills in the struct whenever it returns 0.
    let disk = unsafe {
        (libc::statvfs(path.as_ptr(), disk.as_mut_ptr()) == 0).then(|| disk.assume_init())
    };
    let disk = disk.ok_or_else(std::io::Error::last_os_error)?;
    Ok(disk.f_bavail * disk.f_frsize)
}

#[cfg(test)]
mod tests {
    use image::GrayImage;

    use super::*;

    #[test]
    fn an_image_is_decoded_once_unless_it_or_its_copy_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let image = folder.path().join("image.png");
        let draw = |width| {
            GrayImage::from_fn(width, 80, |x, y| [(x + 2 * y) as u8].into()).save(&image).unwrap()
        };
        let cache =
            ImageCache { min_free_bytes: 0, ..ImageCache::new(folder.path().join("cache"), 32) };
        let is_right = || {
            encode(&cache.read(&image).unwrap()) == encode(&corpus::read_input(&image, 32).unwrap())
        };
        draw(70);
        assert!(is_right() && is_right());

        let copy = cache.file_of(&image).unwrap();
        let mut planted =
            encode(&InputImage { size: 32, pixels: vec![7; 32 * 32], frame: Region::WHOLE });
        fs::write(&copy, &planted).unwrap();
        assert_eq!(cache.read(&image).unwrap().pixels[0], 7);
        planted[100] = 0;
        fs::write(&copy, &planted).unwrap();
        assert!(is_right());
        draw(90);
        assert!(is_right());

        draw(60);
        ImageCache { min_free_bytes: u64::MAX, ..cache.clone() }.read(&image).unwrap();
        assert!(!cache.file_of(&image).unwrap().exists());
    }
}
