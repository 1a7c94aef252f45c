//! The language file as it is written. `models/data/language.toml` explains each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::lexicon::Cue;
use super::pattern::Rules;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    pub rules: Rules,
    pub cues: BTreeMap<Cue, String>,
    pub writing: Writing,
    pub impression: ImpressionWording,
    pub finding: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Writing {
    pub sentence: String,
    #[serde(default)]
    pub denial_lists: Vec<Vec<String>>,
    pub deletable: String,
    /// Plainer words, and the phrases that they stand in for.
    pub plainer: BTreeMap<String, String>,
    /// Each slot's words for mild, moderate and severe.
    pub grades: BTreeMap<String, [String; 3]>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ImpressionWording {
    pub undecided: String,
    pub nothing_seen: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Entry {
    pub phrases: String,
    pub suggestions: String,
    pub denials: String,
    pub hints: String,
    pub context: String,
    pub sites: String,
    pub wider_sites: String,
    pub signs: String,
    pub sweeping: Option<Sweeping>,
    pub present: Vec<String>,
    pub uncertain: Vec<String>,
    pub absent: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sweeping {
    pub phrases: String,
    pub denies: Vec<String>,
    pub otherwise: Option<String>,
}
