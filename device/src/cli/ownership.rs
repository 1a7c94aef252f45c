//! `withdraw`, `confirm` and `confirm-restore`: a person's word on a stored study, or on a restored
//! store. They work beside a running `serve`.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::place::{DataDir, person};
use super::studies::StudyLine;
use crate::clock;
use crate::review::patient::checked_reason;
use crate::store::studies::Person;
use crate::store::{StudyId, housekeeping, restoring, users};

#[derive(clap::Args)]
pub struct Confirm {
    #[command(flatten)]
    place: DataDir,
    /// The study's number, as `studies` lists it
    study: StudyId,
    /// Your name, as FAMILY^GIVEN
    #[arg(long, value_parser = person)]
    name: String,
}

#[derive(clap::Args)]
pub struct Withdraw {
    #[command(flatten)]
    of: Confirm,
    /// Why. Every destination that has the report is told this, under the patient that it was sent for
    #[arg(long, value_name = "TEXT", value_parser = |text: &str| checked_reason(text).map_err(|it| it.to_string()))]
    reason: String,
}

#[derive(clap::Args)]
pub struct ConfirmRestore {
    #[command(flatten)]
    place: DataDir,
    /// Your name. Without it, nothing changes, and what you have to check is listed
    #[arg(long, value_parser = person)]
    name: Option<String>,
    /// A study whose waiting report has not been corrected or withdrawn since the backup, and may go
    #[arg(long, value_name = "STUDY", requires = "name")]
    send: Vec<StudyId>,
    /// A user who may still log in, with the password that they had at the backup
    #[arg(long, value_name = "NAME", requires = "name")]
    user: Vec<String>,
}

pub fn withdraw(Withdraw { of: Confirm { place, study, name }, reason }: &Withdraw) -> Result<()> {
    let store = place.open()?;
    let line = store.write(|db| {
        store.withdraw(db, (*study, None), reason, Person { name, user: None })?;
        StudyLine::read(&store, db, *study, false)
    });
    Ok(line.context(format!("study {study}"))?.print(false)?)
}

pub fn confirm(Confirm { place, study, name }: &Confirm) -> Result<()> {
    let confirm = |db: &_| housekeeping::confirm(db, *study, None, Person { name, user: None });
    place.open()?.write(confirm).context(format!("study {study}"))
}

pub fn confirm_restore(ConfirmRestore { place, name, send, user }: &ConfirmRestore) -> Result<()> {
    let (store, mut out) = (place.open()?, io::stdout().lock());
    let (made, mut waiting) =
        store.read(|db| Ok((restoring::backed_up(db)?, restoring::undelivered(db)?)))?;
    let made = made.context("the store is no backup, or its restore has been confirmed already")?;
    let [for_study, for_user] = match name {
        Some(name) => {
            store.write(|db| restoring::confirm(db, send, user, Person { name, user: None }))?;
            writeln!(out, "the restore is confirmed")?;
            [
                "stays held back; `plainfilm confirm` sends it",
                "stays suspended; `plainfilm user password` lets them in",
            ]
        }
        None => {
            writeln!(
                out,
                "This is a backup of {}. Find out what was corrected, withdrawn or removed since, then run this again with --name.",
                clock::local(made).format("%F %R")
            )?;
            [
                "has a signed report waiting; add --send if it still holds",
                "is suspended; add --user if they may still log in",
            ]
        }
    };
    waiting.retain(|study| !send.contains(study));
    waiting.iter().try_for_each(|study| writeln!(out, "study {study} {for_study}"))?;
    let suspended = store.read(users::suspended)?;
    Ok(suspended.iter().try_for_each(|name| writeln!(out, "user {name} {for_user}"))?)
}
