//! Writing a finished bundle.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::bundle::Bundle;

use crate::atomic;

/// The version of a bundle that was given none.
pub const UNRELEASED: &str = "unreleased";

pub fn model_version(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+_".contains(c));
    let fits = is_plain && (1..=64).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or("use up to 64 letters, digits and . - + _")
}

/// Only a bundle may be replaced.
pub fn check_destination(out: &Path) -> Result<()> {
    let folder =
        out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir() && !out.is_dir(), "cannot write a file at {}", out.display());
    let is_empty = out.metadata().map_or(true, |file| file.len() == 0);
    ensure!(
        is_empty || Bundle::read(out).is_ok(),
        "{} is there already, and is no bundle",
        out.display()
    );
    Ok(())
}

/// With the answers that it gives here as its known ones.
pub fn write_bundle(mut bundle: Bundle<'static>, out: &Path) -> Result<()> {
    bundle.manifest.known_answer = Model::new(bundle.clone()).sample_answer()?;
    let bytes = bundle.to_bytes();
    Bundle::parse(&bytes).context("the new bundle does not open")?;
    atomic::write(out, &bytes)?;
    let (version, megabytes) = (&bundle.manifest.model_version, bytes.len() as f64 / 1e6);
    eprintln!("wrote model {version} to {}, {megabytes:.1} MB", out.display());
    Ok(())
}
