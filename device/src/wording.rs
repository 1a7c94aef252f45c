//! Words that the terminal, the page and the outgoing reports share.

use plainfilm_models::draft::Draft;
use plainfilm_models::findings::{Finding, FindingId, Modifier, Rest, Scheme};

pub const NOTICE: &str =
    "Unreviewed draft for research use. Not a medical device; not for diagnosis.";
pub const SIGNED_NOTICE: &str =
    "Drafted with research software that is not a certified medical device.";
pub const NOTHING_STATED: &str = "No finding is stated.";
const PREVIEWED: &str = "A preview of a signer who answers every question with no and declares the rest normal. Nobody has done so.";
const UNCHECKED: &str =
    "TIMER's text is not checked against the findings, and may contradict them.";

pub fn notice(draft: &Draft) -> String {
    let more = [
        (!draft.checked).then_some(UNCHECKED),
        (draft.rest == Rest::PreviewedNormal).then_some(PREVIEWED),
    ];
    [NOTICE].into_iter().chain(more.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}

/// Never 0% or 100%, which no classifier has earned.
pub fn percent(probability: f32) -> String {
    match (100.0 * probability).round() as u8 {
        0 => "<1%".to_owned(),
        100.. => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}

/// As in "present (left, small) and present (right)".
pub fn finding(scheme: &Scheme, id: FindingId, finding: &Finding) -> String {
    let label = |&word: &Modifier| {
        scheme.group_holding(id, word).map_or_else(|| word.to_string(), |group| group.label(word))
    };
    let occurrences = finding.occurrences().iter().map(|occurrence| {
        let state = occurrence.state.word().replace('_', " ");
        let labels: Vec<_> = occurrence.modifiers.iter().map(label).collect();
        if labels.is_empty() { state } else { format!("{state} ({})", labels.join(", ")) }
    });
    occurrences.collect::<Vec<_>>().join(" and ")
}
