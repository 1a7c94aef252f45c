//! Which findings exist. The scheme is data in the bundle, so an update can change it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindingKind {
    pub id: String,
    /// Lower-case words for lists and tables.
    pub name: String,
    /// Takes `left`, `right` or `bilateral`.
    #[serde(default)]
    pub sided: bool,
    /// Takes `mild`, `moderate` or `severe`.
    #[serde(default)]
    pub graded: bool,
    #[serde(default)]
    pub urgent: bool,
    /// A wider finding that cannot be ruled out while this one is in question.
    #[serde(default)]
    pub part_of: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheme {
    #[serde(rename = "finding")]
    kinds: Vec<FindingKind>,
}

impl Scheme {
    /// The scheme that the host trains new bundles on. The device uses its bundle's.
    pub fn standard() -> Self {
        toml::from_str(include_str!("../../data/scheme.toml")).expect("scheme.toml is valid")
    }

    /// In the order in which a report states them.
    pub fn kinds(&self) -> &[FindingKind] {
        &self.kinds
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.kinds.iter().position(|kind| kind.id == id)
    }

    /// Pairs of places: a finding, and the wider one that it is part of.
    pub fn parts(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let wider = |kind: &FindingKind| self.place_of(kind.part_of.as_deref()?);
        self.kinds.iter().enumerate().filter_map(move |(place, kind)| Some((place, wider(kind)?)))
    }
}
