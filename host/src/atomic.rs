//! Files that are either the old one or the whole new one, whenever the process dies.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

/// `write` makes the new file at the path that it is given.
pub fn replace(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = path.with_added_extension("partial");
    let outcome = write(&draft).and_then(|()| {
        File::open(&draft)?.sync_all()?;
        fs::rename(&draft, path)?;
        // So that files appear in the order in which they were written, even after a power cut.
        Ok(File::open(path.with_file_name("."))?.sync_all()?)
    });
    if outcome.is_err() {
        let _ = fs::remove_file(&draft);
    }
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |draft| Ok(fs::write(draft, bytes)?))
}
