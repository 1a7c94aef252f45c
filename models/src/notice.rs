//! What every draft says of itself.

use crate::draft::Draft;
use crate::findings::Rest;

pub const NOTICE: &str =
    "Unreviewed draft for research use. Not a medical device; not for diagnosis.";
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
