//! Finding pretrained weights.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::HFClientSync;

const WEIGHTS_FILE: &str = "model.safetensors";

/// `source` is a folder that holds `model.safetensors`, or a Hugging Face model's `owner/name`.
pub fn weights_file(source: &str) -> Result<PathBuf> {
    let folder = Path::new(source);
    if folder.is_dir() {
        let file = folder.join(WEIGHTS_FILE);
        ensure!(file.is_file(), "{source} holds no {WEIGHTS_FILE}");
        return Ok(file);
    }
    let (owner, name) = source
        .split_once('/')
        .filter(|(owner, name)| !matches!(*owner, "" | "." | "..") && !name.contains('/'))
        .with_context(|| format!("{source} is neither a folder nor a model's owner/name"))?;
    let download =
        || HFClientSync::new()?.model(owner, name).download_file().filename(WEIGHTS_FILE).send();
    download().with_context(|| format!("{source} is no folder, and Hugging Face did not serve it"))
}
