//! `model --extract`: a bundle as plain files, for other runtimes such as TensorRT or onnxruntime.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::graphs::{Classifier, Runtime};

pub fn write(bundle: &Bundle, folder: &Path) -> Result<()> {
    let is_unused = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_unused, "{} is not empty; name a new folder", folder.display());
    let manifest = serde_json::to_vec_pretty(&bundle.manifest)?;
    let description = description(bundle)?;
    let mut files = vec![
        ("README.md".to_owned(), include_str!("extract.md").as_bytes()),
        ("manifest.json".to_owned(), &manifest),
        ("classifier.toml".to_owned(), description.as_bytes()),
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

/// Of the classifier, for `plainfilm-host import`.
fn description(bundle: &Bundle) -> Result<String> {
    let (manifest, rules) = (&bundle.manifest, &bundle.manifest.decisions.rules);
    let classifier = Classifier::load(bundle.graph(Classifier::GRAPH)?, rules.len(), Runtime::F32)?;
    let scale = if classifier.takes_shades() { "range = [0, 1]" } else { "standardised = true" };
    let findings = rules.iter().map(|rule| rule.finding.as_str()).chain(["any finding"]);
    let mut text = format!(
        "size = {}\n{scale}\nin_thorax_frame = {}\nscores = \"states\"\nfindings = {}\n",
        manifest.input_size,
        manifest.in_thorax_frame,
        serde_json::to_string(&Vec::from_iter(findings))?
    );
    for output in ["evidence", "severities", "tubes"] {
        if classifier.gives(output) {
            text += &format!("{output} = \"{output}\"\n");
        }
    }
    Ok(text)
}
