//! Health and Prometheus metrics. They need no login, so they hold only counts.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use serde::Serialize;
use tokio::task::block_in_place;

use super::metrics::exposition;
use crate::node::Node;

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
