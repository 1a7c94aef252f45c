//! Headless Chromium, through WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use crate::api::{Client, PASSWORD};
use crate::node::{Process, Site, free_port, wait_for, wait_for_port};

pub const ENTER: &str = "\u{E007}";
pub const ESCAPE: &str = "\u{E00C}";
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1500,1000";

pub struct Browser {
    driver: Client,
    session: String,
    site: String,
    _process: Process,
}

impl Browser {
    pub fn start(site: &Site) -> Self {
        let port = free_port();
        let process =
            site.spawn(Command::new("chromedriver").arg(format!("--port={port}")), "driver.log");
        wait_for_port(port);
        let mut flags: Vec<&str> = FLAGS.split_whitespace().collect();
        // Chromium's sandbox does not start as root.
        if site.run(Command::new("id").arg("-u")).stdout.trim() == "0" {
            flags.push("--no-sandbox");
        }
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let driver = Client::new(port);
        let started = driver
            .call("POST", "/session", json!({"capabilities": {"alwaysMatch": wanted}}))
            .json(200);
        let session =
            format!("/session/{}", started["value"]["sessionId"].as_str().expect("it has an id"));
        Self {
            driver,
            session,
            site: format!("http://127.0.0.1:{}", site.http_port),
            _process: process,
        }
    }

    fn try_command(&self, path: &str, body: Value) -> Result<Value, String> {
        let method = if body.is_null() { "GET" } else { "POST" };
        let reply = self.driver.call(method, &format!("{}{path}", self.session), body);
        if reply.status == 200 { Ok(reply.json(200)["value"].take()) } else { Err(reply.text()) }
    }

    #[track_caller]
    pub fn command(&self, path: &str, body: Value) -> Value {
        self.try_command(path, body).expect(path)
    }

    pub fn open(&self, path: &str) {
        self.command("/url", json!({"url": format!("{}{path}", self.site)}));
    }

    /// Asks for the page, and gets there through the login form.
    pub fn log_in(&self, name: &str, path: &str) {
        self.open(path);
        self.type_in("[name=name]", name);
        self.type_in("[name=password]", &format!("{PASSWORD}{ENTER}"));
        self.wait("document.querySelector('#user')?.textContent");
    }

    /// Gives the handle of the tab that it leaves.
    pub fn new_tab(&self) -> Value {
        let old = self.command("/window", Value::Null);
        self.switch_to(&self.command("/window/new", json!({"type": "window"}))["handle"]);
        old
    }

    pub fn switch_to(&self, handle: &Value) {
        self.command("/window", json!({"handle": handle}));
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn wait(&self, condition: &str) {
        let script = json!({"script": format!("return Boolean({condition})"), "args": []});
        wait_for(condition, || {
            (self.try_command("/execute/sync", script.clone()) == Ok(json!(true))).then_some(())
        });
    }

    /// What can be seen of it.
    pub fn text(&self, selector: &str) -> String {
        self.evaluate(&visible_text(selector)).as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) {
        self.wait(&format!("{}.includes({})", visible_text(selector), json!(text)));
    }

    /// Tried until the element is there and takes it.
    #[track_caller]
    fn on_element(&self, selector: &str, action: &str, body: Value) {
        wait_for(selector, || {
            let found = self
                .try_command("/element", json!({"using": "css selector", "value": selector}))
                .ok()?;
            self.try_command(
                &format!("/element/{}/{action}", found[ELEMENT].as_str()?),
                body.clone(),
            )
            .ok()
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.on_element(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.on_element(selector, "value", json!({"text": text}));
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let actions = json!([{"type": "key", "id": "keys", "actions": strokes.collect::<Value>()}]);
        self.command("/actions", json!({"actions": actions}));
    }

    /// As from a file manager.
    pub fn drop_files(&self, site: &Site, files: &[&str]) {
        let files: Value = files.iter().map(|file| site.path(file).display().to_string()).collect();
        for kind in ["dragEnter", "dragOver", "drop"] {
            let data = json!({"items": [], "files": files, "dragOperationsMask": 1});
            self.devtools(
                "Input.dispatchDragEvent",
                json!({"type": kind, "x": 400, "y": 400, "data": data}),
            );
        }
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    /// No script has failed, and nothing has broken the content policy.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        let log = self.command("/se/log", json!({"type": "browser"}));
        let mut errors = log.as_array().expect("the log is a list").iter();
        assert!(errors.all(|error| error["source"] == "network"), "{log}");
    }
}

fn visible_text(selector: &str) -> String {
    let all = format!("[...document.querySelectorAll({})]", json!(selector));
    format!("{all}.filter(it => it.checkVisibility()).map(it => it.innerText).join('\\n')")
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.driver.call("DELETE", &self.session, Value::Null);
    }
}
