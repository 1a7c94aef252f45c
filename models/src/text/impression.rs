//! The impression: what matters most, first. It is built from the findings alone.

use super::labels::Labels;
use super::{Grammar, prose};
use crate::findings::State;

impl Grammar {
    pub(super) fn impression(&self, findings: &Labels) -> String {
        let kinds = self.scheme.kinds();
        let mut by_urgency: Vec<_> = findings.iter().enumerate().collect();
        by_urgency.sort_by_key(|&(place, finding)| {
            (!kinds[place].urgent, finding.state != State::Present)
        });

        let raised = by_urgency.iter().filter(|(_, finding)| finding.state.is_raised());
        let mut sentences: Vec<_> =
            raised.filter_map(|&(place, finding)| self.first_phrasing(place, finding)).collect();

        let undecided = by_urgency.iter().filter(|(_, finding)| finding.state == State::Undecided);
        let names: Vec<_> = undecided.map(|&(place, _)| kinds[place].name.as_str()).collect();
        if !names.is_empty() {
            sentences.push(vec![self.impression.undecided.clone(), names.join(", ")]);
        }

        if sentences.is_empty() && findings.iter().any(|finding| finding.state == State::Absent) {
            sentences.push(vec![self.impression.nothing_seen.clone()]);
        }
        prose(&sentences)
    }
}
