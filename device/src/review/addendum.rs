//! An addendum is the whole report, reopened. Its text says how that differs from the signed one.

use plainfilm_models::draft::Entry;
use plainfilm_models::findings::Scheme;

use crate::report::Body;
use crate::store::revision::{Addendum, Revision};
use crate::wording;

pub fn between(scheme: &Scheme, signed: &Revision, new: &Revision) -> Addendum {
    let (mut lines, mut corrected) = (Vec::new(), Vec::new());
    let entries = new.draft().into_iter().flat_map(|draft| &draft.findings);
    for entry in entries {
        let old = signed.draft().and_then(|draft| draft.entry(&entry.id));
        let is_told = |entry: &Entry| entry.edited || entry.state().is_raised();
        if old.is_none_or(|old| old.finding != entry.finding)
            && (is_told(entry) || old.is_some_and(is_told))
        {
            let words = |entry: &Entry| wording::finding(scheme, entry.id, &entry.finding);
            let (name, now) = (&entry.name, words(entry));
            lines.push(match old.map(words) {
                Some(old) if old == now => format!("Correction: the words on {name} are changed."),
                Some(old) => format!("Correction: {name} is {now}. It was reported as {old}."),
                None => format!("Correction: {name} is {now}."),
            });
            corrected.push(entry.id);
        }
    }
    let rest = |revision: &Revision| revision.draft().map(|draft| draft.rest);
    let others = [
        (signed.typed.findings.trim() != new.typed.findings.trim(), "the text of the findings"),
        (signed.typed.impression.trim() != new.typed.impression.trim(), "the impression"),
        (rest(signed) != rest(new), "what is called normal"),
        (Body::of(signed).measurements != Body::of(new).measurements, "a measurement"),
        (signed.comparison != new.comparison, "the comparison"),
    ];
    let others: Vec<_> = others.into_iter().filter(|(is_changed, _)| *is_changed).collect();
    lines.extend(others.iter().map(|(_, part)| format!("Correction: {part} is changed.")));
    lines.push(new.actions.work().note.trim().to_owned());
    let is_call = lines.iter().all(String::is_empty)
        && signed.critical.is_some()
        && new.told().is_some()
        && new.told() != signed.told();
    if new.critical != signed.critical {
        let withdrawn = || "The result is no longer marked as critical.".to_owned();
        lines.push(Body::of(new).communication.unwrap_or_else(withdrawn));
    }
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() && new.images.iter().any(|image| !signed.images.contains(image)) {
        lines.push("The later images were reviewed. The report stands.".to_owned());
    }
    Addendum {
        amends: signed.number,
        text: lines.join("\n"),
        corrected: Some(corrected),
        rewrites: !others.is_empty(),
        is_call,
    }
}
