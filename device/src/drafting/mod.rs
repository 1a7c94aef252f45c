//! From a study's stored images to its next revision, one small step at a time.

mod activation;
mod analysing;
mod revising;
pub mod worker;

use std::sync::Arc;

use anyhow::Result;
use plainfilm_models::Model;

use self::worker::Worker;
use crate::clock;
use crate::deployment::trial::{self, Step};
use crate::node::Node;
use crate::store::deployment::{self, ModelKey};
use crate::store::images::{self, StoredImage};
use crate::store::{ImageId, StudyId, studies};

#[derive(Default)]
pub struct Drafter {
    /// The model in use, once it has started.
    current: Option<ModelKey>,
    /// One at a time, with its model.
    worker: Option<(ModelKey, Worker)>,
    /// An image, and the kills over it.
    kills: (ImageId, u32),
}

/// A study, and the model that began it.
struct Assignment {
    study: StudyId,
    key: ModelKey,
    model: Arc<Model>,
}

impl Drafter {
    /// With the newest model that starts.
    pub fn new(node: &Node) -> Result<Self> {
        let mut drafter = Self::default();
        while drafter.follow_deployment(node)? {}
        Ok(drafter)
    }

    /// Takes up a new model, analyses one image, or revises one study.
    pub fn step(&mut self, node: &Node) -> Result<bool> {
        if self.follow_deployment(node)? {
            return Ok(true);
        }
        let quiet = clock::millis(node.config.quiet_seconds.0);
        let Some(id) = node.store.read(|db| studies::next_due(db, quiet))? else {
            return Ok(false);
        };
        let Some(assignment) = self.assignment(node, id)? else { return Ok(true) };
        let (study, images) =
            node.store.read(|db| Ok((studies::get(db, id)?, images::of_study(db, id)?)))?;
        let is_analysed = |image: &&StoredImage| {
            image.instance.excluded.is_some()
                || image.model.as_deref() == Some(assignment.model.version())
        };
        trial::witnessed(&node.store, &assignment.key, Step::Study, || {
            match images.iter().find(|image| !is_analysed(image)) {
                Some(image) => self.analyse(node, &assignment, image.id),
                None => revising::revise(node, &assignment, &study, &images),
            }
        })?;
        Ok(true)
    }

    /// `None` if the study had no usable model, and has now been given to the one in use.
    fn assignment(&mut self, node: &Node, study: StudyId) -> Result<Option<Assignment>> {
        if let Some(key) = node.store.read(|db| deployment::model_of(db, study))?
            && let Ok(model) = node.models.get(&node.store, &key)
        {
            return Ok(Some(Assignment { study, key, model }));
        }
        // A model whose file went while it was in use is found out here.
        let key = node.store.write(|db| deployment::begin(db, study))?;
        self.current.take_if(|_| node.models.get(&node.store, &key).is_err());
        Ok(None)
    }
}
