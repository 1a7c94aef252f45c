//! The root, which says what key each role has: making it, and replacing keys.

use std::collections::HashMap;
use std::fs;
use std::num::NonZeroU64;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use tough::schema::{RoleKeys, RoleType, Root};

use super::repository::{ROOT_FILE, Repository, SPEC_VERSION, SignedRoot, in_days};
use super::{RepositoryFolders, keys};

const ROOT_DAYS: u16 = 1826;
const ROLES: [RoleType; 4] =
    [RoleType::Root, RoleType::Targets, RoleType::Snapshot, RoleType::Timestamp];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the four keys and an empty repository
    New(RepositoryFolders),
    /// Replace and revoke keys, and renew the root. It needs the root key
    Rotate {
        /// root, targets, snapshot or timestamp. With none, the root is only renewed
        #[arg(value_name = "ROLE", value_parser = role)]
        roles: Vec<RoleType>,
        #[command(flatten)]
        place: RepositoryFolders,
    },
}

fn role(name: &str) -> Result<RoleType, &'static str> {
    let found = ROLES.into_iter().find(|role| role.to_string().eq_ignore_ascii_case(name));
    found.ok_or("choose from root, targets, snapshot and timestamp")
}

fn give_new_key(root: &mut Root, role: RoleType, folder: &Path) -> Result<()> {
    let (id, key) = keys::create(folder, role)?;
    root.keys.insert(id.clone(), key);
    root.roles.insert(
        role,
        RoleKeys { keyids: vec![id], threshold: NonZeroU64::MIN, _extra: HashMap::new() },
    );
    root.keys.retain(|id, _| root.roles.values().any(|role| role.keyids.contains(id)));
    Ok(())
}

pub fn run(command: &Command) -> Result<String> {
    match command {
        Command::New(place) => create(place),
        Command::Rotate { roles, place } => rotate(roles, place),
    }
}

fn create(place: &RepositoryFolders) -> Result<String> {
    let RepositoryFolders { keys: folders, repo, .. } = place;
    for folder in [&folders[0], repo] {
        ensure!(!folder.join(ROOT_FILE).exists(), "{} has a root already", folder.display());
    }
    fs::create_dir_all(repo).with_context(|| format!("cannot create {}", repo.display()))?;
    for folder in folders {
        let folder = path::absolute(folder)?;
        let nearest =
            folder.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
        ensure!(
            !nearest.starts_with(repo.canonicalize()?),
            "the keys would be served with the repository; keep them outside it"
        );
    }
    let (keys, roles, _extra) = Default::default();
    let (spec_version, version, expires) =
        (SPEC_VERSION.into(), NonZeroU64::MIN, in_days(ROOT_DAYS));
    let mut root =
        Root { spec_version, consistent_snapshot: true, version, expires, keys, roles, _extra };
    for role in ROLES {
        let folder = if role == RoleType::Root { &folders[folders.len() - 1] } else { &folders[0] };
        give_new_key(&mut root, role, folder)?;
    }
    let bytes = keys::sign(root.clone(), &root, folders)?.buffer().clone();
    let root_key = keys::find(folders, &root, RoleType::Root)?;
    Repository::new(place, SignedRoot { content: root, bytes })?.save()?;
    Ok(format!(
        "Enrol devices with {}.\nKeep {} offline: only `keys rotate` needs it.\n",
        repo.join(ROOT_FILE).display(),
        root_key.display()
    ))
}

fn rotate(roles: &[RoleType], place: &RepositoryFolders) -> Result<String> {
    let mut repository = Repository::open(place)?;
    let (folders, old) = (&place.keys, &repository.root.content);
    let offline = keys::find(folders, old, RoleType::Root)?.with_file_name("");
    let mut root =
        Root { version: old.version.saturating_add(1), expires: in_days(ROOT_DAYS), ..old.clone() };
    let mut report = format!("root {} is valid until {}\n", root.version, root.expires);
    for &role in ROLES.iter().filter(|role| roles.contains(role)) {
        give_new_key(
            &mut root,
            role,
            if role == RoleType::Root { &offline } else { repository.home },
        )?;
        report +=
            &format!("the {role} key is now {}\n", keys::find(folders, &root, role)?.display());
    }
    // Devices follow a root that both the old and the new root key have signed.
    let by_old = keys::sign(root.clone(), old, folders)?.signed().signatures.clone();
    let bytes =
        keys::sign(root.clone(), &root, folders)?.add_old_signatures(by_old)?.buffer().clone();
    (repository.root, repository.is_changed) = (SignedRoot { content: root, bytes }, true);
    repository.save().map(|()| report)
}
