//! From a study's stored images to its next revision, one small step at a time.

mod activation;
mod analysing;
mod reopening;
mod revising;

use std::sync::Arc;

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::graphs::Runtime;

use crate::clock;
use crate::deployment::trial::{self, Step};
use crate::node::Node;
use crate::store::deployment::{self, ModelKey};

use crate::store::{ImageId, StudyId, images, studies};
use crate::worker::Worker;

/// A study with more images than this is large.
const USUAL_IMAGES: usize = 6;
/// A large study is revised once no image has come for this many milliseconds.
const LARGE_STUDY_PAUSE: i64 = 2000;

#[derive(Default)]
pub struct Drafter {
    /// The model in use, once it has started.
    current: Option<ModelKey>,
    /// One at a time, with its model.
    worker: Option<(ModelKey, Worker)>,
    /// An image, and the kills over it.
    kills: (ImageId, u32),
    /// That of the last worker.
    runtime: Option<Runtime>,
    has_given_up_runtime: bool,
    /// Once the node has started, a step that takes minutes counts as a hang.
    is_watched: bool,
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
        Ok(Self { is_watched: true, ..drafter })
    }

    /// Takes up a new model, analyses one image, or revises one study.
    pub fn step(&mut self, node: &Node) -> Result<bool> {
        if self.follow_deployment(node)? {
            return Ok(true);
        }
        let horizon = clock::millis(node.config.quiet_seconds.0).max(LARGE_STUDY_PAUSE);
        let Some(id) = node.store.read(|db| studies::next_due(db, horizon))? else {
            return Ok(false);
        };
        let Some(assignment) = self.assignment(node, id)? else { return Ok(true) };
        let (study, next, count) = node.store.read(|db| {
            let next = images::next_unanalysed(db, id, assignment.model.version())?;
            Ok((studies::get(db, id)?, next, images::ids(db, id)?.len()))
        })?;
        if count > USUAL_IMAGES {
            // Any other study goes before its next image, and it is not revised for each one that comes.
            let now = clock::now();
            let pause = study.last_received + LARGE_STUDY_PAUSE - now;
            let is_early = next.is_none() && (1..=LARGE_STUDY_PAUSE).contains(&pause);
            node.store
                .write(|db| studies::put_off(db, id, if is_early { now + pause } else { now }))?;
            if is_early {
                return Ok(true);
            }
        }
        trial::witnessed(&node.store, &assignment.key, Step::Study, || match next {
            Some(image) => self.analyse(node, &assignment, image),
            None => revising::revise(node, &assignment),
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
