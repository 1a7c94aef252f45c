//! The impression: what matters most, first. It is built from the findings alone.

use std::cmp::Reverse;

use super::Brief;
use super::plan::typed;
use crate::findings::{FindingId, Occurrence, State};
use crate::text::{Language, prose};

/// How much less a finding matters for being in doubt.
const DOUBT: i32 = 2;

impl Language {
    pub(super) fn impression(&self, brief: &Brief) -> String {
        if let Some(report) = brief.site_report() {
            return report.impression.trim().to_owned();
        }
        let (scheme, findings) = (&self.scheme, brief.findings);
        let occurrences =
            scheme.ids().flat_map(|id| findings[id].occurrences().iter().map(move |it| (id, it)));
        let mut told: Vec<_> = occurrences
            .clone()
            .filter(|(_, it)| it.state.is_raised() || it.is_resolved())
            .collect();
        told.sort_by_key(|&(id, occurrence)| {
            let doubt = if occurrence.state == State::Uncertain { DOUBT } else { 0 };
            (occurrence.is_resolved(), Reverse(scheme.weight(id, occurrence) - doubt))
        });
        let matters = |&(id, it): &(FindingId, &Occurrence)| !scheme.is_incidental(id, it);
        let is_wrong = told.iter().any(|one| one.1.state.is_raised() && matters(one));
        told.retain(|one| !is_wrong || matters(one));

        let mut asked: Vec<_> =
            occurrences.filter(|(_, it)| it.state == State::Undecided).collect();
        asked.sort_by_key(|(id, _)| scheme.kind(id).map(|it| (!it.urgent, Reverse(it.weight))));
        let is_normal = brief.rest_is_normal && !is_wrong && asked.is_empty();
        let normal = match brief.limits.iter().any(|flaw| flaw.is_cut_off()) {
            true => &self.impression.normal_where_included,
            false => &self.impression.normal,
        };
        let mut items = Vec::from_iter(is_normal.then(|| self.fixed(normal)));
        items.extend(told.into_iter().map(|(id, occurrence)| self.item(id, occurrence)));
        let mut lines: Vec<String> = match items.len() {
            0 | 1 => items,
            _ => (1..).zip(items).map(|(number, item)| format!("{number}. {item}")).collect(),
        };

        let mut closing = Vec::new();
        if !asked.is_empty() {
            let names: Vec<_> = asked.iter().map(|&(id, it)| scheme.question(id, it)).collect();
            closing.push(prose(&[vec![self.impression.undecided.clone(), names.join(", ")]]));
        } else if lines.is_empty() && findings.iter().any(|(_, it)| it.state() == State::Absent) {
            closing.push(self.fixed(&self.impression.nothing_seen));
        }
        closing.extend(self.limits_of(brief));
        let unreviewed = brief.unreviewed.iter().filter(|id| !brief.is_raised(id));
        closing
            .extend(unreviewed.filter_map(|&id| Some(self.fixed(self.entry(id).caveat.as_ref()?))));
        lines.extend((!closing.is_empty()).then(|| closing.join(" ")));
        lines.join("\n")
    }

    fn item(&self, id: FindingId, occurrence: &Occurrence) -> String {
        let text = match &occurrence.sentence {
            Some(sentence) => typed(sentence),
            None => self.first_text("impression", id, occurrence),
        };
        format!("{text} {}", self.first_text("advice", id, occurrence)).trim_end().to_owned()
    }
}
