//! An API call's failure, as `{"code": ..., "error": ...}`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use plainfilm_models::findings::EditError;
use serde::Serialize;
use tokio::task::block_in_place;
use tracing::error;

use crate::panics::contained;
use crate::store::studies::Refused;

pub struct Failure(pub StatusCode, pub &'static str, pub String);

#[derive(Serialize)]
struct Body {
    code: &'static str,
    error: String,
}

pub type Answer<T> = Result<T, Failure>;

impl Failure {
    pub fn invalid(cause: impl ToString) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, "invalid", cause.to_string())
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let (status, code) = match error.downcast_ref() {
            Some(Refused::Unknown) => (StatusCode::NOT_FOUND, "unknown"),
            Some(Refused::Revising) => (StatusCode::CONFLICT, "revising"),
            Some(Refused::Signed) => (StatusCode::CONFLICT, "signed"),
            Some(Refused::Stale(_)) => (StatusCode::CONFLICT, "stale"),
            Some(Refused::Invalid(_)) => return Self::invalid(error),
            None if error.is::<EditError>() => return Self::invalid(error),
            None => {
                error!("review page: {error:#}");
                (StatusCode::INTERNAL_SERVER_ERROR, "fault")
            }
        };
        Self(status, code, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(Body { code: self.1, error: self.2 })).into_response()
    }
}

/// For work that waits on the store or the model.
pub fn blocking<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Answer<T> {
    Ok(block_in_place(|| contained(work))?)
}
