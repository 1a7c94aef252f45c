//! `model --extract`: a bundle as plain files, for other runtimes such as TensorRT or onnxruntime.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::Bundle;

pub fn write(bundle: &Bundle, folder: &Path) -> Result<()> {
    let is_unused = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_unused, "{} is not empty; name a new folder", folder.display());
    let manifest = serde_json::to_vec_pretty(&bundle.manifest)?;
    let mut files = vec![
        ("README.md".to_owned(), include_str!("extract.md").as_bytes()),
        ("manifest.json".to_owned(), &manifest),
    ];
    for (name, onnx) in &bundle.graphs {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        ensure!(is_plain, "the graph {name:?} has a name that no file can have");
        files.push((format!("{name}.onnx"), onnx));
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for (name, bytes) in files {
        let file = folder.join(name);
        fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}
