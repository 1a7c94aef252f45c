//! What every draft says of itself.

use crate::draft::Draft;
use crate::findings::Rest;

pub const NOTICE: &str =
    "Unreviewed draft for research use. Not a medical device; not for diagnosis.";
const PREVIEWED: &str = "A preview of a signer who answers every question with no and declares the rest normal. Nobody has done so.";
const UNCHECKED: &str =
    "TIMER's text is not checked against the findings, and may contradict them.";

pub fn notice(draft: &Draft) -> String {
    let is_previewed = draft.rest == Rest::PreviewedNormal;
    let dropped = draft
        .unstated_ratio
        .filter(|it| is_previewed && it.disagrees && it.lines.is_clearly_enlarged());
    let dropped = dropped.map(|it| {
        format!("The signer would be asked about the heart, whose ratio is {}.", it.lines.stated())
    });
    let more = [
        (!draft.checked).then_some(UNCHECKED),
        is_previewed.then_some(PREVIEWED),
        dropped.as_deref(),
    ];
    [NOTICE].into_iter().chain(more.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}
