//! Following the deployment: starting the model in use, and falling back when it does not start.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use plainfilm_models::graphs::Runtime;
use tracing::{error, info};

use super::Drafter;
use crate::deployment::bundle_folder;
use crate::deployment::trial::{self, Step};
use crate::model;
use crate::node::{AFTER_FAULT, Node};
use crate::store::deployment::{self, Deployment, ModelKey};
use crate::worker::Worker;

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// CUDA compiles its kernels at its first start, and keeps them. systemd waits longer than this for the node.
const FIRST_START_TIMEOUT: Duration = Duration::from_secs(420);

impl Drafter {
    /// Whether there was a change to act on.
    pub(super) fn follow_deployment(&mut self, node: &Node) -> Result<bool> {
        let key = node.store.read(Deployment::read)?.active_key();
        if self.current.as_ref() == Some(&key) {
            return Ok(false);
        }
        let is_first = self.current.take().is_none();
        trial::witnessed(&node.store, &key, Step::Start, || match key.sha256() {
            Some(sha256) => self.activate_release(node, &key, sha256),
            None => self.start(node, &key).map(drop).map(|()| self.current = Some(ModelKey::Base)),
        })?;
        if self.current.is_some() && !is_first {
            info!("model {} is now in use", node.models.get(&node.store, &key)?.version());
        }
        Ok(true)
    }

    fn activate_release(&mut self, node: &Node, key: &ModelKey, sha256: &str) -> Result<()> {
        if bundle_folder::is_damaged(&node.store, sha256) {
            error!("the bundle in use is damaged, so the model before it takes over");
            return bundle_folder::forget(&node.store, sha256);
        }
        if self.start(node, key).is_err() {
            // It may be the box's fault, unless the base model starts and this one then fails again.
            thread::sleep(AFTER_FAULT);
            self.start(node, &ModelKey::Base)?;
        }
        match self.start(node, key) {
            Ok(_) => {
                self.current = Some(key.clone());
                Ok(())
            }
            Err(error) if node.store.read(Deployment::read)?.on_trial(key).is_some() => {
                trial::fail(&node.store, key, &format!("it does not start: {error:#}"))
            }
            Err(error) => {
                error!(
                    "the model in use does not start, so the one before it takes over: {error:#}"
                );
                bundle_folder::forget(&node.store, sha256)
            }
        }
    }

    /// A live worker of this model.
    pub(super) fn start(&mut self, node: &Node, key: &ModelKey) -> Result<&mut Worker> {
        let model = node.models.get(&node.store, key)?;
        self.worker.take_if(|(own, worker)| own != key || !worker.is_alive());
        let worker = match self.worker.take() {
            Some((_, worker)) => worker,
            None => {
                self.spawn(node, node.models.file(&node.store, key).as_deref(), model.version())?
            }
        };
        Ok(&mut self.worker.insert((key.clone(), worker)).1)
    }

    /// A runtime that hangs or crashes at its start must not keep the node from working, so it is given up.
    fn spawn(&mut self, node: &Node, file: Option<&Path>, version: &str) -> Result<Worker> {
        let start = |runtime, patience| {
            Worker::start(file, version, runtime, patience).with_context(|| model::name(file))
        };
        let runtime = if self.has_given_up_runtime { Runtime::F32 } else { node.config.runtime };
        let worker = match runtime {
            Runtime::F32 => start(runtime, START_TIMEOUT)?,
            _ => {
                let patience = if self.is_watched { START_TIMEOUT } else { FIRST_START_TIMEOUT };
                start(runtime, patience).or_else(|cause| {
                    let worker = start(Runtime::F32, START_TIMEOUT)?;
                    error!("{runtime} is not used until the node restarts: {cause:#}");
                    self.has_given_up_runtime = true;
                    anyhow::Ok(worker)
                })?
            }
        };
        if self.runtime.replace(worker.runtime) != Some(worker.runtime) {
            // Drafting must not wait for room on the disk to say so.
            let _ = node.store.write(|db| deployment::set_runtime(db, Some(worker.runtime)));
        }
        Ok(worker)
    }
}
