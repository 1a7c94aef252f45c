//! Polling the update repository. Whatever comes of it, drafting goes on.

use std::time::Instant;

use anyhow::Result;

use super::{Node, contained, log};
use crate::config::Update;
use crate::update::shelf::Shelf;
use crate::update::{self, Source};

pub struct Updater {
    source: Source,
    due: Instant,
    last_outcome: String,
}

impl Updater {
    pub fn new(settings: &Update) -> Result<Option<Self>> {
        let new = |source| Self { source, due: Instant::now(), last_outcome: String::new() };
        settings
            .from
            .as_ref()
            .map(|from| Source::new(from, settings.tls.as_ref()).map(new))
            .transpose()
    }

    pub fn step(&mut self, node: &Node) -> Result<bool> {
        if Instant::now() < self.due {
            return Ok(false);
        }
        let outcome =
            contained(|| update::update(&Shelf::lock(&node.store)?, &node.config, &self.source));
        let outcome = outcome.unwrap_or_else(|error| format!("refused: {error:#}"));
        if outcome != self.last_outcome {
            log(format!("update: {outcome}"));
            node.wake();
        }
        // Each box has a period of its own, so that a fleet that was started together drifts apart.
        let stretch = 0.8 + (node.store.seed.uuid("poll") % 200) as f64 / 1000.0;
        self.due = Instant::now() + node.config.update.interval_seconds.0.mul_f64(stretch);
        self.last_outcome = outcome;
        Ok(false)
    }
}
