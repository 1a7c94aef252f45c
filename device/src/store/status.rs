//! How far a study has come.

use std::fmt;

use plainfilm_models::draft::Outcome;
use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum StudyStatus {
    Received,
    Drafted,
    NotAnalysed,
    Failed,
    Signed,
}

impl StudyStatus {
    pub const ALL: [Self; 5] =
        [Self::Received, Self::Drafted, Self::NotAnalysed, Self::Failed, Self::Signed];

    pub fn word(self) -> &'static str {
        match self {
            Self::Received => "received",
            Self::Drafted => "drafted",
            Self::NotAnalysed => "not_analysed",
            Self::Failed => "failed",
            Self::Signed => "signed",
        }
    }
}

impl From<&Outcome> for StudyStatus {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Drafted(_) => Self::Drafted,
            Outcome::NotAnalysed(_) => Self::NotAnalysed,
            Outcome::Failed(_) => Self::Failed,
        }
    }
}

impl fmt::Display for StudyStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

impl ToSql for StudyStatus {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        self.word().to_sql(parameter)
    }
}

impl FromSql for StudyStatus {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let word = value.as_str()?;
        Self::ALL.into_iter().find(|status| status.word() == word).ok_or(FromSqlError::InvalidType)
    }
}
