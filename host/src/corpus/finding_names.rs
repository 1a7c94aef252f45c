//! Each corpus's names for the scheme's findings.

use std::collections::BTreeMap;

use anyhow::Result;
use plainfilm_models::findings::{FindingKind, Scheme};
use serde::Deserialize;

pub const STANDARD_FINDING_NAMES: &str = include_str!("../../data/label_sources.toml");

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceNames {
    pub chexbert: Option<String>,
    pub mesh: Vec<String>,
    pub nih: Vec<String>,
}

/// In the scheme's order. A finding with no entry gets its labels from reports alone.
pub fn read(text: &str, scheme: &Scheme) -> Result<Vec<SourceNames>> {
    let mut names: BTreeMap<String, SourceNames> = toml::from_str(text)?;
    let take = |kind: &FindingKind| names.remove(kind.id.as_str()).unwrap_or_default();
    Ok(scheme.kinds().iter().map(take).collect())
}
