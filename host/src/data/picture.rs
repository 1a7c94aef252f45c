//! A batch as one picture, for a person to check what augmentation does.

use std::path::Path;

use anyhow::Result;
use image::{ColorType, ImageFormat};
use tch::{Device, Kind, Tensor};

use crate::atomic;

const MAX_COLUMNS: i64 = 4;

/// Of the first of `[N, 1, S, S]` images in the unit range, in a square.
pub fn write(file: &Path, images: &Tensor) -> Result<()> {
    let (count, side) = (images.size()[0], images.size()[3]);
    let across = count.isqrt().min(MAX_COLUMNS);
    let grid = images.narrow(0, 0, across * across).reshape([across, across, side, side]);
    let grey = (grid.permute([0, 2, 1, 3]).clamp(0.0, 1.0) * 255.0).to_kind(Kind::Uint8);
    let pixels = Vec::<u8>::try_from(grey.to(Device::Cpu).flatten(0, -1))?;
    let width = (across * side) as u32;
    atomic::replace(file, |draft| {
        Ok(image::save_buffer_with_format(
            draft,
            &pixels,
            width,
            width,
            ColorType::L8,
            ImageFormat::Png,
        )?)
    })
}
