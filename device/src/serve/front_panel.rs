//! The thread that shows the node on its front panel. Nothing waits for it, and its faults are only reported.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use tracing::warn;

use crate::clock;
use crate::node::Node;
use crate::panel::{Readings, Situation, linux};
use crate::panics::locked;
use crate::store::{audit, queue, studies, worklist};

const TICK: Duration = Duration::from_millis(25);
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A part that is missing or failing is opened again after this long.
const REOPEN_INTERVAL: Duration = Duration::from_secs(30);

/// After this long the patient has left.
const RETAKE_WINDOW: Duration = Duration::from_secs(600);

fn look(node: &Node, celsius: Option<f32>) -> Situation {
    let limit = node.config.panel.sensor.as_ref().map(|sensor| sensor.max_celsius);
    let has_fault =
        !node.faults().is_empty() || celsius.zip(limit).is_some_and(|(now, limit)| now >= limit);
    let read = node.store.read(|db| {
        Ok(Situation {
            is_serving: node.has_room().unwrap_or(false),
            is_busy: studies::next_due(db, i64::from(u32::MAX))?.is_some()
                || node.associations.get() > 0,
            has_fault: has_fault || queue::backlog(db)?.iter().any(|queue| queue.failing > 0),
            urgent: worklist::urgent(db)?,
            flawed: studies::flawed_since(db, clock::now() - clock::millis(RETAKE_WINDOW))?,
        })
    });
    read.unwrap_or(Situation { has_fault: true, ..Situation::default() })
}

pub fn run(node: &Node) -> Result<bool> {
    // So that the lamps are put out before the process ends.
    let Some(_working) = node.begin_work() else { return Ok(false) };
    let (mut indicator, mut missing) = linux::attach(&node.config.panel);
    let mut opened = Instant::now();
    while !node.is_stopping() {
        let (start, reading) = (Instant::now(), indicator.panel.celsius());
        let celsius = reading.unwrap_or_default();
        let (situation, mut fault) = (look(node, celsius), reading.err());
        while start.elapsed() < LOOK_INTERVAL {
            let (answered, outcome) = indicator.tick(&situation);
            fault = fault.or(outcome.err());
            for study in answered {
                let _ = node
                    .store
                    .write(|db| audit::log(db, Some(study), "alert acknowledged", json!({})));
            }
            thread::sleep(TICK);
        }
        let faults: Vec<String> =
            missing.iter().cloned().chain(fault.map(|it| it.to_string())).collect();
        if !faults.is_empty() && faults != locked(&node.panel).faults {
            warn!("front panel: {}", faults.join("; "));
        }
        if !faults.is_empty() && opened.elapsed() > REOPEN_INTERVAL {
            // The old one has to let go of its lines first.
            indicator.panel = linux::attach(&Default::default()).0.panel;
            let fresh;
            ((fresh, missing), opened) = (linux::attach(&node.config.panel), Instant::now());
            indicator.panel = fresh.panel;
        }
        *locked(&node.panel) = Readings { celsius, faults };
    }
    let _ = indicator.tick(&Situation::default());
    Ok(false)
}
