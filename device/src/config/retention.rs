//! How long studies are kept.

use serde::Deserialize;

/// Days since a study's last image or revision.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub delivered_days: Option<f64>,
    pub not_analysed_days: Option<f64>,
    pub unsigned_days: Option<f64>,
    /// Since a hospital's report came for which there is no study.
    pub unmatched_report_days: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum RetentionRule {
    Delivered,
    NotAnalysed,
    Unsigned,
}

impl Retention {
    /// Those that are set, each with its days.
    pub fn rules(&self) -> impl Iterator<Item = (RetentionRule, f64)> {
        let rules = [
            (RetentionRule::Delivered, self.delivered_days),
            (RetentionRule::NotAnalysed, self.not_analysed_days),
            (RetentionRule::Unsigned, self.unsigned_days),
        ];
        rules.into_iter().filter_map(|(rule, days)| Some((rule, days?)))
    }
}

impl RetentionRule {
    pub fn key(self) -> &'static str {
        match self {
            Self::Delivered => "delivered_days",
            Self::NotAnalysed => "not_analysed_days",
            Self::Unsigned => "unsigned_days",
        }
    }
}
