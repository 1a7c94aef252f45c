//! The review page's API, as a program would call it.

use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::node::Site;
use crate::{binary, run_with_input};

pub const PASSWORD: &str = "correct hörse";

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    base: String,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().expect("a header is text"))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).expect("the answer is JSON")
    }
}

impl Site {
    pub fn add_user(&self, name: &str, full_name: &str) {
        let line = format!("user add {name} --full-name {full_name} --data-dir store/data");
        let mut add = binary("plainfilm", &line);
        run_with_input(add.current_dir(&self.folder), &format!("{PASSWORD}\r\n")).expect_code(0);
    }

    pub fn client(&self) -> Client {
        Client::new(self.http_port)
    }

    #[track_caller]
    pub fn log_in(&self, name: &str) -> Client {
        let mut client = self.client();
        let reply = client.try_password(name, PASSWORD);
        let cookie = reply.header("set-cookie").split(';').next().unwrap_or_default();
        client.headers.push(("cookie", cookie.to_owned()));
        let csrf = client.get("/api/login")["csrf"].as_str().expect("there is a token").to_owned();
        client.headers.push(("x-csrf-token", csrf));
        client
    }
}

impl Client {
    pub fn new(port: u16) -> Self {
        Self::with_patience(port, None)
    }

    pub fn with_patience(port: u16, patience: Option<Duration>) -> Self {
        let settings =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        // The node closes an idle connection, and a request must not cross that.
        let settings = settings.max_idle_age(Duration::from_secs(2)).timeout_global(patience);
        Self {
            agent: settings.build().into(),
            base: format!("http://127.0.0.1:{port}"),
            headers: Vec::new(),
        }
    }

    pub fn send(&self, method: &str, path: &str, kind: &str, body: &[u8]) -> Reply {
        self.try_send(method, path, kind, body).expect("the server answers")
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        kind: &str,
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        let headers = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let headers = headers.chain([("content-type", kind)]);
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        let response = self.agent.run(request.body(body).expect("the request is sound"));
        let (head, mut body) = response?.into_parts();
        let body = body.with_config().limit(1 << 30).read_to_vec()?;
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, path, "application/json", body.as_bytes())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).json(200)
    }

    pub fn try_password(&self, name: &str, password: &str) -> Reply {
        let form = format!("name={name}&password={password}");
        self.send("POST", "/login", "application/x-www-form-urlencoded", form.as_bytes())
    }

    #[track_caller]
    pub fn study(&self, study: u64) -> Value {
        self.get(&format!("/api/studies/{study}"))
    }

    /// Of the latest revision.
    #[track_caller]
    pub fn edit(&self, study: u64, change: Value) -> Value {
        let body = json!({"revision": self.study(study)["revision"], "change": change});
        self.call("PATCH", &format!("/api/studies/{study}"), body).json(200)
    }

    pub fn sign(&self, study: u64) -> Reply {
        let body = json!({"revision": self.study(study)["revision"]});
        self.call("POST", &format!("/api/studies/{study}/signature"), body)
    }

    /// Marks all that is undecided absent, and signs.
    #[track_caller]
    pub fn settle_and_sign(&self, study: u64) -> Value {
        let findings = self.study(study)["findings"].as_array().cloned().unwrap_or_default();
        let undecided = findings.iter().filter(|finding| finding["state"] == "undecided");
        let absent: Value =
            undecided.filter_map(|it| Some(format!("{}=absent", it["id"].as_str()?))).collect();
        self.edit(study, json!({"set": absent}));
        self.sign(study).json(200)
    }
}
