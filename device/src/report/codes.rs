//! Coded concepts. What no standard code means exactly has one of our own.

use std::sync::LazyLock;

use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{FindingId, Modifier, Occurrence, Scheme, State};

pub const OWN_SCHEME: &str = "99PLAINFILM";

/// This release's, whichever model drafted the report, so that a mended code holds for every study.
static SCHEME: LazyLock<Scheme> = LazyLock::new(Scheme::standard);

/// Value, scheme and meaning.
#[derive(Clone, Copy, PartialEq)]
pub struct Code<'a>(pub &'a str, pub &'a str, pub &'a str);

pub const CHEST_X_RAY: Code = Code("30745-4", "LN", "XR Chest Views");
pub const IMAGING_REPORT: Code = Code("18748-4", "LN", "Diagnostic Imaging Report");
pub const CERTAINTY: Code = Code("111012", "DCM", "Certainty of Finding");
pub const FINDING: Code = Code("121071", "DCM", "Finding");
pub const FINDING_SITE: Code = Code("363698007", "SCT", "Finding Site");
pub const CRITICAL_RESULT: Code = Code("RID49480", "RADLEX", "ACR Category 1 Actionable Finding");
pub const CARDIOTHORACIC_RATIO: Code =
    Code("cardiothoracic_ratio", OWN_SCHEME, "Cardiothoracic ratio");
const DESCRIPTOR: Code = Code("descriptor", OWN_SCHEME, "Descriptor");

impl Code<'_> {
    pub fn meaning(self) -> String {
        self.2.replace('_', " ")
    }
}

fn listed([value, scheme, meaning]: &[String; 3]) -> Code<'_> {
    Code(value, scheme, meaning)
}

/// Whether the finding is the size of the heart.
pub fn is_of_heart(id: FindingId) -> bool {
    SCHEME.kind(&id).is_some_and(|kind| kind.raises_ratio)
}

/// Whether it lies in one place. The evidence for tubes or for poor technique is all over the image.
pub fn is_localised(id: FindingId) -> bool {
    SCHEME.kind(&id).is_none_or(|kind| !["lines", "technique"].contains(&kind.organ.as_str()))
}

pub fn finding<'a>(entry: &'a Entry, occurrence: &Occurrence) -> Code<'a> {
    let words = SCHEME.completed(entry.id, occurrence).modifiers;
    let keys = words.iter().map(|word| format!("{} {word}", entry.id));
    let code = keys.chain([entry.id.to_string()]).find_map(|key| SCHEME.codes.finding.get(&key));
    code.map_or(Code(&entry.id, OWN_SCHEME, &entry.name), listed)
}

/// `None` for a finding that is not to be mentioned.
pub fn state(state: State) -> Option<Code<'static>> {
    match state {
        State::Present => Some(Code("52101004", "SCT", "Present")),
        State::Absent => Some(Code("272519000", "SCT", "Absent")),
        State::Uncertain => Some(Code("uncertain", OWN_SCHEME, "Uncertain")),
        State::Undecided => Some(Code("undecided", OWN_SCHEME, "Undecided, needs a look")),
        State::NotAssessed => Some(Code("not_assessed", OWN_SCHEME, "Not assessed")),
        State::Obscured => Some(Code("obscured", OWN_SCHEME, "Obscured")),
        State::Omitted => None,
    }
}

/// The concept that a modifier is a value of, and that value. A later model's words are descriptors.
pub fn modifier(id: FindingId, word: &Modifier) -> (Code<'static>, Code<'_>) {
    let concept = SCHEME.group_holding(id, *word).and_then(|it| SCHEME.codes.group.get(&it.name));
    let value = SCHEME.codes.modifier.get(word).map_or(Code(word, OWN_SCHEME, word), listed);
    (concept.map_or(DESCRIPTOR, listed), value)
}

/// What an occurrence's millimetres measure.
pub fn length(occurrence: &Occurrence) -> Code<'static> {
    match occurrence.has("above_carina") {
        true => Code("carina_distance", OWN_SCHEME, "Distance above the carina"),
        false => Code("size", OWN_SCHEME, "Size"),
    }
}
