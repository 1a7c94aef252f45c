//! Private keys: Ed25519 in PKCS#8, one a file. None is ever overwritten.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use serde::Serialize;
use tough::editor::signed::SignedRole;
use tough::key_source::{KeySource, LocalKeySource};
use tough::schema::decoded::{Decoded, Hex};
use tough::schema::key::Key;
use tough::schema::{KeyHolder, Role, RoleType, Root};
use tough::sign::{Sign, parse_keypair};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Gives its id and its public half.
pub fn create(folder: &Path, role: RoleType) -> Result<(Decoded<Hex>, Key)> {
    let secret =
        Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).context("cannot make a key")?;
    let key = parse_keypair(secret.as_ref())?.tuf_key();
    let id = key.key_id()?;
    let path = folder.join(format!("{role}-{}.key", hex(&id[..4])));
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        file.write_all(secret.as_ref())?;
        file.sync_all()?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok((id, key))
}

/// The file of the key that `root` names for the role, whatever it is called.
pub fn find(folders: &[PathBuf], root: &Root, role: RoleType) -> Result<PathBuf> {
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut files = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|it| it == "key"));
    let fits = |path: &PathBuf| {
        let key = fs::read(path).ok().and_then(|bytes| Some(parse_keypair(&bytes).ok()?.tuf_key()));
        key.is_some_and(|key| root.keys(role).any(|listed| *listed == key))
    };
    files
        .find(fits)
        .ok_or_else(|| anyhow!("this needs the {role} key, and no --keys folder has it"))
}

/// With the key that `root` names for it.
pub fn sign<T: Role + Serialize>(
    role: T,
    root: &Root,
    folders: &[PathBuf],
) -> Result<SignedRole<T>> {
    let keys: [Box<dyn KeySource>; 1] =
        [Box::new(LocalKeySource { path: find(folders, root, T::TYPE)? })];
    let (holder, random) = (KeyHolder::Root(root.clone()), SystemRandom::new());
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    Ok(runtime.block_on(SignedRole::new(role, &holder, &keys, &random))?)
}
