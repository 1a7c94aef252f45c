//! systemd's readiness and watchdog. Without systemd, nothing is sent.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sd_notify::NotifyState;
use tokio::time::sleep;

use crate::node::Node;

const FEEDS_A_PERIOD: u32 = 4;

/// If systemd cannot be told, it restarts the node, which is all that could be done about it.
pub fn notify(state: NotifyState) {
    let _ = sd_notify::notify(false, &[state]);
}

/// It runs beside the web server, and feeds the watchdog only if every vital part has ended a
/// step since the last time. A step that fails counts, since a restart would not empty a full disk.
pub async fn feed(node: Arc<Node>) {
    let mut microseconds = 0;
    if !sd_notify::watchdog_enabled(false, &mut microseconds) {
        return pending().await;
    }
    let period = Duration::from_micros(microseconds);
    let needed = node.longest_step();
    if needed > period {
        notify(NotifyState::Custom(&format!("WATCHDOG_USEC={}", needed.as_micros())));
    }
    let mut fed = Instant::now();
    loop {
        sleep(period / FEEDS_A_PERIOD).await;
        if node.vital_steps().iter().all(|&(_, at)| at > fed) {
            fed = Instant::now();
            notify(NotifyState::Watchdog);
        }
    }
}
