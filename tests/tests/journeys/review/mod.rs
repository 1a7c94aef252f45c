//! The review page: in a browser, and through its API.

/// Makes each journey a test in Chromium, and one in Firefox.
macro_rules! in_both_browsers {
    ($($journey:ident),+ $(,)?) => {
        in_both_browsers!(@in chromium Chromium $($journey)+);
        in_both_browsers!(@in firefox Firefox $($journey)+);
    };
    (@in $module:ident $engine:ident $($journey:ident)+) => {
        mod $module {$(
            #[test]
            #[ignore = "needs a browser and the DICOM peers"]
            fn $journey() {
                super::$journey(plainfilm_tests::browser::Engine::$engine);
            }
        )+}
    };
}

mod access;
mod acting;
mod anatomy;
mod learning;
mod losing_nothing;
mod opinions;
mod random_work;
mod reporting;
mod slips;
mod study_screen;
mod ward;
mod worklist;

use plainfilm_tests::browser::{Browser, ENTER, F4};
use plainfilm_tests::node::{Process, Site};
use serde_json::Value;

/// A running node that has the user `ada`, and these files beside it.
fn ward(settings: &str, files: Value) -> (Site, Process) {
    let site = site_with_ada(settings, files);
    let node = site.serve("");
    (site, node)
}

fn site_with_ada(settings: &str, files: Value) -> Site {
    let site = Site::new(&format!("quiet_seconds = 0\n{settings}"));
    site.make(files);
    site.add_user("ada", "Müller^Ada");
    site
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Likewise, with a model that asks only about these findings.
fn ward_asking(asked: &[&str], settings: &str, files: Value) -> (Site, Process) {
    let site = site_with_ada(settings, files);
    site.ask_only(asked);
    let node = site.serve("");
    (site, node)
}

/// A state's button in a finding's row.
fn choice(id: &str, state: &str) -> String {
    format!("[data-id={id}] [value={state}]")
}

/// As an edit would give it.
fn finding(study: &Value, id: &str) -> String {
    let found = study["findings"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap();
    let words = |one: &Value| {
        let modifiers = one["modifiers"].as_array().unwrap().iter();
        [&one["state"]].into_iter().chain(modifiers).map(text).collect::<Vec<_>>().join(":")
    };
    found["occurrences"].as_array().unwrap().iter().map(words).collect::<Vec<_>>().join("+")
}

/// Once the page shows its images at full size.
fn wait_for_study(browser: &Browser, study: u64) {
    browser.wait(&format!(
        "location.pathname == '/studies/{study}' && document.querySelector('.readout')
         && [...document.querySelectorAll('.readout')].every(it => it.textContent.includes('×'))"
    ));
}

/// Once the node has answered all that the reader did, or something is held up.
fn wait_for_answers(browser: &Browser) {
    browser.wait("document.querySelector('#report').ariaBusy != 'true'");
}

fn open_signing(browser: &Browser) {
    browser.press(F4);
    browser.wait("document.querySelector('#signing').open");
}

fn sign_and_go_on(browser: &Browser) {
    open_signing(browser);
    browser.press(ENTER);
}
