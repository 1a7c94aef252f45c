//! What a signer says of a critical result.

use anyhow::Result;
use serde::Deserialize;

use super::unless;
use crate::clock::{self, Moment};
use crate::store::revision::{Critical, Told};
use crate::store::studies::Study;

const MAX_WHOM_CHARS: usize = 120;
/// The reader's clock may be ahead of the node's.
const CLOCK_SLACK_MILLIS: i64 = 600_000;
/// Somebody may have been told from the X-ray unit's screen, before the images came here.
const EARLIEST_MILLIS: i64 = 86_400_000;

#[derive(Default, Deserialize, ts_rs::TS)]
#[serde(default, deny_unknown_fields)]
pub struct Criticality {
    /// Without it, the site's list of critical findings decides.
    #[ts(optional)]
    pub marked: Option<bool>,
    /// Who was told, and how. Empty if nobody has been yet.
    pub told: String,
    /// When, in milliseconds since 1970. Without it, now.
    #[ts(optional)]
    pub told_at: Option<Moment>,
}

impl Criticality {
    /// `before` is what an earlier signature said, if that still holds.
    pub fn decide(
        &self,
        before: Option<Critical>,
        by_default: bool,
        study: &Study,
    ) -> Result<Option<Critical>> {
        let whom = self.told.replace(char::is_control, " ").trim().to_owned();
        if !self.marked.unwrap_or(by_default || before.is_some() || !whom.is_empty()) {
            return Ok(None);
        }
        if whom.is_empty() {
            return Ok(before.or(Some(Critical { told: None })));
        }
        let too_long = format!("say who was told in up to {MAX_WHOM_CHARS} characters");
        unless(whom.chars().count() <= MAX_WHOM_CHARS, too_long)?;
        let (now, at) = (clock::now(), self.told_at.unwrap_or_else(clock::now));
        unless(
            (study.first_received - EARLIEST_MILLIS..=now + CLOCK_SLACK_MILLIS).contains(&at),
            "the time of telling is in the future, or long before the study",
        )?;
        Ok(Some(Critical { told: Some(Told { whom, at }) }))
    }
}
