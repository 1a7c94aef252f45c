//! Opening the database, and refusing one that does not go with the images beside it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode};

use super::disk::{self, DATABASE, IMAGES, UNFINISHED_BACKUP};
use super::migration;

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const RECOVERY: &str = "Nothing was changed. Restore a backup into a new data folder, or start with an empty one. \
     Then copy this folder's images/ into the node's watched folder, to draft them again";

pub fn open(folder: &Path) -> Result<Connection> {
    ensure!(!folder.join(UNFINISHED_BACKUP).exists(), "it is a backup that was not finished");
    // Read before the database, which a running node moves on first.
    let highest = disk::images_on_disk(folder)?.next().transpose()?;
    // SQLite would make a new database, and throw away the log of the old one.
    let lost = || {
        format!("{DATABASE} is missing or empty, but {IMAGES}/ holds patients' images. {RECOVERY}")
    };
    ensure!(highest.is_none() || identity(folder).is_some(), lost());

    let mut database = Connection::open(folder.join(DATABASE))?;
    disk::give_to_owner(folder, &folder.join(DATABASE))?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    let format = migration::format(&database).map_err(explained)?;
    if let Some(highest) = highest {
        ensure!(format > 0, lost());
        let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'images'";
        let last: i64 =
            database.query_row(last, [], |row| row.get(0)).map_err(|it| explained(it.into()))?;
        // One more may be there if the node stopped in the middle of storing it.
        ensure!(
            highest.0 <= last + 1,
            "{DATABASE} is older than {IMAGES}/: it knows of {last} images, and number {highest} is there. {RECOVERY}"
        );
    }
    migration::migrate(&mut database).map_err(explained)?;
    // FULL, since an answered image has to survive a power cut.
    database.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;",
    )?;
    Ok(database)
}

fn explained(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            anyhow!("{DATABASE} is damaged. {RECOVERY}")
        }
        _ => error,
    }
}

/// The database's inode, unless it is missing or empty.
pub fn identity(folder: &Path) -> Option<u64> {
    fs::metadata(folder.join(DATABASE)).ok().filter(|file| file.len() > 0).map(|file| file.ino())
}
