//! Images on their way in, and arrays on their way out.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use image::{DynamicImage, ImageBuffer};
use plainfilm_models::batch::{self, Content};
use plainfilm_models::image::Image;
use plainfilm_models::radiograph;
use pyo3::prelude::{PyResult, Python, pyclass, pyfunction, pymethods};

use crate::errors::released;

/// The height, the width and the samples, row by row in this machine's byte order.
pub type Array = (u32, u32, Vec<u8>);

/// One call of `draft` takes it.
#[pyclass(module = "plainfilm._native")]
pub struct Source(pub Option<batch::Source>);

#[pymethods]
impl Source {
    #[staticmethod]
    fn path(path: PathBuf) -> Self {
        Self(Some(batch::Source::file(path)))
    }

    #[staticmethod]
    fn encoded(name: PathBuf, bytes: &[u8]) -> Self {
        Self(Some(batch::Source { name, content: Content::Bytes(bytes.to_vec()) }))
    }

    /// `shape` is the height, the width and the channels. Samples of 4 bytes are floats.
    #[staticmethod]
    fn array(
        python: Python,
        name: PathBuf,
        shape: [u32; 3],
        sample_bytes: usize,
        bytes: &[u8],
    ) -> PyResult<Self> {
        let picture = released(python, || {
            picture(shape, sample_bytes, bytes).with_context(|| name.display().to_string())
        })?;
        Ok(Self(Some(batch::Source { name, content: Content::Picture(picture) })))
    }
}

fn picture(
    [height, width, channels]: [u32; 3],
    sample_bytes: usize,
    bytes: &[u8],
) -> Result<DynamicImage> {
    let wide = || -> Result<Vec<u16>> {
        if sample_bytes == 2 {
            return Ok(bytes.as_chunks().0.iter().map(|&it| u16::from_ne_bytes(it)).collect());
        }
        let floats = bytes.as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it));
        Ok(radiograph::stretched(&floats.collect::<Vec<_>>())?)
    };
    let picture = match (channels, sample_bytes) {
        (1, 1) => ImageBuffer::from_raw(width, height, bytes.into()).map(DynamicImage::ImageLuma8),
        (3, 1) => ImageBuffer::from_raw(width, height, bytes.into()).map(DynamicImage::ImageRgb8),
        (4, 1) => ImageBuffer::from_raw(width, height, bytes.into()).map(DynamicImage::ImageRgba8),
        (1, _) => ImageBuffer::from_raw(width, height, wide()?).map(DynamicImage::ImageLuma16),
        (3, _) => ImageBuffer::from_raw(width, height, wide()?).map(DynamicImage::ImageRgb16),
        (4, _) => ImageBuffer::from_raw(width, height, wide()?).map(DynamicImage::ImageRgba16),
        _ => bail!("an image has 1, 3 or 4 channels"),
    };
    picture.context("the samples do not fill the shape")
}

/// Of 16-bit samples.
pub fn array(Image { width, height, pixels }: Image) -> Array {
    (height, width, pixels.into_iter().flat_map(u16::to_ne_bytes).collect())
}

#[pyfunction]
pub fn sample(python: Python) -> PyResult<Array> {
    released(python, || Ok(array(radiograph::decode_shown(batch::SAMPLE)?)))
}
