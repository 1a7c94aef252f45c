//! An image at full size and depth, for the browser to window: its width and height as `u32`, then
//! its pixels as `u16`, all little-endian. A child process decodes it.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use plainfilm_models::image::{Image, turned};
use plainfilm_models::radiograph::{self, PixelSpacing};
use tokio::time::timeout;

use crate::child;

pub async fn render(file: &Path, turns: usize, patience: Duration) -> Result<Vec<u8>> {
    let mut command = tokio::process::Command::from(child::command("render")?);
    command.arg(turns.to_string()).arg(file).stdin(Stdio::null()).kill_on_drop(true);
    let output =
        timeout(patience, command.output()).await.ok().context("decoding took too long")??;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let cause = complaint.trim().strip_prefix("plainfilm: ").unwrap_or("the decoder crashed");
    ensure!(output.status.success(), "{cause}");
    Ok(output.stdout)
}

/// Along the axes of the image as it is shown.
pub fn spacing(file: &Path, turns: usize) -> Result<Option<PixelSpacing>> {
    let spacing = radiograph::read_tags(file)?.and_then(|tags| tags.pixel_spacing);
    Ok(spacing.map(|own| match turns % 2 {
        0 => own,
        _ => PixelSpacing { across_mm: own.down_mm, down_mm: own.across_mm, ..own },
    }))
}

/// The child's side.
pub fn write(file: &Path, turns: usize) -> Result<()> {
    child::forbid_core_files()?;
    let Image { width, height, pixels } = turned(radiograph::read_shown(file)?, turns);
    let mut bytes = [width, height].map(u32::to_le_bytes).concat();
    bytes.extend(pixels.into_iter().flat_map(u16::to_le_bytes));
    Ok(io::stdout().write_all(&bytes)?)
}
