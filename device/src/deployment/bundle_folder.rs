//! The folder of bundles, each named by its SHA-256.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tempfile::TempDir;

use crate::store::deployment::{self, Deployment};
use crate::store::disk::{self, sync_folder};
use crate::store::{Store, audit};

const PARTIAL: &str = "partial";
/// Only its holder adds or removes files.
pub struct BundleFolder<'a> {
    pub store: &'a Store,
    _lock: File,
}

pub fn has_hash(path: &Path, sha256: &str) -> io::Result<bool> {
    Ok(disk::hex(&disk::digest(path)?) == sha256)
}

/// Missing, changed or closed to us. A file that only cannot be read just now is not.
pub fn is_damaged(store: &Store, sha256: &str) -> bool {
    let outcome = has_hash(&store.bundle_file(sha256), sha256);
    outcome.map_or_else(
        |error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied),
        |is_whole| !is_whole,
    )
}

/// It is not the release's fault, so the next update fetches it again.
pub fn forget(store: &Store, sha256: &str) -> Result<()> {
    store.write(|db| {
        audit::log(db, None, "bundle damaged", json!({"sha256": sha256}))?;
        Deployment::change(db, |deployment| {
            deployment.installed.retain(|installed| installed.sha256 != sha256);
            Ok(())
        })
    })
}

impl<'a> BundleFolder<'a> {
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
    pub fn partial(&self, sha256: &str) -> Result<PathBuf> {
        let own = self.store.bundle_file(sha256).with_extension(PARTIAL);
        self.remove(|path| path != own && path.extension().is_some_and(|it| it == PARTIAL))
            .map(|()| own)
    }

    pub fn forget_damaged(&self) -> Result<()> {
        let installed = self.store.read(Deployment::read)?.installed;
        let mut damaged = installed.iter().filter(|it| is_damaged(self.store, &it.sha256));
        damaged.try_for_each(|installed| forget(self.store, &installed.sha256))
    }

    /// Removes the bundles that neither a release nor an unsigned study needs.
    pub fn tidy(&self) -> Result<()> {
        let needed = self.store.read(deployment::needed_keys)?;
        let needed: Vec<PathBuf> =
            needed.iter().filter_map(|key| Some(self.store.bundle_file(key.sha256()?))).collect();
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
