//! The data folder: its privacy, its owner and its room.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use anyhow::{Result, ensure};
use rustix::fs::{FallocateFlags, Mode};
use sha2::{Digest, Sha256};

const RESERVE_BYTES: u64 = 2 << 20;
const STICKY: u32 = 0o1000;

pub fn free_bytes(folder: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail * disk.f_frsize)
}

/// What a command makes under `sudo` has to stay usable by the node's own user.
pub fn give_to_owner(folder: &Path, path: &Path) -> Result<()> {
    let owner = fs::metadata(folder)?;
    if rustix::process::geteuid().is_root() && owner.uid() != 0 {
        lchown(path, Some(owner.uid()), Some(owner.gid()))?;
    }
    Ok(())
}

/// SQLite needs some room even to read. So a little is kept in a file, and let go when the disk is full.
pub fn keep_reserve(folder: &Path) -> Result<()> {
    let (path, free) = (folder.join("reserve"), free_bytes(folder)?);
    if free < RESERVE_BYTES / 4 {
        let _ = fs::remove_file(path);
    } else if free > 8 * RESERVE_BYTES
        && let Ok(file) = File::create_new(path)
    {
        // Not every file system can do this, and the store works without.
        let _ = rustix::fs::fallocate(file, FallocateFlags::empty(), 0, RESERVE_BYTES);
    }
    Ok(())
}

pub fn make_private(folder: &Path) -> Result<()> {
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    if metadata.mode() & 0o077 != 0 {
        let is_own =
            metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & STICKY == 0;
        ensure!(is_own, "other users share that folder; give the store one of its own");
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Makes a folder's list of files durable.
pub fn sync_folder(folder: &Path) -> Result<()> {
    Ok(File::open(folder)?.sync_all()?)
}

pub fn digest(path: &Path) -> io::Result<[u8; 32]> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(hash.finalize().into())
}
