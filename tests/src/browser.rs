//! Headless Chromium and Firefox, through WebDriver.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::api::{Client, PASSWORD};
use crate::node::{Process, Site, free_port, wait_for, wait_for_port};

pub const BACKSPACE: &str = "\u{E003}";
pub const ENTER: &str = "\u{E007}";
pub const ESCAPE: &str = "\u{E00C}";
pub const F2: &str = "\u{E032}";
pub const F4: &str = "\u{E034}";
pub const F8: &str = "\u{E038}";
pub const F9: &str = "\u{E039}";
pub const DOWN: &str = "\u{E015}";
const DRIVER_PATIENCE: Duration = Duration::from_secs(60);
const CONTROL: char = '\u{E009}';
const ALT: char = '\u{E00A}';
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage";
/// Stands between the page and the node, so that a test can hold or lose a call.
const NETWORK: &str = "window.network ??= (() => {
    const [real, network] = [window.fetch, {rule: null, met: 0, held: []}];
    window.fetch = async (path, options) => {
        const [pattern, fate] = network.rule ?? [];
        if (!pattern || !new RegExp(pattern).test(`${options.method} ${path}`)) return real(path, options);
        const answer = fate === 'fail' ? null : await real(path, options);
        network.met++;
        if (fate !== 'hold') throw new TypeError('lost');
        await new Promise(release => network.held.push(release));
        return answer;
    };
    return network;
})()";

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Chromium,
    Firefox,
}

/// What becomes of a call.
pub enum Fate {
    /// It never reaches the node.
    Fail,
    /// The node does it, and its answer is lost.
    Lose,
    /// The node does it, and its answer waits for [`Browser::mend_network`].
    Hold,
}

pub struct Browser {
    engine: Engine,
    driver: Client,
    session: String,
    site: String,
    log: PathBuf,
    _process: Process,
}

impl Engine {
    fn driver(self) -> Command {
        match self {
            Self::Chromium => Command::new("chromedriver"),
            Self::Firefox => {
                let path = env::var_os("PLAINFILM_GECKODRIVER");
                let mut driver = Command::new(path.expect("PLAINFILM_GECKODRIVER names it"));
                driver.arg(format!("--websocket-port={}", free_port()));
                driver
            }
        }
    }

    fn capabilities(self, site: &Site) -> Value {
        match self {
            Self::Chromium => {
                let mut flags: Vec<&str> = CHROMIUM_FLAGS.split_whitespace().collect();
                // Chromium's sandbox does not start as root.
                if site.run(Command::new("id").arg("-u")).stdout.trim() == "0" {
                    flags.push("--no-sandbox");
                }
                json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}})
            }
            Self::Firefox => json!({"moz:firefoxOptions": {"args": ["-headless"]}}),
        }
    }
}

impl Browser {
    pub fn start(site: &Site, engine: Engine) -> Self {
        let port = free_port();
        let process = site.spawn(engine.driver().arg(format!("--port={port}")), "driver.log");
        wait_for_port(port);
        let driver = Client::with_patience(port, Some(DRIVER_PATIENCE));
        let wanted = json!({"capabilities": {"alwaysMatch": engine.capabilities(site)}});
        let started = driver.call("POST", "/session", wanted).json(200);
        let id = started["value"]["sessionId"].as_str().expect("it has an id");
        let browser = Self {
            engine,
            driver,
            session: format!("/session/{id}"),
            site: format!("http://127.0.0.1:{}", site.http_port),
            log: site.path("driver.log"),
            _process: process,
        };
        browser.resize(1500, 1000);
        browser
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.command("/window/rect", json!({"width": width, "height": height}));
    }

    /// Makes the page itself this large, whatever the window adds around it.
    pub fn resize_page(&self, width: u32, height: u32) {
        self.resize(width, height);
        let frame = |sum: &str| self.evaluate(sum).as_u64().expect("it is a length") as u32;
        self.resize(
            width + frame("outerWidth - innerWidth"),
            height + frame("outerHeight - innerHeight"),
        );
    }

    pub fn reload(&self) {
        self.command("/refresh", json!({}));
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
        self.resize(1500, 1000);
        old
    }

    pub fn close_tab(&self, next: &Value) {
        self.driver.call("DELETE", &format!("{}/window", self.session), Value::Null).json(200);
        self.switch_to(next);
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
        self.strike(keys.chars().flat_map(|key| [("keyDown", key), ("keyUp", key)]));
    }

    pub fn press_with_alt(&self, key: char) {
        self.strike([("keyDown", ALT), ("keyDown", key), ("keyUp", key), ("keyUp", ALT)]);
    }

