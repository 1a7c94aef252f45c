//! DICOMweb's STOW-RS (PS3.18 section 10.5), for `application/dicom` parts.

use std::collections::BTreeMap;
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

use crate::dicom::file_meta::{self, HEAD_BYTES};
use crate::intake::{Receipt, Refusal, Upload, note_refusal};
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
    let paths = [
        "/dicom-web/studies",
        "/dicom-web/studies/",
        "/dicom-web/studies/{study}",
        "/dicom-web/studies/{study}/",
    ];
    let router =
        paths.into_iter().fold(Router::new(), |router, path| router.route(path, post(store)));
    Ok(router.layer(Extension(Token::of(&node.store)?)).with_state(node.clone()))
}

/// What became of one part.
struct Part {
    /// Its first bytes, which name it.
    head: Vec<u8>,
    outcome: Result<Receipt, Refusal>,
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
    let (mut done, mut head) = (Vec::new(), Vec::new());
    if let Err(error) =
        receive(&node, parts, study.as_deref(), &source, (&mut done, &mut head)).await
    {
        let refusal = error.downcast().unwrap_or_else(|_| {
            Refusal::Unreadable("the request is malformed, too long or cut short".to_owned())
        });
        block_in_place(|| note_refusal(&node, &source, &refusal.to_string()));
        done.push(Part { head, outcome: Err(refusal) });
    }
    answer(&done)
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

/// After an error, `head` is that of the part in hand.
async fn receive(
    node: &Node,
    mut parts: Multipart<'_>,
    study: Option<&String>,
    source: &str,
    (done, head): (&mut Vec<Part>, &mut Vec<u8>),
) -> Result<()> {
    let idle = node.config.limits.idle_seconds.0;
    while let Some(mut part) = timeout(idle, parts.next_field()).await?? {
        ensure!(
            done.len() < MAX_PARTS,
            Refusal::Unreadable(format!("a request may have {MAX_PARTS} parts"))
        );
        let mut upload = block_in_place(|| Upload::new(node)).of_study(study.cloned());
        while let Some(bytes) = timeout(idle, part.chunk()).await?? {
            head.extend(bytes.iter().take(HEAD_BYTES - head.len()));
            block_in_place(|| upload.write(&bytes))?;
        }
        done.push(Part {
            head: std::mem::take(head),
            outcome: block_in_place(|| upload.finish(source)),
        });
    }
    Ok(())
}

/// The Store Instances Response Module (PS3.18 table I.1-1), in DICOM's JSON.
fn answer(parts: &[Part]) -> Response {
    const RETRIEVE_URL: &str = "00081190";
    const FAILURE_REASON: &str = "00081197";
    const FAILED_SOP_SEQUENCE: &str = "00081198";
    const REFERENCED_SOP_SEQUENCE: &str = "00081199";
    const OTHER_FAILURES_SEQUENCE: &str = "0008119A";
    let element = |vr: &str, value: Value| json!({"vr": vr, "Value": [value]});
    let reference = |class: &str, instance: &str| json!({"00081150": element("UI", json!(class)), "00081155": element("UI", json!(instance))});
    // It has to be there, and is empty since nothing can be retrieved from the node.
    let no_url = json!({"vr": "UR"});
    let mut body = json!({RETRIEVE_URL: no_url});
    let mut sequences = BTreeMap::<_, Vec<Value>>::new();
    for Part { head, outcome } in parts {
        let (sequence, mut item) = match (outcome, file_meta::sop_uids(head)) {
            (Ok(receipt), _) => {
                (REFERENCED_SOP_SEQUENCE, reference(&receipt.sop_class, &receipt.sop_uid))
            }
            (Err(_), Some([class, instance])) => {
                (FAILED_SOP_SEQUENCE, reference(&class, &instance))
            }
            (Err(_), None) => (OTHER_FAILURES_SEQUENCE, json!({})),
        };
        match outcome {
            Ok(_) => item[RETRIEVE_URL] = no_url.clone(),
            Err(refusal) => item[FAILURE_REASON] = element("US", json!(refusal.status())),
        }
        sequences.entry(sequence).or_default().push(item);
    }
    for (tag, items) in sequences {
        body[tag] = json!({"vr": "SQ", "Value": items});
    }
    let refusals: Vec<_> = parts.iter().filter_map(|part| part.outcome.as_ref().err()).collect();
    let status = match (parts.len() - refusals.len(), refusals.len()) {
        (0, 0) => StatusCode::BAD_REQUEST,
        (_, 0) => StatusCode::OK,
        (1.., _) => StatusCode::ACCEPTED,
        _ if refusals.into_iter().all(Refusal::may_pass) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::CONFLICT,
    };
    (status, [(CONTENT_TYPE, "application/dicom+json")], body.to_string()).into_response()
}
