//! The study store: SQLite and image files, in one private folder. See `docs/store.md`.

pub mod agreement;
pub mod audit;
pub mod deployment;
pub mod identity;
pub mod images;
pub mod queue;
pub mod retention;
pub mod revision;
pub mod studies;
pub mod users;
pub mod worklist;

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ToSql, TransactionBehavior};
use rustix::fs::{FallocateFlags, Mode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

/// A store's format is the number of these that it has had. Released ones never change.
const MIGRATIONS: [&str; 3] = [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];
const DATABASE: &str = "studies.sqlite";
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const RESERVE_BYTES: u64 = 2 << 20;
const STICKY: u32 = 0o1000;

pub struct Store {
    folder: PathBuf,
    database: Mutex<Connection>,
    pub seed: Seed,
}

/// Random, and never shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seed([u8; 16]);

impl Seed {
    /// A version 8 UUID, always the same for one purpose.
    pub fn uuid(self, purpose: &str) -> u128 {
        let hash = Sha256::new().chain_update(self.0).chain_update(purpose).finalize();
        let bits = u128::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"));
        bits & !(0xF << 76 | 0x3 << 62) | 0x8 << 76 | 0x2 << 62
    }
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        // serde's message could quote a name, and would end up in the log.
        serde_json::from_str(value.as_str()?).map(Self).map_err(|_| FromSqlError::InvalidType)
    }
}

impl Store {
    /// Creates or migrates it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            make_private(folder)?;
            keep_reserve(folder)?;
            let mut database = Connection::open(folder.join(DATABASE))?;
            give_to_owner(folder, &folder.join(DATABASE))?;
            database.busy_timeout(BUSY_TIMEOUT)?;
            migrate(&mut database, &MIGRATIONS)?;
            // FULL, since an answered image has to survive a power cut.
            database.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;",
            )?;
            let seed =
                database.query_row("SELECT seed FROM node", [], |row| row.get(0).map(Seed))?;
            anyhow::Ok(Self {
                folder: folder.canonicalize()?,
                database: Mutex::new(database),
                seed,
            })
        };
        open().with_context(|| format!("cannot open the study store in {}", folder.display()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sees one moment's state, whatever other processes write.
    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, read)
    }

    /// All of it is on disk when this returns, or none.
    pub fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, write)
    }

    fn transact<T>(
        &self,
        behaviour: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        // A panic rolls its transaction back, so the connection is still sound.
        let mut database = self.database.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = database.transaction_with_behavior(behaviour)?;
        let result = work(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Empties the write-ahead log, which may still hold what was deleted.
    pub fn checkpoint(&self) -> Result<()> {
        let database = self.database.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        free_bytes(&self.folder)
    }

    pub fn give_to_owner(&self, path: &Path) -> Result<()> {
        give_to_owner(&self.folder, path)
    }
}

fn free_bytes(folder: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail * disk.f_frsize)
}

/// What a command makes under `sudo` has to stay usable by the node's own user.
fn give_to_owner(folder: &Path, path: &Path) -> Result<()> {
    let owner = fs::metadata(folder)?;
    if rustix::process::geteuid().is_root() && owner.uid() != 0 {
        lchown(path, Some(owner.uid()), Some(owner.gid()))?;
    }
    Ok(())
}

/// SQLite needs some room even to read. So a little is kept in a file, and let go when the disk is full.
fn keep_reserve(folder: &Path) -> Result<()> {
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

fn make_private(folder: &Path) -> Result<()> {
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

fn migrate(database: &mut Connection, migrations: &[&str]) -> Result<()> {
    let format = |database: &Connection| {
        let format: u32 = database.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let newest = migrations.len();
        ensure!(
            format as usize <= newest,
            "it has format {format}, and this release reads up to {newest}"
        );
        Ok(format as usize)
    };
    if format(database)? == migrations.len() {
        return Ok(());
    }
    database.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(()))?;
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Asked again, since another process may have got there first.
    let from = format(&transaction)?;
    migrations[from..].iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    if from == 0 {
        transaction.execute("INSERT INTO node (seed) VALUES (?)", [random::<16>()?])?;
    }
    worklist::refill(&transaction)?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

/// Makes a folder's list of files durable.
pub fn sync_folder(folder: &Path) -> Result<()> {
    Ok(File::open(folder)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_migrates_whole_or_not_at_all_and_a_newer_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let seed = Store::open(folder.path()).unwrap().seed;
        let mut database = Connection::open(folder.path().join(DATABASE)).unwrap();
        let next = "ALTER TABLE node ADD COLUMN name TEXT";
        assert!(migrate(&mut database, &[&MIGRATIONS[..], &[next, "nonsense"]].concat()).is_err());
        assert_eq!(Store::open(folder.path()).unwrap().seed, seed);

        migrate(&mut database, &[&MIGRATIONS[..], &[next]].concat()).unwrap();
        let error = format!("{:#}", Store::open(folder.path()).err().unwrap());
        assert!(error.ends_with("it has format 4, and this release reads up to 3"), "{error}");
    }
}
