//! Each corpus's names for the scheme's findings.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use plainfilm_models::findings::{FindingKind, Scheme};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceNames {
    pub chexbert: Option<String>,
    pub mesh: Vec<String>,
    pub nih: Vec<String>,
}

/// In the scheme's order.
pub fn read(scheme: &Scheme) -> Result<Vec<SourceNames>> {
    let mut names: BTreeMap<String, SourceNames> =
        toml::from_str(include_str!("../../data/label_sources.toml"))?;
    let take = |kind: &FindingKind| {
        names.remove(&kind.id).with_context(|| format!("no corpus has labels for {}", kind.id))
    };
    scheme.kinds().iter().map(take).collect()
}
