//! The page's files, from the binary. None holds patient data: scripts fetch that, and write it as text.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};

macro_rules! file {
    ($name:literal) => {
        include_str!(concat!("../../../page/", $name))
    };
}

macro_rules! assets {
    ($($name:literal)+) => {
        &[$(($name, file!($name))),+]
    };
}

pub const LOGIN: Html<&str> = Html(file!("login.html"));
pub const WORKLIST: Html<&str> = Html(file!("worklist.html"));
pub const STUDY: Html<&str> = Html(file!("study.html"));
pub const STATUS: Html<&str> = Html(file!("status.html"));
const ASSETS: &[(&str, &str)] = assets! {
    "base.css" "icon.svg" "api.js" "dom.js" "manage.js" "pointer.js" "status.js" "trail.js" "words.js"
    "worklist/address.js" "worklist/main.js" "worklist/refusals.js" "worklist/rows.js"
    "worklist/upload.js" "worklist/worklist.css"
    "viewer/canvas.js" "viewer/gestures.js" "viewer/overlay.js" "viewer/pane.js" "viewer/viewer.js"
    "viewer/viewer.css"
    "study/addendum.js" "study/critical.js" "study/details.js" "study/findings.js" "study/geometry.js" "study/heading.js"
    "study/keys.js" "study/list.js" "study/main.js" "study/occurrences.js" "study/outbox.js"
    "study/placing.js" "study/prior.js" "study/query.js" "study/report.js" "study/search.js"
    "study/session.js" "study/signing.js" "study/typing.js" "study/findings.css" "study/study.css"
};

/// Whether a login may lead on to this path.
pub fn is_page(path: &str) -> bool {
    let is_number = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit());
    path == "/status" || path.strip_prefix("/studies/").is_some_and(is_number)
}

pub async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, content) = ASSETS.iter().find(|asset| asset.0 == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    Ok(([(CONTENT_TYPE, kind)], *content))
}
