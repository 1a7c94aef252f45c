//! The finding scheme as the page needs it: each finding whole, with its own groups and their labels.

use plainfilm_models::findings::{FindingId, FindingKind, Modifier, ModifierGroup, Scheme};
use serde::Serialize;
use ts_rs::TS;

#[derive(Serialize, TS)]
pub struct Kind {
    id: FindingId,
    name: String,
    /// Its name.
    organ: String,
    groups: Vec<Group>,
}

#[derive(Serialize, TS)]
struct Group {
    name: String,
    words: Vec<Word>,
    millimetres: bool,
}

#[derive(Clone, Serialize, TS)]
pub struct Word {
    word: Modifier,
    label: String,
}

impl Word {
    pub fn of(group: &ModifierGroup, word: Modifier) -> Self {
        Self { word, label: group.label(word) }
    }
}

/// In the report's order.
pub fn kinds(scheme: &Scheme) -> Vec<Kind> {
    let mut kinds: Vec<_> = scheme.kinds().iter().map(|own| kind(scheme, own)).collect();
    kinds.sort_by_key(|kind| scheme.order(kind.id));
    kinds
}

fn kind(scheme: &Scheme, kind: &FindingKind) -> Kind {
    let organ = scheme.organs().iter().find(|organ| organ.id == kind.organ);
    Kind {
        id: kind.id,
        name: kind.name.clone(),
        organ: organ.map_or("other findings", |organ| &organ.name).to_owned(),
        groups: scheme.groups_of(kind.id).map(group).collect(),
    }
}

fn group(group: &ModifierGroup) -> Group {
    Group {
        name: group.name.clone(),
        words: group.words.iter().map(|&word| Word::of(group, word)).collect(),
        millimetres: group.millimetres,
    }
}
