//! Health and Prometheus metrics. They need no login, so they hold only counts.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use serde::Serialize;
use tokio::task::block_in_place;

use crate::clock;
use crate::config::Destination;
use crate::node::{Arrival, Node};
use crate::panics::locked;
use crate::store::deployment::Deployment;
use crate::store::queue::{self, Backlog};
use crate::store::{StudyStatus, studies, worklist};

const ARRIVALS: [(&str, Arrival); 4] = [
    ("stored", Arrival::Stored),
    ("repeated", Arrival::Repeated),
    ("ignored", Arrival::Ignored),
    ("refused", Arrival::Refused),
];

#[derive(Serialize)]
struct Health {
    healthy: bool,
    faults: Vec<String>,
    model: Option<String>,
}

pub fn routes(node: &Arc<Node>) -> Router {
    Router::new()
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .with_state(node.clone())
}

/// Whether the node can take and draft images. A destination that is down does not count.
async fn health(State(node): State<Arc<Node>>) -> impl IntoResponse {
    let (faults, model) = block_in_place(|| (node.faults(), node.model_version().ok()));
    let status = if faults.is_empty() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let body = serde_json::json!(Health { healthy: faults.is_empty(), faults, model });
    (status, [(CONTENT_TYPE, "application/json")], format!("{body}\n"))
}

async fn metrics(State(node): State<Arc<Node>>) -> impl IntoResponse {
    let text = block_in_place(|| exposition(&node)).map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    Ok::<_, StatusCode>(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

/// With the destinations for which nothing waits.
pub fn every_queue(node: &Node, mut queues: Vec<Backlog>) -> Vec<Backlog> {
    for Destination { name, .. } in &node.config.destinations {
        if queues.iter().all(|busy| busy.destination != *name) {
            let (destination, since) = (name.clone(), clock::now());
            queues.push(Backlog { destination, waiting: 0, failing: 0, since, last_error: None });
        }
    }
    queues
}

fn exposition(node: &Node) -> Result<String> {
    let ((counts, dismissed), flagged, backlog) = node
        .store
        .read(|db| Ok((worklist::statuses(db)?, studies::flagged(db)?, queue::backlog(db)?)))?;
    let mut text = String::new();
    let mut metric = |name: &str, help: &str, label: &str, samples: Vec<(&str, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(text, "# HELP plainfilm_{name} {help}\n# TYPE plainfilm_{name} {kind}")?;
        samples.into_iter().try_for_each(|(value, number)| {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let labels =
                if label.is_empty() { String::new() } else { format!("{{{label}=\"{value}\"}}") };
            writeln!(text, "plainfilm_{name}{labels} {number}")
        })
    };
    let count = |status| counts.get(&status).map_or(0.0, |&count| count as f64);
    metric("model_info", "The model in use.", "model", vec![(&node.model_version()?, 1.0)])?;
    let deployment = node.store.read(Deployment::read)?;
    let release = deployment.active().map_or(0.0, |active| active.release as f64);
    let is_refused = deployment.last_check.is_some_and(|check| check.is_refusal);
    metric("release", "The release in use, or 0.", "", vec![("", release)])?;
    metric(
        "update_refused",
        "Whether the last update was refused.",
        "",
        vec![("", is_refused.into())],
    )?;
    let celsius = locked(&node.panel).celsius.map(|celsius| ("", celsius.into()));
    metric(
        "temperature_celsius",
        "At the front panel's sensor.",
        "",
        celsius.into_iter().collect(),
    )?;
    metric(
        "studies",
        "Studies in the store.",
        "status",
        StudyStatus::ALL
            .map(|status| (status.word(), count(status)))
            .into_iter()
            .chain([("dismissed", dismissed as f64)])
            .collect(),
    )?;
    metric(
        "critical_results_uncommunicated",
        "Signed critical results that nobody has been told of.",
        "",
        vec![("", node.store.read(worklist::uncommunicated)? as f64)],
    )?;
    metric(
        "objects_total",
        "Objects sent to the node since it started.",
        "outcome",
        ARRIVALS.map(|(word, arrival)| (word, node.arrivals(arrival) as f64)).into(),
    )?;
    metric(
        "associations",
        "Open DICOM connections.",
        "",
        vec![("", node.associations.get() as f64)],
    )?;
    metric(
        "disk_free_bytes",
        "Free space under the data folder.",
        "",
        vec![("", node.store.free_bytes()? as f64)],
    )?;

    metric(
        "studies_flagged",
        "Studies with a flag for a person to check.",
        "",
        vec![("", flagged as f64)],
    )?;

    let queues = every_queue(node, backlog);
    let each = |figure: &dyn Fn(&Backlog) -> i64| {
        queues.iter().map(|it| (it.destination.as_str(), figure(it) as f64)).collect()
    };
    metric(
        "deliveries_waiting",
        "Results in the queue.",
        "destination",
        each(&|queue| queue.waiting),
    )?;
    metric(
        "deliveries_failing",
        "Those that have failed at least once.",
        "destination",
        each(&|queue| queue.failing),
    )?;
    metric(
        "delivery_wait_seconds",
        "The age of the oldest.",
        "destination",
        each(&|queue| (clock::now() - queue.since).max(0) / 1000),
    )?;
    Ok(text)
}
