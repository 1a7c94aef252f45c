//! Logging in and out.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::Result;
use axum::extract::{FromRequest, Path, RawQuery, Request, State};
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form, Json};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use ts_rs::TS;

use super::access::{self, Visitor};
use super::failure::{Answer, blocking};
use super::{Shared, attempts, pages};
use crate::clock;
use crate::node::Node;
use crate::panics::locked;
use crate::review::password;
use crate::store::users::{self, User};
use crate::store::{self, audit, restoring};

#[derive(Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

#[derive(Serialize, TS)]
#[ts(rename = "User")]
pub struct LoggedIn {
    name: String,
    full_name: String,
    can_sign: bool,
    csrf: String,
}

/// The message is always our own, so it needs no escaping.
fn page(status: StatusCode, message: &'static str) -> Response {
    (status, pages::page(&pages::LOGIN.replace("<!-- message -->", message))).into_response()
}

fn cookie(node: &Node, value: &str) -> String {
    let secure = if node.config.http.tls.is_some() { "; Secure" } else { "" };
    format!("{}={value}; Path=/; HttpOnly; SameSite=Strict{secure}", access::cookie_name(node))
}

pub async fn form(State(review): Shared, RawQuery(query): RawQuery) -> Answer<Response> {
    let nobody = "There is no user yet. On the box, run <code>plainfilm user add NAME --data-dir DIR</code>.";
    let users = blocking(|| review.node.store.read(users::all))?;
    if blocking(|| review.node.store.read(restoring::backed_up))?.is_some() {
        let restored = "This store comes from a backup. Before anybody can log in, run <code>plainfilm confirm-restore --data-dir DIR</code> on the box.";
        return Ok(page(StatusCode::OK, restored));
    }
    if query.is_some() && !users.is_empty() {
        // A login may end in the middle of a sentence, whose rest must not land in the form.
        return Ok(pages::page(&pages::LOGIN.replace(" autofocus", "")).into_response());
    }
    Ok(page(StatusCode::OK, if users.is_empty() { nobody } else { "" }))
}

pub async fn log_in(
    State(review): Shared,
    Extension(peer): Extension<SocketAddr>,
    RawQuery(query): RawQuery,
    request: Request,
) -> Answer<Response> {
    let node = &review.node;
    if access::is_from_elsewhere(request.headers()) {
        return Ok(page(StatusCode::FORBIDDEN, "That came from another site. Log in here."));
    }
    let form = timeout(node.config.limits.idle_seconds.0, Form::from_request(request, &())).await;
    let Ok(Ok(Form(Credentials { name, password }))) = form else {
        return Ok(page(StatusCode::BAD_REQUEST, "Give a name and a password."));
    };
    let name = name.trim();
    if !locked(&review.attempts).begin(name, peer.ip(), Instant::now()) {
        let refusal = page(StatusCode::TOO_MANY_REQUESTS, "Too many attempts. Wait five minutes.");
        return Ok(([(RETRY_AFTER, attempts::PAUSE.as_secs())], refusal).into_response());
    }
    let _turn = review.hashing.acquire().await;
    let Some(secret) = blocking(|| admit(node, name, &password, peer))? else {
        return Ok(page(StatusCode::UNAUTHORIZED, "Wrong name or password."));
    };
    locked(&review.attempts).succeeded(name, peer.ip());
    let next = query.as_deref().and_then(|query| query.strip_prefix("next="));
    let next = next.filter(|path| pages::is_page(path)).unwrap_or("/");
    Ok(([(SET_COOKIE, cookie(node, &secret))], Redirect::to(next)).into_response())
}

/// The demo's link.
pub async fn accept_invitation(
    State(review): Shared,
    Extension(peer): Extension<SocketAddr>,
    Path(given): Path<String>,
) -> Answer<Response> {
    let node = &review.node;
    let is_right = |(secret, _): &mut (String, User)| {
        peer.ip().is_loopback() && access::hashed(secret) == access::hashed(&given)
    };
    let invited = locked(&node.invitation).take_if(is_right).map(|(_, user)| user);
    let secret = invited.map(|user| blocking(|| begin(node, Some(user), true, peer)));
    let Some(secret) = secret.transpose()?.flatten() else {
        let used = "This link is wrong, or has been used. If you opened it before, <a href=\"/\">go on</a> in that browser.";
        return Ok(page(StatusCode::UNAUTHORIZED, used));
    };
    Ok(([(SET_COOKIE, cookie(node, &secret))], Redirect::to("/")).into_response())
}

fn admit(node: &Node, name: &str, password: &str, peer: SocketAddr) -> Result<Option<String>> {
    let user = node.store.read(|db| users::find(db, name))?;
    let is_right =
        password::matches(password, user.as_ref().map(|user| user.password_hash.as_str()));
    begin(node, user, is_right, peer)
}

/// Gives the new login's secret.
fn begin(
    node: &Node,
    user: Option<User>,
    is_right: bool,
    peer: SocketAddr,
) -> Result<Option<String>> {
    let secret = BASE64_URL_SAFE_NO_PAD.encode(store::random::<32>()?);
    let oldest = clock::now() - clock::millis(node.config.limits.login_seconds.0);
    node.store.write(|db| {
        let is_admitted = match &user {
            Some(user) if is_right => users::log_in(db, user, access::hashed(&secret), oldest)?,
            _ => false,
        };
        // A name that is no user's is often a password in the wrong box.
        let detail = json!({"user": user.as_ref().map(|user| &user.name), "from": peer.ip()});
        audit::log(db, None, if is_admitted { "logged in" } else { "login refused" }, detail)?;
        Ok(is_admitted.then_some(secret))
    })
}

pub async fn who(Extension(Visitor { user, csrf, .. }): Extension<Visitor>) -> Json<LoggedIn> {
    Json(LoggedIn { name: user.name, full_name: user.full_name, can_sign: user.can_sign, csrf })
}

pub async fn log_out(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
) -> Answer<Response> {
    let node = &review.node;
    locked(&review.readers).log_out(&visitor);
    blocking(|| {
        node.store.write(|db| {
            users::log_out(db, visitor.token)?;
            audit::log(db, None, "logged out", json!({"user": visitor.user.name}))
        })
    })?;
    Ok(([(SET_COOKIE, cookie(node, "") + "; Max-Age=0")], Json(json!({}))).into_response())
}
