//! Each corpus's names for the scheme's findings.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use plainfilm_models::findings::{FindingKind, Scheme};
use serde::Deserialize;

use super::table::plain;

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

/// The place in the scheme of the finding that each [`plain`] name stands for.
pub fn places(scheme: &Scheme, names: &[SourceNames]) -> HashMap<String, usize> {
    // A later entry wins. NIH's "Mass" is also a kind of opacity, so the narrowest findings come last.
    let mut kinds = Vec::from_iter(scheme.kinds().iter().zip(names).enumerate());
    kinds.sort_by_key(|(_, (_, names))| Reverse(names.nih.len()));
    let others = kinds.iter().flat_map(|&(place, (_, names))| {
        names.nih.iter().chain(&names.chexbert).map(move |name| (name.as_str(), place))
    });
    let own = kinds.iter().flat_map(|&(place, (kind, _))| {
        [kind.name.as_str(), kind.id.as_str()].map(|name| (name, place))
    });
    others.chain(own).map(|(name, place)| (plain(name), place)).collect()
}
