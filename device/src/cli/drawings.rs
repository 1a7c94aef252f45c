//! What `draft` draws for each frontal view: heat maps and masks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::GrayImage;
use plainfilm_models::anatomy::Structure;
use plainfilm_models::draft::Draft;
use plainfilm_models::image::Image;
use plainfilm_models::reading::ChestView;

use super::image_folder::ImageFolder;
use crate::overlay::{enlarged, overlay, preview};

/// A finding at which the model has no skill gets none, even if a person set it.
pub fn heat_maps(
    folder: &ImageFolder,
    source: &Path,
    image: Image,
    view: &ChestView,
    draft: &Draft,
) -> Result<Vec<PathBuf>> {
    let preview = enlarged(&preview(image, view));
    let maps = draft.with_heat_maps().into_iter().filter_map(|(entry, observation)| {
        let heat = view.scores.heat.get(observation.row())?;
        Some(folder.write(source, &entry.id, overlay(&preview, view, heat).into()))
    });
    maps.collect()
}

/// In the size and orientation of the file, whose image this is.
pub fn masks(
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
