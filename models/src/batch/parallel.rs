//! Working through many studies on every core.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::{ParallelBridge, ParallelIterator};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Hands each result to `give` as soon as those before it are there. If that fails, the rest is not begun.
/// The threads end with the call, so a process may fork afterwards.
pub fn in_order<Item: Send, Done: Send>(
    items: Vec<Item>,
    threads: usize,
    work: impl Fn(Item) -> Done + Sync,
    mut give: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    let threads = threads.max(1);
    let (sender, results) = mpsc::sync_channel(threads);
    ThreadPoolBuilder::new().num_threads(threads).build()?.in_place_scope(|scope| {
        let work = &work;
        scope.spawn(move |_| {
            let items = items.into_iter().enumerate().par_bridge();
            let _ = items.try_for_each(|(place, item)| sender.send((place, work(item))).ok());
        });
        let (mut early, mut next) = (BTreeMap::new(), 0);
        for (place, result) in results {
            early.insert(place, result);
            while let Some(result) = early.remove(&next) {
                give(result)?;
                next += 1;
            }
        }
        Ok(())
    })
}
