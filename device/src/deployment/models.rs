//! The models that the node has in memory: the base one, and the last few releases that were asked for.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::NormalReport;

use super::bundle_folder;
use crate::config::Config;
use crate::model;
use crate::panics::locked;
use crate::store::deployment::{self, Deployment, ModelKey};
use crate::store::{Store, StudyId};

/// Unsigned studies of several releases may be read side by side, and loading one takes long.
const LOADED_RELEASES: usize = 8;

pub struct Models {
    pub base: Arc<Model>,
    base_file: Option<PathBuf>,
    normal_report: Option<NormalReport>,
    releases: Mutex<VecDeque<(ModelKey, Arc<Model>)>>,
}

/// Images are analysed in a child process, so this one only words findings and keeps no other graph.
fn open(file: Option<PathBuf>, normal_report: &Option<NormalReport>) -> Result<Arc<Model>> {
    let model = model::open_writer(file.as_deref())?;
    model::with_site_wording(model, normal_report.clone()).map(Arc::new)
}

impl Models {
    pub fn new(config: &Config) -> Result<Self> {
        let (base_file, normal_report) = (config.bundle.clone(), config.normal_report.clone());
        let base = open(base_file.clone(), &normal_report)?;
        // They may be meant for a release, which knows what an older base model does not.
        for one in &config.macros {
            one.edits(base.scheme()).or_else(|_| one.edits(&Scheme::standard()))?;
        }
        Ok(Self { base, base_file, normal_report, releases: Mutex::default() })
    }

    /// `None` for the built-in model.
    pub fn file(&self, store: &Store, key: &ModelKey) -> Option<PathBuf> {
        key.sha256().map(|sha256| store.bundle_file(sha256)).or_else(|| self.base_file.clone())
    }

    pub fn get(&self, store: &Store, key: &ModelKey) -> Result<Arc<Model>> {
        let Some(sha256) = key.sha256() else { return Ok(self.base.clone()) };
        let mut releases = locked(&self.releases);
        let loaded =
            releases.iter().position(|(known, _)| known == key).and_then(|at| releases.remove(at));
        let model = match loaded {
            Some((_, model)) => model,
            None => {
                ensure!(!bundle_folder::is_damaged(store, sha256), "its bundle is damaged");
                releases.truncate(LOADED_RELEASES - 1);
                open(self.file(store, key), &self.normal_report)?
            }
        };
        releases.push_front((key.clone(), model.clone()));
        Ok(model)
    }

    /// The one in use, or the base one while the drafter has yet to find that it is broken.
    pub fn current(&self, store: &Store) -> Result<Arc<Model>> {
        let deployment = store.read(Deployment::read)?;
        Ok(self.get(store, &deployment.active_key()).unwrap_or_else(|_| self.base.clone()))
    }

    /// The one that began it, if that is still there.
    pub fn of_study(&self, store: &Store, study: StudyId) -> Result<Arc<Model>> {
        let key = store.read(|db| deployment::model_of(db, study))?;
        key.and_then(|key| self.get(store, &key).ok()).map_or_else(|| self.current(store), Ok)
    }
}
