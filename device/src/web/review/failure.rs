//! An API call's failure, as `{"code": ..., "error": ...}`.

use axum::Json;
use axum::body::to_bytes;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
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

/// axum refuses a malformed body, path or query in plain text, and the API's errors are JSON.
pub async fn in_json(response: Response) -> Response {
    let (status, kind) = (response.status(), response.headers().get(CONTENT_TYPE));
    if !status.is_client_error() || !kind.is_some_and(|it| it.as_bytes().starts_with(b"text/plain"))
    {
        return response;
    }
    let cause = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    Failure(status, "invalid", String::from_utf8_lossy(&cause).into()).into_response()
}

/// For work that waits on the store or the model.
pub fn blocking<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Answer<T> {
    Ok(block_in_place(|| contained(work))?)
}
