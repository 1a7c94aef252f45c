//! Moments, as the store keeps them: milliseconds since 1970.

use std::time::Duration;

use chrono::{DateTime, Local, SecondsFormat, Utc};

pub type Moment = i64;

pub fn now() -> Moment {
    Utc::now().timestamp_millis()
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

pub fn local(moment: Moment) -> DateTime<Local> {
    DateTime::from_timestamp_millis(moment).unwrap_or_default().into()
}

pub fn rfc3339(moment: Moment) -> String {
    local(moment).to_rfc3339_opts(SecondsFormat::Millis, true)
}
