//! What the status page shows.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::Shared;
use super::failure::{Answer, blocking};
use crate::clock;
use crate::node::locked;
use crate::node::web::monitoring;
use crate::store::deployment::Deployment;
use crate::store::{agreement, queue, studies};
use crate::update::commands;

pub async fn status(State(review): Shared) -> Answer<Json<Value>> {
    let node = &review.node;
    blocking(|| {
        let reporter = node.models.current(&node.store)?;
        let (manifest, config) = (&reporter.manifest, &node.config);
        let findings =
            manifest.scheme.kinds().iter().map(|kind| json!({"id": kind.id, "name": kind.name}));
        let (counts, backlog, agreement) = node
            .store
            .read(|db| Ok((studies::counts(db)?, queue::backlog(db)?, agreement::all(db)?)))?;
        let queues = monitoring::every_queue(node, backlog).into_iter().map(|queue| {
            json!({
                "destination": queue.destination, "waiting": queue.waiting, "failing": queue.failing,
                "since": (queue.waiting > 0).then(|| clock::rfc3339(queue.since)), "last_error": queue.last_error,
            })
        });
        Ok(Json(json!({
            "version": env!("CARGO_PKG_VERSION"),
            "model": manifest.model_version,
            "terms": manifest.terms,
            "findings": findings.collect::<Vec<_>>(),
            "dicom": {"ae_title": config.dicom.ae_title.0, "listen": config.dicom.listen, "port": config.dicom.port},
            "faults": node.faults(),
            "updates": commands::to_json(&node.store.read(Deployment::read)?, reporter.version()),
            "panel": *locked(&node.panel),
            "free_bytes": node.store.free_bytes()?,
            "studies": counts.into_iter().collect::<Value>(),
            "queues": queues.collect::<Vec<_>>(),
            "agreement": agreement,
        })))
    })
}
