//! Finding and reading pretrained weights.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::HFClientSync;
use tch::{Device, Kind, Tensor};

use crate::layers::Weights;

/// An ImageNet checkpoint's tensors, less those under `head`. The stem's colours are summed, which
/// is the same as giving it one grey image three times.
pub(super) fn grey_backbone(file: &Path, stem: &str, head: &str) -> Result<Vec<(String, Tensor)>> {
    let mut tensors = Weights::read(file, Device::Cpu)?.named();
    tensors.retain(|(name, _)| !name.starts_with(head));
    for (_, kernel) in tensors.iter_mut().filter(|(name, _)| name == stem) {
        *kernel = kernel.sum_dim_intlist(1, true, Kind::Float);
    }
    Ok(tensors)
}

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
