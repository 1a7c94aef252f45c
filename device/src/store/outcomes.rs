//! What became of each format of one delivery.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FormatState {
    Delivered,
    /// The last attempt failed, and another may not.
    Waiting,
    /// The destination does not take it.
    Refused,
    /// A later revision arrived first, and this one must not arrive after it.
    Superseded,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FormatOutcome {
    pub format: String,
    pub state: FormatState,
    pub reason: Option<String>,
}

/// Empty until the destination has been reached.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcomes(pub Vec<FormatOutcome>);

impl Outcomes {
    pub fn record(&mut self, format: &str, state: FormatState, reason: Option<String>) {
        let outcome = FormatOutcome { format: format.to_owned(), state, reason };
        match self.0.iter_mut().find(|earlier| earlier.format == format) {
            Some(earlier) => *earlier = outcome,
            None => self.0.push(outcome),
        }
    }

    pub fn in_state(&self, state: FormatState) -> impl Iterator<Item = &FormatOutcome> {
        self.0.iter().filter(move |outcome| outcome.state == state)
    }

    pub fn delivered(&self) -> Vec<&str> {
        self.in_state(FormatState::Delivered).map(|outcome| outcome.format.as_str()).collect()
    }

    pub fn is_settled(&self, format: &str) -> bool {
        self.0.iter().any(|outcome| outcome.format == format && outcome.is_settled())
    }

    /// Why the delivery is not over. A refused format keeps it waiting only if nothing else arrived.
    pub fn obstacle(&self) -> Option<String> {
        let nothing_arrived = !self.0.iter().any(FormatOutcome::is_settled);
        let refused = self.in_state(FormatState::Refused).filter(|_| nothing_arrived);
        let FormatOutcome { format, reason, .. } =
            self.in_state(FormatState::Waiting).chain(refused).next()?;
        let reason = reason.as_deref().unwrap_or_default();
        Some(if self.0.len() > 1 { format!("{format}: {reason}") } else { reason.to_owned() })
    }

    /// By what has arrived of a later revision, which holds the whole report.
    pub fn supersede(&mut self, later: &Self) {
        for outcome in self.0.iter_mut().filter(|outcome| !outcome.is_settled()) {
            if later.obstacle().is_none() || later.delivered().contains(&outcome.format.as_str()) {
                (outcome.state, outcome.reason) = (FormatState::Superseded, None);
            }
        }
    }
}

impl FormatOutcome {
    fn is_settled(&self) -> bool {
        matches!(self.state, FormatState::Delivered | FormatState::Superseded)
    }
}

/// A reason, followed by what the destination itself said.
pub fn with_quotation(reason: &str, quoted: &str) -> String {
    if quoted.is_empty() { reason.to_owned() } else { format!("{reason}: “{quoted}”") }
}

/// For the log, since a destination's own words may name a patient.
pub fn without_quotation(reason: &str) -> &str {
    reason.split_once(": “").map_or(reason, |(own, _)| own)
}
