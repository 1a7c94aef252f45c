//! Verifying a repository with `tough`, from the root that the box was enrolled with.
//!
//! `tough` does not write its datastore atomically, skips a check when a file there is damaged, and
//! stays stuck after a clock that ran ahead. So it gets a fresh one each time, filled from the store.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use plainfilm_models::release::{ISSUED, ReleaseMetadata};
use serde_json::{Value, json};
use tempfile::TempDir;
use tough::error::Error;
use tough::schema::{Root, Signed};
use tough::{
    Bytes, Repository, RepositoryLoader, Transport, TransportError, TransportErrorKind,
    TransportStream,
};
use url::Url;

use super::bundle_folder::BundleFolder;
use super::{RefusalKind, Source};
use crate::store::deployment::Deployment;
use crate::store::disk;

pub const ROOT: &str = "root.json";
const KEPT: [&str; 3] = [ROOT, "timestamp.json", "snapshot.json"];
const MAX_METADATA_BYTES: u64 = 10 << 20;
/// A box that runs on local time is up to 14 hours off.
const CLOCK_SLACK: TimeDelta = TimeDelta::days(1);

pub struct Offer {
    pub release: ReleaseMetadata,
    /// From the repository's top.
    pub path: String,
    pub length: u64,
    pub sha256: String,
}

#[tough::async_trait]
impl Transport for Source {
    /// A failure goes in the stream: `tough` would take one from here for "there is no newer root".
    async fn fetch(&self, url: Url) -> Result<TransportStream, TransportError> {
        let name = url.path().trim_start_matches('/');
        let read = || -> Result<Option<Vec<u8>>> {
            let Some(opened) = self.open(name, 0)? else { return Ok(None) };
            let mut bytes = Vec::new();
            opened.bytes.take(MAX_METADATA_BYTES + 1).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        };
        let content = match read() {
            Ok(Some(bytes)) => Ok(Bytes::from(bytes)),
            Ok(None) => Err(TransportError::new(TransportErrorKind::FileNotFound, name)),
            Err(error) => {
                Err(TransportError::new_with_cause(TransportErrorKind::Other, name, error))
            }
        };
        Ok(Box::pin(futures_util::stream::iter([content])))
    }
}

/// A root that signs itself, as text.
pub fn read_root(file: &Path) -> Result<String> {
    let mut text = String::new();
    fs::File::open(file)?
        .take(MAX_METADATA_BYTES)
        .read_to_string(&mut text)
        .context("cannot read it as UTF-8; copy it unchanged")?;
    let text = text.trim_start_matches('\u{feff}');
    let root: Signed<Root> = serde_json::from_str(text).context("it is not a TUF root")?;
    root.signed.verify_role(&root).context("it is not signed by its own key")?;
    Ok(text.to_owned())
}

fn load(
    bundles: &BundleFolder,
    source: &Source,
    known: &BTreeMap<String, String>,
    root: &str,
) -> Result<(Result<Repository>, TempDir)> {
    let scratch = bundles.scratch()?;
    known.iter().try_for_each(|(name, text)| fs::write(scratch.path().join(name), text))?;
    let [metadata, targets] =
        ["metadata", "targets"].map(|part| Url::parse(&format!("repository:/{part}/")));
    let loader = RepositoryLoader::new(&root, metadata?, targets?)
        .transport(source.clone())
        .datastore(scratch.path());
    let loaded = tokio::runtime::Builder::new_current_thread().build()?.block_on(loader.load());
    Ok((loaded.map_err(|error| kind_of(&error).because(in_words(&error))), scratch))
}

/// Whether the repository verifies from this root. Nothing is kept.
pub fn try_root(bundles: &BundleFolder, source: &Source, root: &str) -> Result<()> {
    load(bundles, source, &BTreeMap::new(), root)?.0.map(drop)
}

