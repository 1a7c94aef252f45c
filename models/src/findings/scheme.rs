//! Which findings exist, and how each can be described. The scheme is data in the bundle, so an
//! update can change it. `models/data/scheme.toml` explains each key.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finding, FindingId, Modifier, Severity, Side};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct FindingKind {
    pub id: FindingId,
    /// Lower-case words for lists and tables.
    pub name: String,
    /// The ids of the modifier groups that it takes.
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default)]
    pub urgent: bool,
    /// A wider finding that cannot be ruled out while this one is in question.
    #[serde(default)]
    pub part_of: Option<FindingId>,
}

/// Modifiers of which an occurrence has at most one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ModifierGroup {
    pub id: String,
    /// For a person: "side".
    pub name: String,
    #[serde(default)]
    pub words: Vec<Modifier>,
    /// It takes a size, such as `17mm`, and has no words.
    #[serde(default)]
    pub millimetres: bool,
    #[serde(default)]
    pub summary: Summary,
}

/// What stands for the differing modifiers of several occurrences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Summary {
    #[default]
    Nothing,
    /// The group's last word, as `bilateral` stands for `left` and `right`.
    LastWord,
    /// The latest in the group's order, or the largest size.
    Highest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheme {
    #[serde(rename = "group")]
    groups: Vec<ModifierGroup>,
    #[serde(rename = "finding")]
    kinds: Vec<FindingKind>,
}

impl ModifierGroup {
    pub fn holds(&self, modifier: Modifier) -> bool {
        self.rank(modifier).is_some()
    }

    fn rank(&self, modifier: Modifier) -> Option<usize> {
        match modifier.millimetres() {
            Some(size) => self.millimetres.then_some(size.into()),
            None => self.words.iter().position(|&word| word == modifier),
        }
    }

    /// The one modifier that stands for all of `modifiers` in this group, if one does.
    pub fn summarise(&self, modifiers: impl Iterator<Item = Modifier>) -> Option<Modifier> {
        let own: Vec<_> = modifiers.filter(|&modifier| self.holds(modifier)).collect();
        let highest = own.iter().copied().max_by_key(|&modifier| self.rank(modifier))?;
        match self.summary {
            _ if own.iter().all(|&modifier| modifier == highest) => Some(highest),
            Summary::Nothing => None,
            Summary::LastWord => self.words.last().copied(),
            Summary::Highest => Some(highest),
        }
    }
}

impl Scheme {
    pub fn new(groups: Vec<ModifierGroup>, kinds: Vec<FindingKind>) -> Self {
        Self { groups, kinds }
    }

    /// The scheme that the host trains new bundles on. The device uses its bundle's.
    pub fn standard() -> Self {
        toml::from_str(include_str!("../../data/scheme.toml")).expect("scheme.toml is valid")
    }

    /// In the order in which a report states them.
    pub fn kinds(&self) -> &[FindingKind] {
        &self.kinds
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = FindingId> + Clone + '_ {
        self.kinds.iter().map(|kind| kind.id)
    }

    pub fn kind(&self, id: &str) -> Option<&FindingKind> {
        self.kinds.iter().find(|kind| kind.id == id)
    }

    /// In [`Self::kinds`].
    pub fn position(&self, id: &str) -> Option<usize> {
        self.kinds.iter().position(|kind| kind.id == id)
    }

    pub fn groups(&self) -> &[ModifierGroup] {
        &self.groups
    }

    pub fn groups_of(&self, id: FindingId) -> impl Iterator<Item = &ModifierGroup> + Clone {
        let ids = self.kind(&id).into_iter().flat_map(|kind| &kind.groups);
        ids.filter_map(|id| self.groups.iter().find(|group| group.id == *id))
    }

    pub fn takes(&self, id: FindingId, modifier: impl Into<Modifier>) -> bool {
        let modifier = modifier.into();
        self.groups_of(id).any(|group| group.holds(modifier))
    }

    pub fn is_sided(&self, id: FindingId) -> bool {
        self.takes(id, Side::Left)
    }

    pub fn is_graded(&self, id: FindingId) -> bool {
        self.takes(id, Severity::Mild)
    }

    /// The modifiers that stand for all of a finding's occurrences.
    pub fn summary(&self, id: FindingId, finding: &Finding) -> Vec<Modifier> {
        let modifiers = finding.leading().flat_map(|one| one.modifiers.iter().copied());
        self.groups_of(id).filter_map(|group| group.summarise(modifiers.clone())).collect()
    }

    /// Pairs of a finding and the wider one that it is part of.
    pub fn parts(&self) -> impl Iterator<Item = (FindingId, FindingId)> + '_ {
        self.kinds.iter().filter_map(|kind| Some((kind.id, kind.part_of?)))
    }
}
