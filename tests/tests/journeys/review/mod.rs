//! The review page: in a browser, and through its API.

mod access;
mod browsing;
mod learning;
mod reporting;

use plainfilm_tests::node::{Process, Site};
use serde_json::Value;

/// A running node that has the user `ada`, and these files beside it.
fn ward(settings: &str, files: Value) -> (Site, Process) {
    let site = Site::new(&format!("quiet_seconds = 0\n{settings}"));
    site.make(files);
    site.add_user("ada", "Müller^Ada");
    let node = site.serve("");
    (site, node)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
