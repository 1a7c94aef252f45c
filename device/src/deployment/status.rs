//! The model in use and the last update, as `plainfilm status` and the status page give them.

use plainfilm_models::release::DEFAULT_CHANNEL;
use serde::Serialize;
use ts_rs::TS;

use super::trust;
use crate::clock;
use crate::store::deployment::{Deployment, Rejection, TRIAL_STUDIES};

#[derive(Serialize, TS)]
pub struct DeploymentStatus {
    pub model: String,
    pub release: Option<u64>,
    pub trial: Option<String>,
    pub previous_release: Option<u64>,
    pub enrolled: bool,
    pub channel: String,
    pub rejected: Vec<Rejection>,
    pub last_check: Option<String>,
    pub last_outcome: Option<String>,
    pub last_check_refused: bool,
    pub version: &'static str,
}

impl DeploymentStatus {
    /// `base` is the version of the model that runs without a release.
    pub fn new(deployment: &Deployment, base: &str) -> Self {
        let (active, check) = (deployment.active(), deployment.last_check.as_ref());
        let trial = active.and_then(|active| active.trial.as_ref());
        Self {
            model: active.map_or(base, |active| &active.model).to_owned(),
            release: active.map(|active| active.release),
            trial: trial
                .map(|trial| format!("{} of {TRIAL_STUDIES} studies drafted", trial.drafted)),
            previous_release: deployment.installed.iter().rev().nth(1).map(|it| it.release),
            enrolled: deployment.metadata.contains_key(trust::ROOT),
            channel: deployment.channel.as_deref().unwrap_or(DEFAULT_CHANNEL).to_owned(),
            rejected: deployment.rejected.clone(),
            last_check: check.map(|check| clock::rfc3339(check.at)),
            last_outcome: check.map(|check| check.outcome.clone()),
            last_check_refused: check.is_some_and(|check| check.is_refusal),
            version: env!("CARGO_PKG_VERSION"),
        }
    }
}
