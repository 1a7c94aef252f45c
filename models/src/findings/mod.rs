//! The finding scheme, and what a study's findings are under it.

mod edit;
mod scheme;
mod state;
mod suggestion;

use std::ops::{Index, IndexMut};

pub use edit::{EditError, Edits};
pub use scheme::{FindingKind, Scheme};
pub use state::{Finding, Severity, Side, State};

/// One [`Finding`] for each kind in a [`Scheme`], in the scheme's order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Findings that say nothing.
    pub fn omitted(scheme: &Scheme) -> Self {
        Self(vec![State::Omitted.into(); scheme.kinds().len()])
    }

    /// A wider finding cannot stay ruled out while one of its kinds is in question.
    pub fn reopen_wider(&mut self, scheme: &Scheme) {
        for (part, wider) in scheme.parts() {
            if self[part].state.is_in_question() && self[wider].state == State::Absent {
                self[wider] = State::Undecided.into();
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Finding> + '_ {
        self.0.iter().copied()
    }

    /// The findings that prose has to state, with their places in the scheme.
    pub fn stated(&self) -> impl Iterator<Item = (usize, Finding)> + '_ {
        self.iter().enumerate().filter(|(_, finding)| finding.state.is_stated())
    }
}

impl FromIterator<Finding> for Findings {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        Self(findings.into_iter().collect())
    }
}

impl Index<usize> for Findings {
    type Output = Finding;

    fn index(&self, place: usize) -> &Finding {
        &self.0[place]
    }
}

impl IndexMut<usize> for Findings {
    fn index_mut(&mut self, place: usize) -> &mut Finding {
        &mut self.0[place]
    }
}