    pub fn press_with_control(&self, key: char) {
        self.strike([("keyDown", CONTROL), ("keyDown", key), ("keyUp", key), ("keyUp", CONTROL)]);
    }

    fn strike(&self, strokes: impl IntoIterator<Item = (&'static str, char)>) {
        let strokes = strokes.into_iter().map(|(kind, key)| json!({"type": kind, "value": key}));
        let actions = json!([{"type": "key", "id": "keys", "actions": strokes.collect::<Value>()}]);
        self.command("/actions", json!({"actions": actions}));
    }

    /// The point at these shares of an element's width and height.
    #[track_caller]
    pub fn point_in(&self, selector: &str, [across, down]: [f64; 2]) -> [i64; 2] {
        let found = format!("document.querySelector({})", json!(selector));
        self.wait(&found);
        let area = self.evaluate(&format!("{found}.getBoundingClientRect().toJSON()"));
        let side = |name: &str| area[name].as_f64().expect("it has a place");
        [side("x") + across * side("width"), side("y") + down * side("height")].map(|it| it as i64)
    }

    pub fn hover(&self, [x, y]: [i64; 2]) {
        self.use_mouse(json!([{"type": "pointerMove", "x": x, "y": y}]));
    }

    /// With both points alike, a click.
    pub fn drag(&self, button: u8, from: [i64; 2], to: [i64; 2]) {
        self.use_mouse(json!([
            {"type": "pointerMove", "x": from[0], "y": from[1]}, {"type": "pointerDown", "button": button},
            {"type": "pointerMove", "x": to[0], "y": to[1]}, {"type": "pointerUp", "button": button},
        ]));
    }

    fn use_mouse(&self, steps: Value) {
        let actions = json!([{"type": "pointer", "id": "mouse", "actions": steps}]);
        self.command("/actions", json!({"actions": actions}));
    }

    /// As from a file manager. WebDriver can give files only to a chooser, so they go by way of one.
    pub fn drop_files(&self, site: &Site, files: &[&str]) {
        let files: Vec<_> =
            files.iter().map(|file| site.path(file).display().to_string()).collect();
        self.evaluate(
            "void document.body.append(Object.assign(document.createElement('input'), {id: 'dragged', type: 'file', multiple: true}))",
        );
        self.type_in("#dragged", &files.join("\n"));
        self.evaluate(
            "(([chooser, dataTransfer]) => {
                for (const file of chooser.files) dataTransfer.items.add(file);
                chooser.remove();
                document.body.dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true, cancelable: true}));
            })([document.querySelector('#dragged'), new DataTransfer()])",
        );
    }

    /// For this page's calls whose method and path match the pattern.
    pub fn break_network(&self, pattern: &str, fate: Fate) {
        let fate = match fate {
            Fate::Fail => "fail",
            Fate::Lose => "lose",
            Fate::Hold => "hold",
        };
        self.evaluate(&format!(
            "void Object.assign({NETWORK}, {{rule: {}, met: 0}})",
            json!([pattern, fate])
        ));
    }

    /// Once a call has met its fate.
    #[track_caller]
    pub fn wait_for_broken_call(&self) {
        self.wait("window.network.met > 0");
    }

    pub fn mend_network(&self) {
        self.evaluate("(window.network.rule = null, window.network.held.splice(0).forEach(release => release()))");
    }

    /// No script has failed, and nothing has broken the content policy.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        if self.engine == Engine::Firefox {
            let log = fs::read_to_string(&self.log).expect("the driver has a log");
            let is_ours =
                |line: &&str| line.starts_with("JavaScript error") && line.contains(&self.site);
            assert_eq!(log.lines().find(is_ours), None);
        } else {
            let log = self.command("/se/log", json!({"type": "browser"}));
            let mut errors = log.as_array().expect("the log is a list").iter();
            assert!(errors.all(|error| error["source"] == "network"), "{log}");
        }
    }
}

fn visible_text(selector: &str) -> String {
    let all = format!("[...document.querySelectorAll({})]", json!(selector));
    format!("{all}.filter(it => it.checkVisibility()).map(it => it.innerText).join('\\n')")
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let script = json!({"script": "return document.body.innerText.replace(/\\s+/g, ' ')", "args": []});
            eprintln!("The page said: {:?}", self.try_command("/execute/sync", script));
        }
        // Firefox has been seen never to answer this while a page is leaving.
        self.driver.try_send("DELETE", &self.session, "application/json", b"").ok();
    }
}
