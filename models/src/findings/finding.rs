//! What is said of one finding.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Modifier, Severity, Side, State};

/// One instance of a finding, such as the left one of two effusions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub struct Occurrence {
    pub state: State,
    /// At most one of each group, in the order of the finding's groups.
    pub modifiers: Vec<Modifier>,
    /// A person's own words, which replace the generated sentence.
    pub sentence: Option<String>,
}

/// One occurrence, or several.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub struct Finding(#[serde(deserialize_with = "at_least_one")] Vec<Occurrence>);

fn at_least_one<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Occurrence>, D::Error> {
    let finding = Finding::of(Vec::deserialize(from)?);
    Ok(finding.0)
}

impl Occurrence {
    pub fn new(state: State, modifiers: impl IntoIterator<Item = Modifier>) -> Self {
        Self { state, modifiers: modifiers.into_iter().collect(), sentence: None }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| *own == modifier)
    }

    pub fn is_resolved(&self) -> bool {
        self.has(Modifier::RESOLVED)
    }

    /// Whether a report has something to tell of it, beyond a bare denial.
    pub fn is_reported(&self) -> bool {
        self.state.is_raised() || self.is_resolved() || self.sentence.is_some()
    }

    pub fn side(&self) -> Option<Side> {
        self.modifiers.iter().find_map(|modifier| Side::from_word(modifier))
    }

    pub fn severity(&self) -> Option<Severity> {
        self.modifiers.iter().find_map(|modifier| Severity::from_word(modifier))
    }

    pub fn millimetres(&self) -> Option<u16> {
        self.modifiers.iter().find_map(|modifier| modifier.millimetres())
    }
}

impl Finding {
    pub const MAX_OCCURRENCES: usize = 12;

    /// Without any occurrence, it is omitted.
    pub fn of(occurrences: Vec<Occurrence>) -> Self {
        if occurrences.is_empty() { State::Omitted.into() } else { Self(occurrences) }
    }

    /// With what a classifier can propose.
    pub fn with(state: State, side: Option<Side>, severity: Option<Severity>) -> Self {
        let modifiers = side.map(Modifier::from).into_iter().chain(severity.map(Modifier::from));
        Occurrence::new(state, modifiers).into()
    }

    pub fn occurrences(&self) -> &[Occurrence] {
        &self.0
    }

    /// The strongest among its occurrences.
    pub fn state(&self) -> State {
        let states = self.0.iter().map(|occurrence| occurrence.state);
        states.max_by_key(|state| state.strength()).unwrap_or(State::Omitted)
    }

    /// The occurrences that give the finding its state, and so its summary.
    pub fn leading(&self) -> impl Iterator<Item = &Occurrence> + Clone {
        let state = self.state();
        self.0.iter().filter(move |occurrence| occurrence.state == state)
    }

    pub fn side(&self) -> Option<Side> {
        self.leading().filter_map(Occurrence::side).reduce(Side::and)
    }

    pub fn severity(&self) -> Option<Severity> {
        self.leading().filter_map(Occurrence::severity).max()
    }
}

impl From<Occurrence> for Finding {
    fn from(occurrence: Occurrence) -> Self {
        Self(vec![occurrence])
    }
}

impl From<State> for Finding {
    fn from(state: State) -> Self {
        Occurrence::new(state, []).into()
    }
}

/// As a person types it: `present:left:mild`.
impl fmt::Display for Occurrence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state)?;
        self.modifiers.iter().try_for_each(|modifier| write!(f, ":{modifier}"))?;
        self.sentence.iter().try_for_each(|sentence| write!(f, ":{{{sentence}}}"))
    }
}

/// As a person types it: `present:right:severe+present:left:mild`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(Occurrence::to_string).collect::<Vec<_>>().join("+"))
    }
}
