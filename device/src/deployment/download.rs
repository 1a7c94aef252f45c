//! Fetching a bundle. It gets its name, and is read as one, only once it has the signed hash.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::bundle_folder::{self, BundleFolder};
use super::trust::Offer;
use super::{RefusalKind, Source};
use crate::store::disk::sync_folder;

const CHUNK_BYTES: u64 = 4 << 20;
/// A broken transfer is taken up again at once if it brought this much. Else the next update does it.
const MIN_PROGRESS_BYTES: u64 = 1 << 20;

/// `reserve` bytes stay free for images.
pub fn fetch(
    bundles: &BundleFolder,
    source: &Source,
    offer: &Offer,
    reserve: u64,
) -> Result<PathBuf> {
    let store = bundles.store;
    let partial = bundles.partial(&offer.sha256)?;
    let mut file = File::options().create(true).truncate(false).write(true).open(&partial)?;
    store.give_to_owner(&partial)?;
    let kept = file.metadata()?.len();
    ensure!(
        store.free_bytes()? + kept >= offer.length + reserve,
        RefusalKind::Disk
            .because("the disk is too full for it, with limits.min_free_mib kept for images")
    );
    complete(&mut file, source, offer)?;
    let mut is_whole = bundle_folder::has_hash(&partial, &offer.sha256)?;
    if !is_whole && kept > 0 {
        // What was kept may be what is wrong.
        file.set_len(0)?;
        complete(&mut file, source, offer)?;
        is_whole = bundle_folder::has_hash(&partial, &offer.sha256)?;
    }
    if !is_whole {
        fs::remove_file(&partial)?;
        bail!(RefusalKind::Untrusted.because("the bundle is not the one that was signed"));
    }
    file.sync_all()?;
    let path = store.bundle_file(&offer.sha256);
    fs::rename(&partial, &path)?;
    sync_folder(&store.bundle_folder()).map(|()| path)
}

fn complete(file: &mut File, source: &Source, offer: &Offer) -> Result<()> {
    loop {
        let before = file.metadata()?.len();
        if before >= offer.length {
            return Ok(());
        }
        let outcome = transfer(file, source, offer, before);
        if file.metadata()?.len() < before + MIN_PROGRESS_BYTES {
            outcome?;
        }
    }
}

fn transfer(file: &mut File, source: &Source, offer: &Offer, offset: u64) -> Result<()> {
    let opened = source.open(&offer.path, offset).context("cannot fetch the bundle")?;
    let opened = opened.context("the repository lacks the bundle")?;
    let (mut length, mut chunk) = (file.seek(SeekFrom::Start(opened.start))?, Vec::new());
    let mut rest = opened.bytes.take(offer.length - length + 1);
    loop {
        chunk.clear();
        let read = rest.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
        length += chunk.len() as u64;
        if length > offer.length {
            file.set_len(0)?;
            bail!(
                RefusalKind::Untrusted.because("the bundle is longer than the one that was signed")
            );
        }
        file.write_all(&chunk).context("cannot store the bundle")?;
        let broken = || {
            format!(
                "the download broke off at {length} of {} bytes; the next update resumes it",
                offer.length
            )
        };
        if read.with_context(broken)? == 0 {
            ensure!(length == offer.length, broken());
            return Ok(());
        }
    }
}
