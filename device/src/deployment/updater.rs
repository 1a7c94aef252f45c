//! Polling the update repository. Whatever comes of it, drafting goes on.

use std::time::Instant;

use anyhow::Result;
use tracing::info;

use super::{BundleFolder, Source, update};
use crate::config::{Config, Update};
use crate::panics::contained;
use crate::store::Store;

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

    /// Does nothing until a poll is due. Gives whether its outcome differs from the last one's.
    pub fn poll(&mut self, store: &Store, config: &Config) -> bool {
        if Instant::now() < self.due {
            return false;
        }
        let outcome = contained(|| update(&BundleFolder::lock(store)?, config, &self.source));
        let outcome = outcome.unwrap_or_else(|error| format!("refused: {error:#}"));
        let is_news = outcome != self.last_outcome;
        if is_news {
            info!("update: {outcome}");
        }
        // Each box has a period of its own, so that a fleet that was started together drifts apart.
        let stretch = 0.8 + (store.seed.uuid("poll") % 200) as f64 / 1000.0;
        self.due = Instant::now() + config.update.interval_seconds.0.mul_f64(stretch);
        self.last_outcome = outcome;
        is_news
    }
}
