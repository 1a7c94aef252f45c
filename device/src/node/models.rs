//! The models that the node has in memory: the base one, and the last two releases that were asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::locked;
use crate::model::Choice;
use crate::reporter::Reporter;
use crate::store::Store;
use crate::store::deployment::{self, BASE, Deployment};
use crate::update::shelf;

const LOADED_RELEASES: usize = 2;

pub struct Models {
    pub base: Arc<Reporter>,
    releases: Mutex<VecDeque<(String, Arc<Reporter>)>>,
}

impl Models {
    pub fn new(base: Choice) -> Result<Self> {
        Ok(Self { base: Reporter::load(base)?.into(), releases: Mutex::default() })
    }

    pub fn get(&self, store: &Store, key: &str) -> Result<Arc<Reporter>> {
        if key == BASE {
            return Ok(self.base.clone());
        }
        let mut releases = locked(&self.releases);
        let loaded =
            releases.iter().position(|(known, _)| known == key).and_then(|at| releases.remove(at));
        let reporter = match loaded {
            Some((_, reporter)) => reporter,
            None => {
                ensure!(!shelf::is_damaged(store, key), "its bundle is damaged");
                releases.truncate(LOADED_RELEASES - 1);
                Reporter::load(Choice { bundle: Some(store.bundle_file(key)) })?.into()
            }
        };
        releases.push_front((key.to_owned(), reporter.clone()));
        Ok(reporter)
    }

    /// The one in use, or the base one while the drafter has yet to find that it is broken.
    pub fn current(&self, store: &Store) -> Result<Arc<Reporter>> {
        let deployment = store.read(Deployment::read)?;
        Ok(self.get(store, deployment.active_key()).unwrap_or_else(|_| self.base.clone()))
    }

    /// The one that began it, if that is still there.
    pub fn of_study(&self, store: &Store, study: i64) -> Result<Arc<Reporter>> {
        let key = store.read(|db| deployment::model_of(db, study))?;
        key.and_then(|key| self.get(store, &key).ok()).map_or_else(|| self.current(store), Ok)
    }
}
