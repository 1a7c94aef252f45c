//! Having one image analysed, and deciding whose fault a failure is.

use anyhow::Result;
use plainfilm_models::reading::{Analysis, Refusal};

use super::{Assignment, Drafter};
use crate::deployment::trial;
use crate::node::Node;
use crate::store::deployment::{self, Deployment, ModelKey};
use crate::store::integrity::Depth;
use crate::store::{ImageId, images, twins};
use crate::worker::{Attempt, Picture};

/// An image fails when the worker is killed this often in a row over it, as for lack of memory.
/// The count is not stored, so a restart of the node is no strike.
const MAX_KILLS: u32 = 3;

impl Drafter {
    pub(super) fn analyse(
        &mut self,
        node: &Node,
        assignment: &Assignment,
        image: ImageId,
    ) -> Result<()> {
        let Assignment { study, key, model } = assignment;
        if node.store.is_damaged(image, Depth::Changed)? {
            let analysis = Analysis::failed(
                &node.store.image_file(image),
                "its stored file is missing or damaged".to_owned(),
            );
            return node
                .store
                .write(|db| images::set_analysis(db, image, model.version(), &analysis, &[]));
        }
        if let Err(error) = self.start(node, key) {
            // If the model in use starts, it takes the study over.
            let Some(current) = self.current.take().filter(|current| current != key) else {
                return Err(error);
            };
            self.start(node, &current)?;
            if self.start(node, key).is_err() {
                node.store.write(|db| deployment::begin_again(db, *study))?;
            }
            self.current = Some(current);
            return Ok(());
        }
        let (analysis, Picture { hash, preview }) = match self.attempt(node, key, image)? {
            Attempt::Analysed(analysis, picture) => (*analysis, picture),
            Attempt::Killed => {
                self.worker = None;
                self.kills = (image, if self.kills.0 == image { self.kills.1 + 1 } else { 1 });
                if self.kills.1 < MAX_KILLS {
                    return Ok(());
                }
                let cause = format!(
                    "the decoder was killed {MAX_KILLS} times, probably for lack of memory"
                );
                (Analysis::failed(&node.store.image_file(image), cause), Picture::default())
            }
        };
        match self.fault_on_trial(node, assignment, image, &analysis)? {
            Some(fault) => trial::fail(&node.store, key, &fault),
            None => node.store.write(|db| {
                images::set_analysis(db, image, model.version(), &analysis, &preview)?;
                hash.map_or(Ok(()), |hash| twins::note_picture(db, image, hash))
            }),
        }
    }

    fn attempt(&mut self, node: &Node, key: &ModelKey, image: ImageId) -> Result<Attempt> {
        self.start(node, key)?
            .analyse(&node.store.image_file(image), node.config.limits.examine_seconds.0)
    }

    /// A bad image is not the model's fault, so the last good model has to do better with it.
    fn fault_on_trial(
        &mut self,
        node: &Node,
        Assignment { study, key, .. }: &Assignment,
        image: ImageId,
        analysis: &Analysis,
    ) -> Result<Option<String>> {
        let is_refused = matches!(analysis.outcome, Err(Refusal::NotChest | Refusal::Negative));
        let deployment = node.store.read(Deployment::read)?;
        let good = deployment.last_good_key();
        if !is_refused && analysis.failure.is_none()
            || deployment.on_trial(key).is_none()
            || good == *key
        {
            return Ok(None);
        }
        let second = self.attempt(node, &good, image);
        if !matches!(second, Ok(Attempt::Analysed(second, _)) if second.outcome.is_ok()) {
            return Ok(None);
        }
        Ok(match &analysis.failure {
            Some(cause) => {
                Some(format!("it failed on an image that the last good model reads: {cause}"))
            }
            None => trial::count_refusal(&node.store, key, *study)?.then(|| {
                format!("it refused {} studies that the last good model takes", trial::STRIKES)
            }),
        })
    }
}
