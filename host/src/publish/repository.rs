//! The repository's files. Each but the timestamp has a name of its own and the timestamp is replaced
//! last, so a device never sees half a change.

use std::collections::HashMap;
use std::fs::{self, File};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp as Time};
use plainfilm_models::release::{ISSUED, Release};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};
use tough::TargetName;
use tough::editor::signed::SignedRole;
use tough::schema::{Hashes, Metafile, Role, Root, Signed, Snapshot, Target, Targets, Timestamp};

use super::{Place, keys};
use crate::atomic;

pub const SPEC_VERSION: &str = "1.0.0";
pub const ROOT_FILE: &str = "root.json";
/// Of the targets and the snapshot. They are signed again when half of it is left.
const LIST_DAYS: u16 = 730;

pub struct Repository<'a> {
    place: &'a Place,
    pub root: SignedRoot,
    /// Versions that have been used, from which the next follow. Targets and snapshot share one.
    versions: (u64, u64),
    targets: Targets,
    timestamp: Timestamp,
    /// Whether the targets and the snapshot need new signatures.
    pub is_changed: bool,
    _lock: File,
}

pub struct SignedRoot {
    pub content: Root,
    pub bytes: Vec<u8>,
}

/// In whole seconds, as TUF has them.
pub fn in_days(days: u16) -> Time {
    let now = Time::from_second(Time::now().as_second()).expect("now is a time");
    now + SignedDuration::from_hours(24 * i64::from(days))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<(Signed<T>, Vec<u8>)> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((serde_json::from_slice(&bytes).with_context(|| path.display().to_string())?, bytes))
}

fn target_name(number: u64) -> TargetName {
    TargetName::new(format!("release-{number}.bundle")).expect("the name is plain")
}

fn hashes(bytes: &[u8]) -> Hashes {
    Hashes { sha256: Sha256::digest(bytes).to_vec().into(), _extra: HashMap::new() }
}

fn describing<T: Role + Serialize>(name: &str, role: &SignedRole<T>) -> HashMap<String, Metafile> {
    let (length, version) = (Some(*role.length()), role.signed().signed.version());
    let file =
        Metafile { length, hashes: Some(hashes(role.buffer())), version, _extra: HashMap::new() };
    HashMap::from([(name.to_owned(), file)])
}

fn lock(folder: &Path) -> Result<File> {
    let lock = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    lock.try_lock().map_err(|_| anyhow!("another command is changing {}", folder.display()))?;
    Ok(lock)
}

