//! The model in use and the last update, as `plainfilm status` and the status page give them.

use anyhow::Result;
use plainfilm_models::release::DEFAULT_CHANNEL;
use rusqlite::Connection;
use serde::Serialize;
use ts_rs::TS;

use super::trust;
use crate::clock;
use crate::store::deployment::{self, Deployment, Rejection, Revoked, TRIAL_STUDIES};

#[derive(Serialize, TS)]
pub struct DeploymentStatus {
    pub model: String,
    pub release: Option<u64>,
    pub trial: Option<String>,
    pub previous_release: Option<u64>,
    pub enrolled: bool,
    pub channel: String,
    pub rejected: Vec<Rejection>,
    pub revoked: Vec<Revocation>,
    pub last_check: Option<String>,
    pub last_outcome: Option<String>,
    pub last_check_refused: bool,
    pub refusal_kind: Option<String>,
    pub version: &'static str,
}

#[derive(Serialize, TS)]
pub struct Revocation {
    pub release: u64,
    pub model: String,
    /// Those that were signed from its drafts.
    pub signed_reports: usize,
}

impl DeploymentStatus {
    /// `base` is the version of the model that runs without a release.
    pub fn new(db: &Connection, deployment: &Deployment, base: &str) -> Result<Self> {
        let revocation = |it: &Revoked| {
            let (release, model) = (it.release, it.model.clone());
            // Several releases may have had one bundle, whose reports count once.
            let counts =
                deployment.revocation_of(&it.key()).is_some_and(|it| it.release == release);
            let signed = if counts { deployment::signed_from(db, &it.key())? } else { Vec::new() };
            Ok(Revocation { release, model, signed_reports: signed.len() })
        };
        let (active, check) = (deployment.active(), deployment.last_check.as_ref());
        let trial = active.and_then(|active| active.trial.as_ref());
        Ok(Self {
            model: active.map_or(base, |active| &active.model).to_owned(),
            release: active.map(|active| active.release),
            trial: trial
                .map(|trial| format!("{} of {TRIAL_STUDIES} studies drafted", trial.drafted)),
            previous_release: deployment.installed.iter().rev().nth(1).map(|it| it.release),
            enrolled: deployment.metadata.contains_key(trust::ROOT),
            channel: deployment.channel.as_deref().unwrap_or(DEFAULT_CHANNEL).to_owned(),
            rejected: deployment.rejected.clone(),
            revoked: deployment.revoked.iter().map(revocation).collect::<Result<_>>()?,
            last_check: check.map(|check| clock::rfc3339(check.at)),
            last_outcome: check.map(|check| check.outcome.clone()),
            last_check_refused: check.is_some_and(|check| check.is_refusal),
            refusal_kind: check.and_then(|check| check.kind.clone()),
            version: env!("CARGO_PKG_VERSION"),
        })
    }
}
