//! What `draft` or `describe` has to say of one input.

use std::path::PathBuf;

use super::json::{DraftLine, Subject, names};
use super::source::Source;
use crate::Model;
use crate::draft::{Entry, Outcome, Record};
use crate::findings::State;
use crate::graphs::HeatMap;
use crate::reading::ChestView;

pub struct Answer {
    pub subject: Subject,
    /// A failure in it is one line that names the input and the cause.
    pub record: Record,
    /// Empty without a draft.
    pub frontals: Vec<(Source, ChestView)>,
    /// The files that were written, like the next.
    pub heat_maps: Vec<PathBuf>,
    pub masks: Vec<PathBuf>,
}

impl Answer {
    pub fn new(subject: Subject, record: Record) -> Self {
        Self { subject, record, frontals: Vec::new(), heat_maps: Vec::new(), masks: Vec::new() }
    }

    /// About no file.
    pub fn bare(model: &Model, outcome: Outcome) -> Self {
        Self::new(Subject::default(), Record::bare(model.version(), outcome))
    }

    pub fn line(&self) -> DraftLine {
        let mut line = DraftLine::new(&self.subject, Some(&self.record));
        (line.heat_maps, line.masks) = (names(&self.heat_maps), names(&self.masks));
        line
    }

    /// The findings in question that the model can point at on this view, most pressing first.
    pub fn evidence<'a>(&'a self, view: &'a ChestView) -> Vec<(&'a Entry, &'a HeatMap)> {
        let entries = self.record.outcome.draft().into_iter().flat_map(|it| it.with_heat_maps());
        entries.filter_map(|(entry, at)| Some((entry, view.scores.heat.get(at.row())?))).collect()
    }

    /// In any state, unless the model has no skill at the finding.
    pub fn evidence_for<'a>(
        &'a self,
        id: &str,
        view: &'a ChestView,
    ) -> Option<(&'a Entry, &'a HeatMap)> {
        let entry = self.record.outcome.draft().ok()?.entry(id)?;
        let at = entry.observation.filter(|_| entry.proposed.state() != State::NotAssessed)?;
        Some((entry, view.scores.heat.get(at.row())?))
    }
}
