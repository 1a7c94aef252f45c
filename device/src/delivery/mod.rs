//! Getting results out: queueing each revision that may leave, and one sender for each destination.

mod sender;

use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::Connection;

pub use self::sender::Sender;
use crate::config::Config;
use crate::node::Node;
use crate::report::Fonts;
use crate::store::queue::DeliveryPolicy;

pub fn senders(config: &Config) -> Result<Vec<Sender>> {
    let fonts = Arc::new(Fonts::load(&config.fonts).context("fonts")?);
    config.destinations.iter().map(|destination| Sender::new(destination, &fonts)).collect()
}

fn policy(config: &Config) -> DeliveryPolicy<'_> {
    DeliveryPolicy {
        destinations: config.destinations.iter().map(|it| it.name.as_str()).collect(),
        drafts: config.send_drafts,
        quiet: config.quiet_seconds.0,
    }
}

/// At the node's start.
pub fn resume(config: &Config, db: &Connection) -> Result<()> {
    policy(config).start(db)
}

/// Whether any was ready.
pub fn queue_results(node: &Node) -> Result<bool> {
    let policy = policy(&node.config);
    let is_ready = !node.store.read(|db| policy.ready(db))?.is_empty();
    if is_ready {
        node.store.write(|db| policy.queue(db))?;
        node.wake();
    }
    Ok(is_ready)
}
