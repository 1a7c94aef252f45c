//! Working through many studies on every core.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::{ParallelBridge, ParallelIterator};

/// Each holds a full-size image twice.
const MAX_THREADS: usize = 8;

/// Hands each result to `give` as soon as those before it are there. If that fails, the rest is not begun.
pub fn in_order<Item: Send, Done: Send>(
    items: Vec<Item>,
    work: impl Fn(Item) -> Done + Sync,
    mut give: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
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

/// By default glibc returns each image's buffers to the kernel, and the next image pays for every page again.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: mallopt only changes the allocator's settings.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}
