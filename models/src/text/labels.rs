//! Findings as the grammar sees them: a state, a side and a severity for each place in the scheme.

use std::ops::{Index, IndexMut};

use crate::findings::{Finding, Findings, Scheme, Severity, Side, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label {
    pub state: State,
    pub side: Option<Side>,
    pub severity: Option<Severity>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Labels(Vec<Label>);

impl From<State> for Label {
    fn from(state: State) -> Self {
        Self { state, side: None, severity: None }
    }
}

impl From<&Finding> for Label {
    fn from(finding: &Finding) -> Self {
        Self { state: finding.state(), side: finding.side(), severity: finding.severity() }
    }
}

impl From<Label> for Finding {
    fn from(label: Label) -> Self {
        Self::with(label.state, label.side, label.severity)
    }
}

impl Labels {
    pub fn of(scheme: &Scheme, findings: &Findings) -> Self {
        scheme.ids().map(|id| Label::from(&findings[id])).collect()
    }

    pub fn omitted(scheme: &Scheme) -> Self {
        Self(vec![State::Omitted.into(); scheme.kinds().len()])
    }

    pub fn findings(&self, scheme: &Scheme) -> Findings {
        scheme.ids().zip(self.iter()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Label> + '_ {
        self.0.iter().copied()
    }

    pub fn stated(&self) -> impl Iterator<Item = (usize, Label)> + '_ {
        self.iter().enumerate().filter(|(_, label)| label.state.is_stated())
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        Self(labels.into_iter().collect())
    }
}

impl Index<usize> for Labels {
    type Output = Label;

    fn index(&self, place: usize) -> &Label {
        &self.0[place]
    }
}

impl IndexMut<usize> for Labels {
    fn index_mut(&mut self, place: usize) -> &mut Label {
        &mut self.0[place]
    }
}