impl<'a> Repository<'a> {
    /// With no release, and not written yet.
    pub fn new(place: &'a Place, root: SignedRoot) -> Result<Self> {
        for folder in ["metadata", "targets"].map(|name| place.repo.join(name)) {
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let mut targets = Targets::new(SPEC_VERSION.into(), NonZeroU64::MIN, in_days(0));
        targets.delegations = None;
        let timestamp = Timestamp::new(SPEC_VERSION.into(), NonZeroU64::MIN, in_days(0));
        Ok(Self {
            place,
            root,
            versions: (0, 0),
            targets,
            timestamp,
            is_changed: true,
            _lock: lock(&place.repo)?,
        })
    }

    /// Checked from the keys' own copy of the root, so that what an intruder on the web server wrote
    /// is never signed. Expiry is not checked: this is how it is mended.
    pub fn open(place: &'a Place) -> Result<Self> {
        let (_lock, metadata) = (lock(&place.repo)?, place.repo.join("metadata"));
        let (pinned, mut bytes) = read::<Root>(&place.keys[0].join(ROOT_FILE))?;
        let mut roots = vec![pinned.signed];
        loop {
            let last = &roots[roots.len() - 1];
            let path = metadata.join(format!("{}.root.json", last.version.get() + 1));
            if !path.exists() {
                break;
            }
            let next: Signed<Root>;
            (next, bytes) = read(&path)?;
            let follows = last.verify_role(&next).is_ok()
                && next.signed.version.get() == last.version.get() + 1;
            ensure!(follows, "{} is not signed by these keys", path.display());
            roots.push(next.signed);
        }
        let (timestamp, _) = read_signed::<Timestamp>(&metadata.join("timestamp.json"), &roots)?;
        let snapshot: Snapshot =
            read_described(&metadata, "snapshot.json", &timestamp.meta, &roots)?;
        let targets: Targets = read_described(&metadata, "targets.json", &snapshot.meta, &roots)?;
        Ok(Self {
            place,
            versions: (targets.version.get(), timestamp.version.get()),
            // A rotation may have stopped before its new keys signed.
            is_changed: roots.len() > 1 || targets.expires < in_days(LIST_DAYS / 2),
            root: SignedRoot { content: roots.remove(roots.len() - 1), bytes },
            targets,
            timestamp,
            _lock,
        })
    }

    fn listed(&self) -> impl Iterator<Item = Result<(Release, &Target)>> {
        self.targets
            .targets
            .values()
            .map(|target| Ok((serde_json::from_value(json!(target.custom))?, target)))
    }

    /// Oldest first.
    pub fn releases(&self) -> Result<Vec<Release>> {
        let mut releases = self.listed().map(|listed| Ok(listed?.0)).collect::<Result<Vec<_>>>()?;
        releases.sort_by_key(|release| release.number);
        Ok(releases)
    }

    /// Whether all of a channel's devices were offered this very bundle before.
    pub fn has_had(&self, channel: &str, bundle: &[u8]) -> Result<bool> {
        let (listed, hashes) = (self.listed().collect::<Result<Vec<_>>>()?, hashes(bundle));
        Ok(listed.iter().any(|(it, target)| {
            it.channel == channel && it.share == 100 && target.hashes == hashes
        }))
    }

    pub fn add(&mut self, release: &Release, bundle: &[u8]) -> Result<()> {
        let (name, hashes) = (target_name(release.number), hashes(bundle));
        let file = format!("targets/{}.{}", keys::hex(&hashes.sha256), name.raw());
        atomic::write(&self.place.repo.join(file), bundle)?;
        let (custom, _extra) = Default::default();
        self.targets
            .add_target(name, Target { length: bundle.len() as u64, hashes, custom, _extra });
        self.change(release)
    }

    pub fn change(&mut self, release: &Release) -> Result<()> {
        let target = self
            .targets
            .targets
            .get_mut(&target_name(release.number))
            .context("it is not listed")?;
        target.custom = serde_json::from_value(json!(release))?;
        self.is_changed = true;
        Ok(())
    }

    pub fn unlist(&mut self, number: u64) {
        self.targets.remove_target(&target_name(number));
    }

    /// Nothing is written until all is signed.
    pub fn save(&mut self) -> Result<()> {
        let (Place { keys: folders, repo, valid_days }, root) = (self.place, &self.root.content);
        let next = |version: u64| NonZeroU64::MIN.saturating_add(version);
        let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        let mut add = |name: String, bytes: &[u8]| files.push((repo.join(name), bytes.to_vec()));
        if self.is_changed {
            let (version, expires) = (next(self.versions.0), in_days(LIST_DAYS));
            (self.targets.version, self.targets.expires) = (version, expires);
            let targets = keys::sign(self.targets.clone(), root, folders)?;
            let mut snapshot = Snapshot::new(SPEC_VERSION.into(), version, expires);
            snapshot.meta = describing("targets.json", &targets);
            let snapshot = keys::sign(snapshot, root, folders)?;
            self.timestamp.meta = describing("snapshot.json", &snapshot);
            add(format!("metadata/{version}.targets.json"), targets.buffer());
            add(format!("metadata/{version}.snapshot.json"), snapshot.buffer());
        }
        (self.timestamp.version, self.timestamp.expires) =
            (next(self.versions.1), in_days(*valid_days));
        self.timestamp._extra.insert(ISSUED.into(), json!(in_days(0)));
        add(format!("metadata/{}.root.json", root.version), &self.root.bytes);
        add(
            "metadata/timestamp.json".into(),
            keys::sign(self.timestamp.clone(), root, folders)?.buffer(),
        );
        add(ROOT_FILE.into(), &self.root.bytes);
        files.push((folders[0].join(ROOT_FILE), self.root.bytes.clone()));
        for (path, bytes) in
            files.iter().filter(|(path, bytes)| fs::read(path).ok().as_ref() != Some(bytes))
        {
            atomic::write(path, bytes)?;
        }
        if root.expires < in_days(365) {
            eprintln!(
                "the root expires on {}; `keys rotate` renews it",
                root.expires.strftime("%F")
            );
        }
        Ok(())
    }

    pub fn validity(&self) -> String {
        let ends = self.timestamp.expires.min(self.targets.expires).min(self.root.content.expires);
        format!("valid until {ends}; `renew` it before then\n")
    }
}

fn read_signed<T: Role + DeserializeOwned>(path: &Path, roots: &[Root]) -> Result<(T, Vec<u8>)> {
    let (signed, bytes) = read::<T>(path)?;
    let is_ours = roots.iter().any(|root| root.verify_role(&signed).is_ok());
    ensure!(is_ours, "{} is not signed by these keys", path.display());
    Ok((signed.signed, bytes))
}

fn read_described<T: Role + DeserializeOwned>(
    folder: &Path,
    name: &str,
    described: &HashMap<String, Metafile>,
    roots: &[Root],
) -> Result<T> {
    let expected = described.get(name).with_context(|| format!("{name} is not listed"))?;
    let path = folder.join(format!("{}.{name}", expected.version));
    let (role, bytes) = read_signed(&path, roots)?;
    ensure!(expected.hashes == Some(hashes(&bytes)), "{} has been replaced", path.display());
    Ok(role)
}
