//! The guard before every page and call: a live login, and for a change, proof that our page asks.

use anyhow::Result;
use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

use super::failure::{Answer, Failure, blocking};
use super::{Shared, pages};
use crate::clock;
use crate::node::Node;
use crate::store::users::{self, TokenHash, User};

const CSRF_HEADER: &str = "x-csrf-token";
/// The page marks its polling with this, so that an open tab does not keep a login alive.
const BACKGROUND_HEADER: &str = "x-background";
/// With it, a page that loses touch with the node knows when to take the patients off the screen.
const LOGIN_LEFT_HEADER: &str = "x-login-milliseconds";
/// Use is recorded this often in the time that a login may lie idle.
const KEEP_ALIVES: i64 = 30;

#[derive(Clone)]
pub struct Visitor {
    pub user: User,
    pub token: TokenHash,
    pub csrf: String,
    /// Until the login ends, unless it is used.
    pub milliseconds_left: i64,
}

pub fn hashed(token: &str) -> TokenHash {
    Sha256::digest(token).into()
}

/// Each store has its own, since browsers share cookies between the ports of a host.
pub fn cookie_name(node: &Node) -> String {
    let prefix = if node.config.http.tls.is_some() { "__Host-" } else { "" };
    format!("{prefix}plainfilm-{:08x}", node.store.seed.uuid("cookie") as u32)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Browsers say where a request comes from. Other clients do not, and have no ambient cookie to misuse.
pub fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    match (header(headers, "sec-fetch-site"), header(headers, ORIGIN.as_str())) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin
            .split_once("://")
            .is_none_or(|(_, host)| Some(host) != header(headers, HOST.as_str())),
        (None, None) => false,
    }
}

fn visitor(node: &Node, headers: &HeaderMap) -> Result<Option<Visitor>> {
    let prefix = cookie_name(node) + "=";
    let lines =
        headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut cookies = lines.filter_map(|cookie| str::from_utf8(cookie).ok());
    let Some(secret) = cookies.find_map(|cookie| cookie.trim().strip_prefix(&prefix)) else {
        return Ok(None);
    };
    let token = hashed(secret);
    let Some(login) = node.store.read(|db| users::login(db, token))? else { return Ok(None) };
    let limits = &node.config.limits;
    let [idle, whole] =
        [limits.login_idle_seconds, limits.login_seconds].map(|it| clock::millis(it.0));
    // A clock that was set back must not stretch a login.
    let [unused, age] =
        [login.last_used, login.created].map(|moment| (clock::now() - moment).abs());
    if unused > idle || age > whole {
        return node.store.write(|db| users::log_out(db, token)).map(|()| None);
    }
    let is_kept_alive = unused > idle / KEEP_ALIVES && !headers.contains_key(BACKGROUND_HEADER);
    let milliseconds_left = (whole - age).min(if is_kept_alive { idle } else { idle - unused });
    if is_kept_alive {
        node.store.write(|db| users::keep_alive(db, token))?;
    }
    let csrf = format!("{:x}", Sha256::digest(format!("csrf {secret}")));
    Ok(Some(Visitor { user: login.user, token, csrf, milliseconds_left }))
}

pub async fn guard(State(review): Shared, mut request: Request, next: Next) -> Answer<Response> {
    let (headers, path) = (request.headers(), request.uri().path());
    let Some(visitor) = blocking(|| visitor(&review.node, headers))? else {
        return match path {
            "/" => Ok(Redirect::to("/login").into_response()),
            _ if pages::is_page(path) => {
                Ok(Redirect::to(&format!("/login?next={path}")).into_response())
            }
            _ => Err(Failure(StatusCode::UNAUTHORIZED, "login", "log in first".into())),
        };
    };
    let has_proof = header(headers, CSRF_HEADER).map(hashed) == Some(hashed(&visitor.csrf));
    if !request.method().is_safe() && (!has_proof || is_from_elsewhere(headers)) {
        let cause = "a change needs the X-CSRF-Token of GET /api/login";
        return Err(Failure(StatusCode::FORBIDDEN, "csrf", cause.into()));
    }
    let left = visitor.milliseconds_left;
    request.extensions_mut().insert(visitor);
    Ok(([(LOGIN_LEFT_HEADER, left)], next.run(request).await).into_response())
}

/// Behind [`guard`].
pub async fn signers_only(
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if !visitor.user.can_sign {
        let cause = "this user can look at studies, but not change or sign them";
        return Err(Failure(StatusCode::FORBIDDEN, "forbidden", cause.into()));
    }
    Ok(next.run(request).await)
}
