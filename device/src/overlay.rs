//! Heat maps drawn over the radiograph, as PNG files.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::{ImageFormat, Rgb, RgbImage};
use plainfilm_models::examination::Chest;
use plainfilm_models::radiograph::Picture;
use plainfilm_models::runtime::HeatMap;
use plainfilm_models::view::{Region, resample, turned};

use crate::record::Draft;

const LONGER_SIDE: f32 = 768.0;
const HEAT_COLOUR: [f32; 3] = [255.0, 90.0, 0.0];
const PEAK_OPACITY: f32 = 0.55;

pub struct Overlays {
    folder: PathBuf,
}

impl Overlays {
    pub fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned() })
    }

    /// Gives the files' paths. A finding at which the model has no skill gets none, even if a person set it.
    pub fn write(
        &self,
        source: &Path,
        picture: Picture,
        chest: &Chest,
        draft: &Draft,
    ) -> Result<Vec<PathBuf>> {
        let film = film(picture, chest);
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let write = |place: usize| {
            let id = draft.findings[place].id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let (path, file) = self.new_file(&format!("{stem}-{id}"))?;
            let written = overlay(&film, &chest.scores.heat[place])
                .write_to(&mut BufWriter::new(file), ImageFormat::Png);
            written.with_context(|| format!("cannot write {}", path.display()))?;
            Ok(path)
        };
        draft.places_with_heat_maps().into_iter().map(write).collect()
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

/// The part that the classifier saw, upright and in its true proportions.
pub fn film(picture: Picture, chest: &Chest) -> Picture {
    let (picture, frame) = (&turned(picture, chest.turns), chest.frame);
    let width = picture.width as f32 * (frame.right - frame.left);
    let height = picture.height as f32 * (frame.bottom - frame.top);
    let [width, height] =
        [width, height].map(|side| (side * LONGER_SIDE / width.max(height)).round() as u32);
    Picture { width, height, pixels: resample(picture, frame, width as usize, height as usize) }
}

pub fn overlay(film: &Picture, heat: &HeatMap) -> RgbImage {
    let white = f32::from(u16::MAX);
    let peak = heat.shares.iter().copied().fold(0.0, f32::max);
    let cells = heat.shares.iter().map(|share| (share / peak * white) as u16).collect();
    let cells = Picture { width: heat.side as u32, height: heat.side as u32, pixels: cells };
    let heat = resample(&cells, Region::WHOLE, film.width as usize, film.height as usize);
    RgbImage::from_fn(film.width, film.height, |x, y| {
        let index = (y * film.width + x) as usize;
        let grey = 255.0 * f32::from(film.pixels[index]) / white;
        let opacity = PEAK_OPACITY * f32::from(heat[index]) / white;
        Rgb(HEAT_COLOUR.map(|colour| (grey + (colour - grey) * opacity) as u8))
    })
}
