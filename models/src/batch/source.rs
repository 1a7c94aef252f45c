//! One image to be drafted, on the disk or in memory.

use std::path::PathBuf;

use image::DynamicImage;

use crate::image::Image;
use crate::radiograph::{self, ReadError, Tags};
use crate::reading::{Analyser, Analysis};

pub struct Source {
    /// A file's path, or what answers call an image in memory.
    pub name: PathBuf,
    pub content: Content,
}

pub enum Content {
    /// It is read when it is needed, so that a study never holds more than one full-size image.
    File,
    /// As a file would hold them.
    Bytes(Vec<u8>),
    Picture(DynamicImage),
}

impl Source {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { name: path.into(), content: Content::File }
    }

    pub fn tags(&self) -> Result<Option<Tags>, ReadError> {
        match &self.content {
            Content::File => radiograph::read_tags(&self.name),
            Content::Bytes(bytes) => radiograph::decode_tags(bytes),
            Content::Picture(_) => Ok(None),
        }
    }

    /// In full, as a viewer shows it.
    pub fn shown(&self) -> Result<Image, ReadError> {
        match &self.content {
            Content::File => radiograph::read_shown(&self.name),
            Content::Bytes(bytes) => radiograph::decode_shown(bytes),
            Content::Picture(picture) => Ok(radiograph::from_picture(picture.clone())?.picture),
        }
    }

    pub(super) fn analysed_by(&self, analyser: &Analyser) -> Analysis {
        let read = match &self.content {
            Content::File => analyser.read(&self.name),
            Content::Bytes(bytes) => radiograph::decode_reduced(bytes, analyser.min_side()),
            Content::Picture(picture) => radiograph::from_picture(picture.clone()),
        };
        analyser.analyse_read(read, || self.tags()).0
    }
}
