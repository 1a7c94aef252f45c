//! Coded concepts. What no standard code means exactly has one of our own.

use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{Severity, Side, State};

pub const OWN_SCHEME: &str = "99PLAINFILM";

/// Value, scheme and meaning.
#[derive(Clone, Copy)]
pub struct Code<'a>(pub &'a str, pub &'a str, pub &'a str);

pub const CHEST_X_RAY: Code = Code("30745-4", "LN", "XR Chest Views");
pub const IMAGING_REPORT: Code = Code("18748-4", "LN", "Diagnostic Imaging Report");
pub const LATERALITY: Code = Code("272741003", "SCT", "Laterality");
pub const SEVERITY: Code = Code("246112005", "SCT", "Severity");
pub const CERTAINTY: Code = Code("111012", "DCM", "Certainty of Finding");

pub fn finding(entry: &Entry) -> Code<'_> {
    match entry.id.as_str() {
        "atelectasis" => Code("46621007", "SCT", "Atelectasis"),
        "cardiomegaly" => Code("8186001", "SCT", "Cardiomegaly"),
        "consolidation" => Code("95436008", "SCT", "Lung consolidation"),
        "edema" => Code("19242006", "SCT", "Pulmonary edema"),
        "pleural_effusion" => Code("60046008", "SCT", "Pleural effusion"),
        "pneumonia" => Code("233604007", "SCT", "Pneumonia"),
        "pneumothorax" => Code("36118008", "SCT", "Pneumothorax"),
        id => Code(id, OWN_SCHEME, &entry.name),
    }
}

/// `None` for a finding that is not to be mentioned.
pub fn state(state: State) -> Option<Code<'static>> {
    match state {
        State::Present => Some(Code("52101004", "SCT", "Present")),
        State::Absent => Some(Code("272519000", "SCT", "Absent")),
        State::Uncertain => Some(Code("uncertain", OWN_SCHEME, "Uncertain")),
        State::Undecided => Some(Code("undecided", OWN_SCHEME, "Undecided, needs a look")),
        State::NotAssessed => Some(Code("not_assessed", OWN_SCHEME, "Not assessed")),
        State::Omitted => None,
    }
}

/// Each with the concept that it is a value of.
pub fn modifiers(entry: &Entry) -> impl Iterator<Item = (Code<'static>, Code<'static>)> {
    let side = entry.finding.side().map(|side| match side {
        Side::Left => Code("7771000", "SCT", "Left"),
        Side::Right => Code("24028007", "SCT", "Right"),
        Side::Bilateral => Code("51440002", "SCT", "Bilateral"),
    });
    let severity = entry.finding.severity().map(|severity| match severity {
        Severity::Mild => Code("255604002", "SCT", "Mild"),
        Severity::Moderate => Code("6736007", "SCT", "Moderate"),
        Severity::Severe => Code("24484000", "SCT", "Severe"),
    });
    [(LATERALITY, side), (SEVERITY, severity)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
}

/// The model's, in percent. It says nothing of a finding that a person set or the model cannot assess.
pub fn certainty(entry: &Entry) -> Option<f64> {
    let probability =
        entry.probability.filter(|_| !entry.edited && entry.state() != State::NotAssessed)?;
    Some((f64::from(probability) * 1000.0).round() / 10.0)
}
