//! What `draft` or `describe` has to say of one input.

use std::path::PathBuf;

use plainfilm_models::Model;
use plainfilm_models::draft::{Outcome, Record};

use super::json::Subject;

pub struct Answer {
    pub subject: Subject,
    /// A failure in it is one line that names the input and the cause.
    pub record: Record,
    pub heat_maps: Vec<PathBuf>,
    pub masks: Vec<PathBuf>,
}

impl Answer {
    pub fn new(subject: Subject, record: Record) -> Self {
        Self { subject, record, heat_maps: Vec::new(), masks: Vec::new() }
    }

    /// About no file.
    pub fn bare(model: &Model, outcome: Outcome) -> Self {
        Self::new(Subject::default(), Record::bare(model.version(), outcome))
    }
}
