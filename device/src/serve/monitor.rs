//! Keeping the node's agreement figures current, and logging drift when it is first seen.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::warn;

use crate::agreement::drift::Drift;
use crate::agreement::{Ledger, Overview};
use crate::node::Node;
use crate::panics::{contained, locked};
use crate::store::audit;

pub const INTERVAL: Duration = Duration::from_secs(1);
/// It rests this many times as long as it has worked, so a large store costs drafting no more.
const REST: u32 = 50;
const MAX_REST: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Monitor {
    /// Every change to a study or a report adds to the audit trail, so its length tells of any.
    seen: Option<i64>,
    rests_until: Option<Instant>,
    fault: Option<String>,
}

impl Monitor {
    /// Its failure is no fault of the node's, which drafts without it.
    pub fn step(&mut self, node: &Node) {
        let start = Instant::now();
        if self.rests_until.is_some_and(|until| start < until) {
            return;
        }
        let fault = contained(|| self.follow(node)).err().map(|error| format!("{error:#}"));
        if let Some(fault) = fault.as_ref().filter(|_| fault != self.fault) {
            warn!("the agreement figures are out of date: {fault}");
        }
        self.fault = fault;
        self.rests_until = Some(Instant::now() + (REST * start.elapsed()).min(MAX_REST));
    }

    fn follow(&mut self, node: &Node) -> Result<()> {
        let latest = Some(node.store.read(audit::latest)?);
        if latest == self.seen {
            return Ok(());
        }
        let model = node.models.current(&node.store)?;
        let new = Arc::new(Overview::of(&Ledger::read(&node.store, &model)?));
        let old = std::mem::replace(&mut *locked(&node.agreement), new.clone());
        let is_new = |drift: &&Drift| {
            old.drift.iter().all(|known| known.unit != drift.unit || known.finding != drift.finding)
        };
        new.drift.iter().filter(is_new).for_each(|drift| warn!("drift at {}", drift.words));
        self.seen = latest;
        Ok(())
    }
}
