//! The folder of bundles, each named by its SHA-256.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use plainfilm_models::bundle::WRONG_ANSWERS;
use serde_json::json;
use tempfile::TempDir;

use crate::node::child;
use crate::store::deployment::{self, Deployment};
use crate::store::{Store, audit, images, sync_folder};

const PARTIAL: &str = "partial";
const TEST_TIMEOUT: Duration = Duration::from_secs(300);

/// Only its holder adds or removes files.
pub struct Shelf<'a> {
    pub store: &'a Store,
    _lock: File,
}

pub enum Tested {
    /// With the model's version.
    Passed(String),
    WrongAnswers,
}

pub fn has_hash(path: &Path, sha256: &str) -> io::Result<bool> {
    Ok(images::digest(path)?.iter().map(|byte| format!("{byte:02x}")).collect::<String>() == sha256)
}

/// Missing, changed or closed to us. A file that only cannot be read just now is not.
pub fn is_damaged(store: &Store, key: &str) -> bool {
    let outcome = has_hash(&store.bundle_file(key), key);
    outcome.map_or_else(
        |error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied),
        |is_whole| !is_whole,
    )
}

/// It is not the release's fault, so the next update fetches it again.
pub fn forget(store: &Store, key: &str) -> Result<()> {
    store.write(|db| {
        audit::log(db, None, "bundle damaged", json!({"sha256": key}))?;
        Deployment::change(db, |deployment| {
            deployment.installed.retain(|installed| installed.key != key);
            Ok(())
        })
    })
}

impl<'a> Shelf<'a> {
    /// Waits for an update that is under way.
    pub fn lock(store: &'a Store) -> Result<Self> {
        let folder = store.bundle_folder();
        if !folder.is_dir() {
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
            sync_folder(store.folder())?;
        }
        store.give_to_owner(&folder)?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        Ok(Self { store, _lock: lock })
    }

    pub fn scratch(&self) -> Result<TempDir> {
        let scratch = TempDir::new_in(self.store.bundle_folder())?;
        self.store.give_to_owner(scratch.path()).map(|()| scratch)
    }

    /// Where this bundle is downloaded to. Any other download is given up.
    pub fn partial(&self, key: &str) -> Result<PathBuf> {
        let own = self.store.bundle_file(key).with_extension(PARTIAL);
        self.remove(|path| path != own && path.extension().is_some_and(|it| it == PARTIAL))
            .map(|()| own)
    }

    pub fn forget_damaged(&self) -> Result<()> {
        let installed = self.store.read(Deployment::read)?.installed;
        let mut damaged = installed.iter().filter(|it| is_damaged(self.store, &it.key));
        damaged.try_for_each(|installed| forget(self.store, &installed.key))
    }

    /// Removes the bundles that neither a release nor an unsigned study needs.
    pub fn tidy(&self) -> Result<()> {
        let needed = self.store.read(deployment::needed_keys)?;
        let needed: Vec<PathBuf> = needed.iter().map(|key| self.store.bundle_file(key)).collect();
        self.remove(|path| {
            path.extension().is_none_or(|it| it != PARTIAL) && !needed.iter().any(|it| it == path)
        })
    }

    fn remove(&self, is_unwanted: impl Fn(&Path) -> bool) -> Result<()> {
        for entry in fs::read_dir(self.store.bundle_folder())? {
            let path = entry?.path();
            if is_unwanted(&path) {
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            }
        }
        Ok(())
    }
}

/// In a child process, so that a bundle that crashes or hangs takes nothing with it. An error may
/// be the box's fault, as when memory is short.
pub fn test(bundle: &Path) -> Result<Tested> {
    let mut command = child::command("model")?;
    command.args(["--test", "--bundle"]).arg(bundle);
    let command = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, start) = (command.spawn().context("cannot start the test")?, Instant::now());
    while child.try_wait()?.is_none() {
        if start.elapsed() > TEST_TIMEOUT {
            child.kill().and_then(|()| child.wait())?;
            bail!("its test did not end");
        }
        thread::sleep(Duration::from_millis(10));
    }
    let Output { status, stdout, stderr } = child.wait_with_output()?;
    let [version, complaint] =
        [stdout, stderr].map(|text| String::from_utf8_lossy(&text).trim().to_owned());
    match status.success() {
        true => Ok(Tested::Passed(version)),
        false if complaint.ends_with(WRONG_ANSWERS) => Ok(Tested::WrongAnswers),
        false => {
            bail!("its test failed ({status}), and the next update tries again: {complaint:.300}")
        }
    }
}
