//! Removing the studies that retention names, and the bundles that nothing needs.

use std::time::Duration;

use anyhow::Result;
use tracing::info;

use crate::deployment::BundleFolder;
use crate::node::Node;

pub const INTERVAL: Duration = Duration::from_secs(600);

pub fn step(node: &Node) -> Result<bool> {
    let mut removed = 0;
    while !node.is_stopping() && node.store.remove_one_expired(&node.config.retention)? {
        removed += 1;
    }
    if removed > 0 {
        info!("retention removed {removed} studies");
        node.store.checkpoint()?;
    }
    if node.store.bundle_folder().exists() {
        BundleFolder::lock(&node.store)?.tidy()?;
    }
    Ok(false)
}
