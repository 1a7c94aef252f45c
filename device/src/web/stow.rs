//! DICOMweb's STOW-RS (PS3.18 section 10.5), for `application/dicom` parts.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use multer::{Constraints, Multipart, SizeLimit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tracing::warn;

use crate::intake::{Receipt, Refusal, Upload};
use crate::node::Node;
use crate::store::{self, Store};

const TOKEN_FILE: &str = "stow-token";
const MIN_TOKEN_BYTES: usize = 16;
const MAX_PARTS: usize = 1000;
const MAX_REQUEST_BYTES: u64 = 4 << 30;

/// Only its hash is compared, so the time taken says nothing of it.
#[derive(Clone, PartialEq)]
struct Token([u8; 32]);

impl Token {
    /// From the data folder, where the first start leaves a random one.
    fn of(store: &Store) -> Result<Self> {
        let path = store.folder().join(TOKEN_FILE);
        if !path.exists() {
            let mut file = NamedTempFile::new_in(store.folder())?;
            writeln!(file, "{}", BASE64_URL_SAFE_NO_PAD.encode(store::random::<32>()?))?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
        }
        let token =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            token.trim().len() >= MIN_TOKEN_BYTES,
            "{} must hold {MIN_TOKEN_BYTES} characters or more",
            path.display()
        );
        Ok(Self::hashed(&token))
    }

    fn hashed(token: &str) -> Self {
        Self(Sha256::digest(token.trim()).into())
    }

    fn is_in(&self, headers: &HeaderMap) -> bool {
        let given =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && Self::hashed(token) == *self
        })
    }
}

pub fn routes(node: &Arc<Node>) -> Result<Router> {
    Ok(Router::new()
        .route("/dicom-web/studies", post(store))
        .route("/dicom-web/studies/{study}", post(store))
        .layer(Extension(Token::of(&node.store)?))
        .with_state(node.clone()))
}

async fn store(
    State(node): State<Arc<Node>>,
    Extension(token): Extension<Token>,
    Extension(peer): Extension<SocketAddr>,
    study: Option<Path<String>>,
    request: Request,
) -> Response {
    let source = format!("STOW-RS@{}", peer.ip());
    if !token.is_in(request.headers()) {
        warn!("refused {source}: it has no valid token");
        return (
            StatusCode::UNAUTHORIZED,
            [(WWW_AUTHENTICATE, "Bearer")],
            "a bearer token is needed\n",
        )
            .into_response();
    }
    let Some(boundary) = boundary(request.headers()) else {
        let expected = "expected multipart/related; type=\"application/dicom\", with a boundary\n";
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, expected).into_response();
    };
    let Some(_working) = node.begin_work() else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    let limits = Constraints::new().size_limit(SizeLimit::new().whole_stream(MAX_REQUEST_BYTES));
    let parts =
        Multipart::with_constraints(request.into_body().into_data_stream(), boundary, limits);
    let mut outcomes = Vec::new();
    if let Err(error) = receive(&node, parts, study.as_deref(), &source, &mut outcomes).await {
        let refusal = error.downcast().unwrap_or_else(|_| {
            Refusal::Unreadable("the request is malformed, too long or cut short".to_owned())
        });
        warn!("refused the rest from {source}: {refusal}");
        outcomes.push(Err(refusal));
    }
    answer(&outcomes)
}

fn boundary(headers: &HeaderMap) -> Option<String> {
    let mut parameters = headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';').map(str::trim);
    let is_related = parameters.next()?.eq_ignore_ascii_case("multipart/related");
    // Many clients leave the type unquoted, which a strict parser refuses.
    let parameter = |name: &str| {
        let mut pairs = parameters.clone().filter_map(|parameter| parameter.split_once('='));
        pairs.find(|pair| pair.0.eq_ignore_ascii_case(name)).map(|pair| pair.1.trim_matches('"'))
    };
    let is_dicom =
        parameter("type").is_none_or(|kind| kind.eq_ignore_ascii_case("application/dicom"));
    parameter("boundary").filter(|_| is_related && is_dicom).map(Into::into)
}

async fn receive(
    node: &Node,
    mut parts: Multipart<'_>,
    study: Option<&String>,
    source: &str,
    outcomes: &mut Vec<Result<Receipt, Refusal>>,
) -> Result<()> {
    let idle = node.config.limits.idle_seconds.0;
    while let Some(mut part) = timeout(idle, parts.next_field()).await?? {
        ensure!(
            outcomes.len() < MAX_PARTS,
            Refusal::Unreadable(format!("a request may have {MAX_PARTS} parts"))
        );
        let mut upload = block_in_place(|| Upload::new(node)).of_study(study.cloned());
        while let Some(bytes) = timeout(idle, part.chunk()).await?? {
            block_in_place(|| upload.write(&bytes))?;
        }
        outcomes.push(block_in_place(|| upload.finish(source)));
    }
    Ok(())
}

/// In DICOM's JSON.
fn answer(outcomes: &[Result<Receipt, Refusal>]) -> Response {
    let element = |vr: &str, value: Value| json!({"vr": vr, "Value": [value]});
    let stored = outcomes.iter().flatten().map(|Receipt { sop_class, sop_uid, .. }| {
        json!({"00081150": element("UI", json!(sop_class)), "00081155": element("UI", json!(sop_uid))})
    });
    let refusals = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    let refused =
        refusals().map(|refusal| json!({"00081197": element("US", json!(refusal.status()))}));
    let (stored, refused): (Vec<_>, Vec<_>) = (stored.collect(), refused.collect());
    let status = match (stored.len(), refused.len()) {
        (0, 0) => StatusCode::BAD_REQUEST,
        (_, 0) => StatusCode::OK,
        (1.., _) => StatusCode::ACCEPTED,
        _ if refusals().all(Refusal::may_pass) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::CONFLICT,
    };
    // Referenced SOP Sequence, and Other Failures Sequence.
    let sequences = [("00081199", stored), ("0008119A", refused)]
        .into_iter()
        .filter(|sequence| !sequence.1.is_empty());
    let body: Value =
        sequences.map(|(tag, items)| (tag, json!({"vr": "SQ", "Value": items}))).collect();
    (status, [(CONTENT_TYPE, "application/dicom+json")], body.to_string()).into_response()
}
