//! systemd's readiness and watchdog. Without systemd, nothing is sent.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use sd_notify::NotifyState;
use tokio::time::sleep;

use crate::node::Node;
use crate::panics::locked;

/// The parts without which no study gets anywhere. The others may rightly wait long on a network.
const WATCHED: [&str; 2] = ["drafter", "queue"];
/// For loading a model, and for a slow disk.
const STEP_ALLOWANCE: Duration = Duration::from_secs(60);
const FEEDS_A_PERIOD: u32 = 4;

/// If systemd cannot be told, it restarts the node, which is all that could be done about it.
pub fn notify(state: NotifyState) {
    let _ = sd_notify::notify(false, &[state]);
}

/// It runs beside the web server, and feeds the watchdog only if every watched part has ended a
/// step since the last time. A step that fails counts, since a restart would not empty a full disk.
pub async fn feed(node: Arc<Node>) {
    let mut microseconds = 0;
    if !sd_notify::watchdog_enabled(false, &mut microseconds) {
        return pending().await;
    }
    let period = Duration::from_micros(microseconds);
    // A model on trial can take two analyses in one step.
    let needed = 2 * (node.config.limits.examine_seconds.0 + STEP_ALLOWANCE);
    if needed > period {
        notify(NotifyState::Custom(&format!("WATCHDOG_USEC={}", needed.as_micros())));
    }
    loop {
        sleep(period / FEEDS_A_PERIOD).await;
        let mut progressed = locked(&node.progressed);
        if WATCHED.iter().all(|part| progressed.contains(*part)) {
            progressed.clear();
            notify(NotifyState::Watchdog);
        }
    }
}
