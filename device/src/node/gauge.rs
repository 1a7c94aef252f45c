//! Counting what is going on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub struct Gauge(AtomicUsize);

pub struct Held {
    gauge: Arc<Gauge>,
    /// From 1.
    pub place: usize,
}

impl Gauge {
    pub fn hold(gauge: &Arc<Self>) -> Held {
        Held { gauge: gauge.clone(), place: gauge.0.fetch_add(1, Ordering::SeqCst) + 1 }
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.gauge.0.fetch_sub(1, Ordering::SeqCst);
    }
}
