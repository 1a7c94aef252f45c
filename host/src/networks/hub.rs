//! Finding and reading pretrained weights.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use tch::{Device, Kind, Tensor};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};

use crate::layers::Weights;

const PINNED: &str = include_str!("../../data/pinned_models.toml");
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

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

/// `source` is a folder that holds the file, or a Hugging Face model's `owner/name[@revision]`.
pub fn file(source: &str, file_name: &str) -> Result<PathBuf> {
    let folder = Path::new(source);
    if folder.is_dir() {
        let file = folder.join(file_name);
        ensure!(file.is_file(), "{source} holds no {file_name}");
        return Ok(file);
    }
    let (model, revision) = model_and_revision(source)
        .with_context(|| format!("{source} is neither a folder nor a model's owner/name"))?;
    // The layout is that of Hugging Face's own clients, so the two share their downloads.
    let folder = cache_folder()?.join(format!("models--{}", model.replace('/', "--")));
    let commit = fs::read_to_string(folder.join("refs").join(&revision));
    let snapshot = commit.as_deref().map_or(&*revision, str::trim);
    let file = folder.join("snapshots").join(snapshot).join(file_name);
    if !file.is_file() {
        download(&format!("{model}/resolve/{snapshot}/{file_name}"), &file)
            .with_context(|| format!("{source} is no folder, and Hugging Face did not serve it"))?;
    }
    Ok(file)
}

fn model_and_revision(source: &str) -> Option<(&str, String)> {
    let mut pinned: HashMap<String, String> = toml::from_str(PINNED).expect("the pins are TOML");
    let (model, revision) = match source.split_once('@') {
        Some((model, revision)) => (model, revision.to_owned()),
        None => (source, pinned.remove(source).unwrap_or("main".to_owned())),
    };
    let (owner, name) = model.split_once('/')?;
    let is_name = |part: &&str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    [owner, name, &revision].iter().all(is_name).then_some((model, revision))
}

fn cache_folder() -> Result<PathBuf> {
    let below = |variable: &str, rest: &str| Some(Path::new(&env::var_os(variable)?).join(rest));
    below("HF_HUB_CACHE", "")
        .or_else(|| below("HF_HOME", "hub"))
        .or_else(|| below("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| below("HOME", ".cache/huggingface/hub"))
        .context("set HF_HOME to a folder for downloaded models")
}

fn download(address: &str, file: &Path) -> Result<()> {
    let endpoint = env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned());
    let agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(ANSWER_TIMEOUT))
        .timeout_recv_response(Some(ANSWER_TIMEOUT))
        .build()
        .new_agent();
    let mut request = agent.get(format!("{}/{address}", endpoint.trim_end_matches('/')));
    if let Ok(token) = env::var("HF_TOKEN") {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let mut body = request.call()?.into_body().into_reader();
    let folder = file.with_file_name("");
    fs::create_dir_all(&folder)?;
    // Under a name of its own, since the jobs of a sweep may all download it at once.
    let mut partial = NamedTempFile::new_in(&folder)?;
    io::copy(&mut body, &mut partial)?;
    partial.as_file().sync_all()?;
    partial.persist(file)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_has_its_pinned_revision_unless_the_recipe_names_one() {
        let revision = |source| model_and_revision(source).map(|found| found.1);
        assert_eq!(revision("facebook/dinov2-small").unwrap().len(), 40);
        assert_eq!(revision("facebook/dinov2-small@v2").unwrap(), "v2");
        assert_eq!(revision("someone/else").unwrap(), "main");
        for source in ["weights", "../weights", "a/b/c", "a/b@..", "a/b?c"] {
            assert_eq!(revision(source), None, "{source}");
        }
    }
}
