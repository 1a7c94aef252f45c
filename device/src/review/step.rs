//! A step of the record while it is being made, with all that its actions may need to look up.

use anyhow::{Context, Result};
use plainfilm_models::draft::Draft;
use plainfilm_models::findings::Scheme;

use crate::store::actions::Step;
use crate::store::revision::Revision;
use crate::store::studies::{Refused, Study};
use crate::store::work::{Act, Work};
use crate::store::{Store, StudyId, priors};

pub(super) struct Making<'a> {
    pub store: &'a Store,
    pub study: &'a Study,
    pub scheme: &'a Scheme,
    /// As it was before the step.
    pub revision: &'a Revision,
    /// With the step's acts so far.
    pub work: Work,
    pub last_number: u32,
    pub step: Step,
    pub labels: Vec<String>,
    /// It adds to what was typed, or mends it, and deletes little.
    pub goes_on: bool,
}

impl<'a> Making<'a> {
    pub fn new(store: &'a Store, study: &'a Study, scheme: &'a Scheme, old: &'a Revision) -> Self {
        Self {
            store,
            study,
            scheme,
            revision: old,
            work: old.actions.work(),
            last_number: old.actions.last_number,
            step: Step::default(),
            labels: Vec::new(),
            goes_on: false,
        }
    }

    pub fn act(&mut self, act: Act) {
        self.work.apply(&act);
        self.step.acts.push(act);
    }

    pub fn draft(&self) -> Result<&'a Draft> {
        let no_findings = || Refused::Invalid("it was not analysed, so it has no findings".into());
        self.revision.draft().with_context(no_findings)
    }

    /// A deletion is a step of its own, so that undo brings back what was deleted.
    pub fn retype(&mut self, old: &str, new: &str) {
        self.goes_on = new.len() >= old.len().saturating_sub(old.len().min(40) / 2);
    }

    pub fn prior(&self, id: StudyId) -> Result<Study> {
        let priors = self.store.read(|db| priors::of(db, self.study))?;
        let cause = || Refused::Invalid(format!("study {id} is no earlier study of this patient"));
        priors.into_iter().find(|prior| prior.id == id).with_context(cause)
    }
}
