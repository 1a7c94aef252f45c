//! What the status page shows.

use std::collections::BTreeMap;
use std::net::IpAddr;

use axum::Json;
use axum::extract::State;
use plainfilm_models::findings::FindingId;
use serde::Serialize;
use ts_rs::TS;

use super::Shared;
use super::failure::{Answer, blocking};
use crate::agreement::drift::Drift;
use crate::clock;
use crate::deployment::DeploymentStatus;
use crate::panel::Readings;
use crate::panics::locked;
use crate::store::agreement::{self, Agreement};
use crate::store::deployment::Deployment;
use crate::store::{StudyStatus, queue, worklist};
use crate::web::metrics;

#[derive(Serialize, TS)]
pub struct Status {
    version: &'static str,
    model: String,
    terms: String,
    findings: Vec<FindingName>,
    dicom: DicomAddress,
    faults: Vec<String>,
    updates: DeploymentStatus,
    panel: Readings,
    free_bytes: u64,
    /// Those that are on the worklist, and those that are not.
    studies: BTreeMap<StudyStatus, i64>,
    dismissed: i64,
    queues: Vec<QueueStatus>,
    has_destination: bool,
    /// Signed studies that no queue has yet.
    unqueued: i64,
    /// Signed studies of which a person has dropped a delivery.
    given_up: i64,
    /// Critical results that nobody has been told of.
    uncommunicated: i64,
    agreement: Vec<Agreement>,
    silent: bool,
    drift: Vec<Drift>,
}

#[derive(Serialize, TS)]
pub struct Health {
    faults: Vec<String>,
}

#[derive(Serialize, TS)]
struct FindingName {
    id: FindingId,
    name: String,
}

#[derive(Serialize, TS)]
struct DicomAddress {
    ae_title: String,
    listen: IpAddr,
    port: u16,
}

#[derive(Serialize, TS)]
struct QueueStatus {
    destination: String,
    waiting: i64,
    failing: i64,
    since: Option<String>,
    last_error: Option<String>,
}

pub async fn health(State(review): Shared) -> Answer<Json<Health>> {
    blocking(|| Ok(Json(Health { faults: review.node.faults() })))
}

pub async fn status(State(review): Shared) -> Answer<Json<Status>> {
    let node = &review.node;
    blocking(|| {
        let (model, dicom) = (node.models.current(&node.store)?, &node.config.dicom);
        let findings = model
            .scheme()
            .kinds()
            .iter()
            .map(|kind| FindingName { id: kind.id, name: kind.name.clone() });
        let ((studies, dismissed), backlog, agreement) = node
            .store
            .read(|db| Ok((worklist::statuses(db)?, queue::backlog(db)?, agreement::all(db)?)))?;
        let ((unqueued, given_up), uncommunicated) =
            node.store.read(|db| Ok((worklist::unsent(db)?, worklist::uncommunicated(db)?)))?;
        let queues = metrics::every_queue(node, backlog).into_iter().map(|queue| QueueStatus {
            destination: queue.destination,
            waiting: queue.waiting,
            failing: queue.failing,
            since: (queue.waiting > 0).then(|| clock::rfc3339(queue.since)),
            last_error: queue.last_error,
        });
        Ok(Json(Status {
            version: env!("CARGO_PKG_VERSION"),
            model: model.version().to_owned(),
            terms: model.manifest().terms.clone(),
            findings: findings.collect(),
            dicom: DicomAddress {
                ae_title: dicom.ae_title.0.clone(),
                listen: dicom.listen,
                port: dicom.port,
            },
            faults: node.faults(),
            updates: node
                .store
                .read(|db| DeploymentStatus::new(db, &Deployment::read(db)?, model.version()))?,
            panel: locked(&node.panel).clone(),
            free_bytes: node.store.free_bytes()?,
            studies,
            dismissed,
            queues: queues.collect(),
            has_destination: !node.config.destinations.is_empty(),
            unqueued,
            given_up,
            uncommunicated,
            agreement,
            silent: node.config.silent,
            drift: locked(&node.agreement).drift.clone(),
        }))
    })
}
