//! Finding pretrained weights.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::HFClientSync;

pub fn weights_file(source: &str) -> Result<PathBuf> {
    file(source, "model.safetensors")
}

/// `source` is a folder that holds the file, or a Hugging Face model's `owner/name`.
pub fn file(source: &str, file_name: &str) -> Result<PathBuf> {
    let folder = Path::new(source);
    if folder.is_dir() {
        let file = folder.join(file_name);
        ensure!(file.is_file(), "{source} holds no {file_name}");
        return Ok(file);
    }
    let (owner, name) = source
        .split_once('/')
        .filter(|(owner, name)| !matches!(*owner, "" | "." | "..") && !name.contains('/'))
        .with_context(|| format!("{source} is neither a folder nor a model's owner/name"))?;
    let download =
        || HFClientSync::new()?.model(owner, name).download_file().filename(file_name).send();
    download().with_context(|| format!("{source} is no folder, and Hugging Face did not serve it"))
}
