//! One model reading stored studies, in a child process of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use plainfilm_models::comparison::Calls;
use plainfilm_models::graphs::Runtime;
use plainfilm_models::radiograph::PatientIdentity;
use plainfilm_models::reading::{Analysis, study_scores};

use super::Contender;
use crate::config::Config;
use crate::worker::{Attempt, Worker};

const START_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Reader<'a> {
    contender: &'a Contender<'a>,
    patience: Duration,
    /// Started when it is first needed.
    worker: Option<Worker>,
}

impl<'a> Reader<'a> {
    pub fn new(contender: &'a Contender, config: &Config) -> Self {
        Self { contender, patience: config.limits.examine_seconds.0, worker: None }
    }

    /// `None` if it refuses the study, or fails on it.
    pub fn calls(&mut self, files: &[PathBuf]) -> Result<Option<Calls>> {
        let analyses = files.iter().map(|file| self.analyse(file)).collect::<Result<Vec<_>>>()?;
        let scores = study_scores(analyses.iter()).ok();
        Ok(scores.map(|scores| Calls::of(&self.contender.model.propose(&scores))))
    }

    fn analyse(&mut self, file: &Path) -> Result<Analysis> {
        let Contender { model, file: bundle } = self.contender;
        self.worker.take_if(|worker| !worker.is_alive());
        let worker = match &mut self.worker {
            Some(worker) => worker,
            none => {
                none.insert(Worker::start(*bundle, model.version(), Runtime::F32, START_TIMEOUT)?)
            }
        };
        match worker.analyse(file, self.patience)? {
            // The store has settled whose each image is.
            Attempt::Analysed(it, _) => Ok(Analysis { patient: PatientIdentity::default(), ..*it }),
            Attempt::Killed => bail!("its comparison was killed, and the next update tries again"),
        }
    }
}