pub fn offers(bundles: &BundleFolder, source: &Source) -> Result<Vec<Offer>> {
    let known = bundles.store.read(Deployment::read)?.metadata;
    let root = known
        .get(ROOT)
        .context("this box is not enrolled; give it the repository's root.json with --root")?;
    let (loaded, scratch) = load(bundles, source, &known, root)?;

    // Also after a refusal: a newer root has revoked keys, whatever came after it.
    let mut verified = BTreeMap::new();
    for name in KEPT {
        let text = fs::read_to_string(scratch.path().join(name)).ok();
        verified.extend(
            text.filter(|text| serde_json::from_str::<Value>(text).is_ok())
                .map(|text| (name.to_owned(), text)),
        );
    }
    let is_root_new = verified.get(ROOT).is_some_and(|new| version(new) > version(root));
    if loaded.is_ok() || is_root_new {
        bundles.store.write(|db| {
            Deployment::change(db, |deployment| {
                ensure!(verified.contains_key(ROOT), "the trusted root could not be kept");
                deployment.metadata = verified;
                Ok(())
            })
        })?;
    }
    let repository = loaded?;
    check_clock(&repository).map_err(|error| RefusalKind::Expired.unless_known(error))?;
    let offer = |(name, target): (&tough::TargetName, &tough::schema::Target)| {
        let release = serde_json::from_value(json!(target.custom));
        let sha256 = disk::hex(&target.hashes.sha256);
        Ok(Offer {
            release: release
                .context("the list of releases is too new for this program; upgrade the package")
                .map_err(|error| RefusalKind::TooNew.unless_known(error))?,
            path: format!("targets/{sha256}.{}", name.resolved()),
            length: target.length,
            sha256,
        })
    };
    repository
        .all_targets()
        .filter(|(name, _)| name.raw().ends_with(".bundle"))
        .map(offer)
        .collect()
}

fn version(metadata: &str) -> Option<u64> {
    serde_json::from_str::<Value>(metadata).ok()?["signed"]["version"].as_u64()
}

/// When the last repository that this box saw has to be renewed by.
pub fn expiry(deployment: &Deployment) -> Option<DateTime<Utc>> {
    let timestamp: Value = serde_json::from_str(deployment.metadata.get("timestamp.json")?).ok()?;
    timestamp["signed"]["expires"].as_str()?.parse().ok()
}

/// With a clock that is behind, expired metadata would pass.
fn check_clock(repository: &Repository) -> Result<()> {
    let issued = repository.timestamp().signed._extra.get(ISSUED).and_then(Value::as_str);
    let issued: DateTime<Utc> =
        issued.and_then(|text| text.parse().ok()).context("the timestamp has no date")?;
    ensure!(
        Utc::now() + CLOCK_SLACK >= issued,
        "this box's clock says {}, but the repository was signed on {}; set the clock",
        Utc::now().format("%F"),
        issued.format("%F")
    );
    Ok(())
}

fn kind_of(error: &Error) -> RefusalKind {
    match error {
        Error::ExpiredMetadata { .. } | Error::SystemTimeSteppedBackward { .. } => {
            RefusalKind::Expired
        }
        // A wrong hash or length comes as a failure of the transport.
        Error::Transport { source, .. }
            if !std::error::Error::source(source).is_some_and(|cause| cause.is::<Error>()) =>
        {
            RefusalKind::Unreachable
        }
        Error::DatastoreCreate { .. } | Error::DatastoreOpen { .. } => RefusalKind::Disk,
        _ => RefusalKind::Untrusted,
    }
}

fn in_words(error: &Error) -> String {
    match error {
        Error::ExpiredMetadata { role, .. } => format!(
            "the repository's {role} has expired, by this box's clock, which says {}; renew the repository, or set the clock",
            Utc::now().format("%F %R UTC")
        ),
        Error::VerifyMetadata { role, .. } => {
            format!("the repository's {role} is not signed by a key that this box trusts")
        }
        Error::OlderMetadata { role, current_version, new_version, .. } => format!(
            "the repository is older than one that this box has seen: its {role} is version {new_version}, not {current_version}"
        ),
        Error::SystemTimeSteppedBackward { .. } => {
            "the clock was set back during the update".to_owned()
        }
        Error::Transport { url, source, .. } => {
            let (name, cause) =
                (url.path().trim_start_matches('/'), std::error::Error::source(source));
            match (cause, cause.and_then(|cause| cause.downcast_ref())) {
                (_, Some(Error::HashMismatch { .. })) => {
                    format!("{name} is not the one that was signed")
                }
                (_, Some(Error::MaxSizeExceeded { .. })) => {
                    format!("{name} is longer than it may be; a copy must not change line ends")
                }
                (Some(cause), _) => format!("cannot fetch {name}: {cause}"),
                (None, _) => format!(
                    "there is no {name}; is this the repository's top folder, and readable?"
                ),
            }
        }
        other => other.to_string(),
    }
}
