//! `--heat-maps`: overlays as PNG files.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::ImageFormat;
use plainfilm_models::draft::{Draft, Entry};
use plainfilm_models::graphs::Observation;
use plainfilm_models::image::Image;
use plainfilm_models::radiograph;
use plainfilm_models::reading::{Analysis, ChestView};

use crate::overlay::{overlay, preview};

pub struct HeatMapFolder {
    folder: PathBuf,
}

impl HeatMapFolder {
    pub fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned() })
    }

    /// Of each frontal view.
    pub fn write_study(
        &self,
        images: &[(PathBuf, Analysis)],
        draft: &Draft,
    ) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        for (path, view) in images.iter().filter_map(|(path, it)| Some((path, it.frontal()?))) {
            // Read again, so that a study never holds more than one full-size image.
            let radiograph = radiograph::read(path).with_context(|| path.display().to_string())?;
            written.extend(self.write(path, radiograph.picture, view, draft)?);
        }
        Ok(written)
    }

    /// Gives the files' paths. A finding at which the model has no skill gets none, even if a person set it.
    pub fn write(
        &self,
        source: &Path,
        picture: Image,
        chest: &ChestView,
        draft: &Draft,
    ) -> Result<Vec<PathBuf>> {
        let preview = preview(picture, chest);
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let write = |(entry, observation): (&Entry, Observation)| {
            let id = entry.id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let (path, file) = self.new_file(&format!("{stem}-{id}"))?;
            let written = overlay(&preview, &chest.scores.heat[observation.row()])
                .write_to(&mut BufWriter::new(file), ImageFormat::Png);
            written.with_context(|| format!("cannot write {}", path.display()))?;
            Ok(path)
        };
        draft.with_heat_maps().into_iter().map(write).collect()
    }

    /// Never replaces a file: many studies have an image called `IM0001`.
    fn new_file(&self, stem: &str) -> Result<(PathBuf, File)> {
        let (mut path, mut copies) = (self.folder.join(format!("{stem}.png")), 1);
        loop {
            match File::create_new(&path) {
                Ok(file) => return Ok((path, file)),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => copies += 1,
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot write {}", path.display()));
                }
            }
            path = self.folder.join(format!("{stem}-{copies}.png"));
        }
    }
}
