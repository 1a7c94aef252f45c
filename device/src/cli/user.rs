//! `user`: the accounts of the review page.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, Result, ensure};

use super::place::{DataDir, person};
use crate::log::printable;
use crate::review::password;
use crate::store::users::{self, User};

const MAX_NAME_BYTES: usize = 64;
const MAX_LINE_BYTES: u64 = 4096;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a user. The password comes from the terminal, or is the first line of standard input
    Add {
        #[command(flatten)]
        account: Account,
        /// The name on signed reports, as FAMILY^GIVEN [default: NAME]
        #[arg(long, value_parser = person)]
        full_name: Option<String>,
        /// What the user may do
        #[arg(long, value_enum, default_value_t = Role::Signer)]
        role: Role,
    },
    /// Change what a user may do
    Role {
        #[command(flatten)]
        account: Account,
        role: Role,
    },
    /// Set a new password, which ends the user's logins
    Password(Account),
    /// Remove a user. Their signatures stay
    Remove(Account),
    /// List the users
    List(DataDir),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    /// Can edit and sign
    Signer,
    /// Can only look
    Viewer,
}

#[derive(clap::Args)]
pub struct Account {
    #[arg(value_parser = user_name)]
    name: String,
    #[command(flatten)]
    place: DataDir,
}

fn user_name(name: &str) -> Result<String, String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_@".contains(c));
    (is_plain && (1..=MAX_NAME_BYTES).contains(&name.len())).then(|| name.to_owned()).ok_or(format!(
        "use up to {MAX_NAME_BYTES} of a-z, 0-9 and . - _ @; the name on reports goes in --full-name"
    ))
}

fn new_password_hash() -> Result<String> {
    if io::stdin().is_terminal() {
        let typed = rpassword::prompt_password("Password: ")?;
        let hash = password::hash(&typed)?;
        ensure!(typed == rpassword::prompt_password("Again: ")?, "the two passwords differ");
        return Ok(hash);
    }
    let line = io::stdin().lock().take(MAX_LINE_BYTES).lines().next().transpose();
    let line = line.context("cannot read the password")?.unwrap_or_default();
    password::hash(line.trim_start_matches('\u{feff}'))
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Add { account: Account { name, place }, full_name, role } => {
            let full_name = full_name.as_ref().unwrap_or(name).clone();
            let (password_hash, can_sign) = (new_password_hash()?, *role == Role::Signer);
            let user = User { name: name.clone(), full_name, password_hash, can_sign };
            place.open_or_create()?.write(|db| users::add(db, &user))
        }
        Command::Role { account: Account { name, place }, role } => {
            place.open()?.write(|db| users::set_can_sign(db, name, *role == Role::Signer))
        }
        Command::Password(Account { name, place }) => {
            let (store, hash) = (place.open()?, new_password_hash()?);
            store.write(|db| users::set_password(db, name, &hash))
        }
        Command::Remove(Account { name, place }) => {
            place.open()?.write(|db| users::remove(db, name))
        }
        Command::List(place) => {
            let store = place.open_or_create()?;
            let suspended = store.read(users::suspended)?;
            for User { name, full_name, can_sign, .. } in store.read(users::all)? {
                let state = if suspended.contains(&name) { " (suspended)" } else { "" };
                let role = if can_sign { "" } else { " (viewer)" };
                writeln!(io::stdout(), "{name:<20} {}{role}{state}", printable(&full_name))?;
            }
            Ok(())
        }
    }
}
