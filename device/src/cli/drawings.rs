//! What `draft` draws for each frontal view: heat maps and masks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::GrayImage;
use plainfilm_models::anatomy::Structure;
use plainfilm_models::batch::Answer;
use plainfilm_models::image::Image;
use plainfilm_models::reading::ChestView;

use super::image_folder::ImageFolder;
use crate::overlay::{enlarged, overlay, preview};

pub struct Drawings {
    heat_maps: Option<ImageFolder>,
    masks: Option<ImageFolder>,
}

impl Drawings {
    pub fn new(heat_maps: Option<&Path>, masks: Option<&Path>) -> Result<Self> {
        let create = |folder: Option<&Path>| folder.map(ImageFolder::create).transpose();
        Ok(Self { heat_maps: create(heat_maps)?, masks: create(masks)? })
    }

    /// The answer then lists the files.
    pub fn draw(&self, answer: &mut Answer) -> Result<()> {
        if self.heat_maps.is_none() && self.masks.is_none() {
            return Ok(());
        }
        for (source, view) in &answer.frontals {
            let name = &source.name;
            let image = source.shown().with_context(|| name.display().to_string())?;
            if let Some(folder) = &self.masks {
                answer.masks.extend(masks(folder, name, &image, view)?);
            }
            if let Some(folder) = &self.heat_maps {
                let preview = enlarged(&preview(image, view));
                let maps = answer.evidence(view).into_iter().map(|(entry, heat)| {
                    folder.write(name, &entry.id, overlay(&preview, view, heat).into())
                });
                let written = maps.collect::<Result<Vec<_>>>()?;
                answer.heat_maps.extend(written);
            }
        }
        Ok(())
    }
}

/// In the size and orientation of the file, whose image this is.
fn masks(
    folder: &ImageFolder,
    source: &Path,
    image: &Image,
    view: &ChestView,
) -> Result<Vec<PathBuf>> {
    let write = |&structure: &Structure| {
        let mask = view
            .mask(structure, image.width, image.height)
            .context("the model draws no outlines, so there are no masks")?;
        let mask = GrayImage::from_raw(image.width, image.height, mask).expect("the sizes agree");
        folder.write(source, structure.name(), mask.into())
    };
    Structure::ALL.iter().map(write).collect()
}
