//! Opening the built-in model, or a bundle file in its place.

use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::decoding::Writer;
use plainfilm_models::graphs::Runtime;
use plainfilm_models::text::NormalReport;
use plainfilm_models::{Model, Parts};

use crate::log::complain;

/// A link to `models/default.bundle`. `cargo package` stores a link's contents, but drops a path
/// that leaves the crate.
static BUILT_IN: &[u8] = include_bytes!("../default.bundle");

pub const NO_PARTS: Parts = Parts { analyser: false, writer: false, timer: false };
pub const ANALYSER: Parts = Parts { analyser: true, ..NO_PARTS };
pub const WRITER: Parts = Parts { writer: true, ..NO_PARTS };

/// For errors.
pub fn name(file: Option<&Path>) -> String {
    file.map_or("the built-in model".to_owned(), |path| path.display().to_string())
}

fn bundle(file: Option<&Path>) -> Result<Bundle<'static>> {
    file.map_or_else(|| Bundle::parse(BUILT_IN), Bundle::read).with_context(|| name(file))
}

/// It cannot analyse an image, and takes far less memory.
pub fn open_writer(file: Option<&Path>) -> Result<Model> {
    let mut bundle = bundle(file)?;
    bundle
        .graphs
        .retain(|(name, _)| [Writer::ENCODER_GRAPH, Writer::DECODER_GRAPH].contains(&&**name));
    let model = Model::new(bundle);
    model.load(WRITER).with_context(|| name(file)).map(|()| model)
}

/// With `parts` loaded, so that a fault in them shows now. The others load when they are first used.
pub fn open(file: Option<&Path>, runtime: Runtime, parts: Parts) -> Result<Model> {
    let model = Model::with_runtime(bundle(file)?, runtime);
    model.load(parts).with_context(|| name(file))?;
    if let Some(fault) = model.runtime_fault() {
        complain(&format!("{runtime} is not used: {fault}"));
    }
    Ok(model)
}

pub fn with_site_wording(model: Model, normal_report: Option<NormalReport>) -> Result<Model> {
    match normal_report {
        Some(report) => model.with_normal_report(report).context("normal_report"),
        None => Ok(model),
    }
}
