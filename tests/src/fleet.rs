//! An update repository beside a site's node, in `repo`, with its keys in `keys`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use plainfilm_models::bundle::Bundle;
use serde_json::{Value, json};

use crate::node::{PLACEHOLDER, Process, Site, numbered, tool, wait_for};
use crate::{Finished, binary};

impl Site {
    /// With a repository that has no release yet, and a box that is enrolled with it.
    pub fn enrolled(settings: &str) -> Self {
        let site = Self::new(settings);
        site.host("keys new").expect_code(0);
        site.update("--from repo --root repo/root.json").expect_code(0);
        site
    }

    pub fn host(&self, arguments: &str) -> Finished {
        self.run(&mut binary("plainfilm-host", &format!("{arguments} --keys keys --repo repo")))
    }

    /// Writes `new.bundle`: the site's own model without TIMER, under another version.
    pub fn write_bundle(&self, version: &str, change: impl FnOnce(&mut Bundle)) {
        let mut bundle = Bundle::read(&self.path("own.bundle")).expect("it opens");
        (bundle.manifest.model_version, bundle.manifest.timer) = (version.to_owned(), None);
        bundle.graphs.retain(|(name, _)| !name.starts_with("timer"));
        change(&mut bundle);
        self.write("new.bundle", bundle.to_bytes());
    }

    #[track_caller]
    pub fn publish(&self, version: &str, options: &str) {
        self.write_bundle(version, |_| {});
        self.host(&format!("publish new.bundle {options}")).expect_code(0);
    }

    pub fn update(&self, options: &str) -> Finished {
        self.plainfilm(&format!("update --config node.toml {options}"))
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.plainfilm("status --json --config node.toml").expect_code(0).json().remove(0)
    }

    pub fn copy(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        self.run(&mut tool(&format!("cp -a {from} {to}"))).expect_code(0);
    }

    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).expect("the folder is there");
        entries.flatten().map(|entry| entry.path()).collect()
    }

    /// The file of a release's bundle.
    pub fn target(&self, release: u64) -> PathBuf {
        let is_it = |path: &PathBuf| {
            path.to_string_lossy().ends_with(&format!(".release-{release}.bundle"))
        };
        self.files_in("repo/targets").into_iter().find(is_it).expect("it was published")
    }

    /// Publishes releases one after the other, for a polling node that is sent studies all the
    /// while. No study may be lost, or left without a draft. Gives how many there were.
    pub fn update_under_load(
        &self,
        releases: usize,
        mut after_each: impl FnMut(usize, &Process),
    ) -> usize {
        self.configure("update = { from = 'repo', interval_seconds = 0.2 }");
        let uids = json!({"StudyInstanceUID": format!("1.2.{PLACEHOLDER}"), "SOPInstanceUID": format!("1.3.{PLACEHOLDER}")});
        self.make(json!({"template": uids}));
        let template = fs::read(self.path("template")).expect("it was made");
        let (node, is_over) = (self.serve(""), AtomicBool::new(false));
        let sent = thread::scope(|scope| {
            let unit = scope.spawn(|| {
                let send = |number| {
                    self.write("unit", numbered(&template, number));
                    self.send("unit");
                    thread::sleep(Duration::from_millis(150));
                };
                (0..).take_while(|_| !is_over.load(Ordering::SeqCst)).map(send).count()
            });
            let ending = Ending(&is_over);
            for release in 1..=releases {
                self.publish(&format!("load.{release}"), "");
                let is_in_use =
                    || self.log().contains(&format!("model load.{release} is now in use"));
                wait_for("the new model", || is_in_use().then_some(()));
                after_each(release, &node);
            }
            drop(ending);
            unit.join().expect("every study is taken")
        });
        let studies = self.settled(sent);
        assert!(studies.iter().all(|study| study["status"] == "drafted" && study["revision"] == 1));
        let models: BTreeSet<_> = studies.iter().map(|study| study["model"].to_string()).collect();
        assert!(
            models.len() > releases / 2 && self.status()["rejected"] == json!([]),
            "{models:?}"
        );
        sent
    }
}

/// Stops the sender, even if the publisher fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}
