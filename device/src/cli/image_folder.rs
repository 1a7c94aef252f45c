//! A folder that `draft` writes PNG files into.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::{DynamicImage, ImageFormat};

pub struct ImageFolder(PathBuf);

impl ImageFolder {
    pub fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self(folder.to_owned()))
    }

    /// As `SOURCE-WHAT.png`. It never replaces a file: many studies have an image called `IM0001`.
    pub fn write(&self, source: &Path, what: &str, image: DynamicImage) -> Result<PathBuf> {
        let what = what.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = format!("{}-{what}", source.file_stem().unwrap_or_default().to_string_lossy());
        let (mut path, mut copies) = (self.0.join(format!("{stem}.png")), 1);
        let file = loop {
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => copies += 1,
                created => break created,
            }
            path = self.0.join(format!("{stem}-{copies}.png"));
        };
        let write = || {
            let mut out = BufWriter::new(file?);
            image.write_to(&mut out, ImageFormat::Png)?;
            anyhow::Ok(out.flush()?)
        };
        write().with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    }
}
