//! `backup`, `verify` and `confirm-clock`. They work beside a running `serve`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::place::DataDir;
use crate::clock;
use crate::log::{complain, printable};
use crate::store::trusted_time;

#[derive(clap::Args)]
pub struct Backup {
    #[command(flatten)]
    place: DataDir,
    /// A new or empty folder. It becomes a data folder, which `serve` can run from
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn backup(Backup { place, out }: &Backup) -> Result<ExitCode> {
    let backup = place
        .open()?
        .back_up(out)
        .with_context(|| format!("cannot back up to {}", out.display()))?;
    for record in &backup.damaged {
        complain(&format!(
            "study {}: image {} is missing or damaged in the store, so the backup has no good copy",
            record.study, record.image
        ));
    }
    writeln!(io::stdout(), "backed up {} studies and {} images", backup.studies, backup.images)?;
    Ok(if backup.damaged.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn verify(place: &DataDir) -> Result<ExitCode> {
    let (found, mut out) = (place.open()?.verify()?, io::stdout().lock());
    for line in found.faults.iter().chain(&found.remarks) {
        writeln!(out, "{}", printable(line))?;
    }
    writeln!(
        out,
        "checked {} studies and {} images: {} faults",
        found.studies,
        found.images,
        found.faults.len()
    )?;
    Ok(if found.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn confirm_clock(place: &DataDir) -> Result<()> {
    place.open()?.write(trusted_time::confirm)?;
    Ok(writeln!(
        io::stdout(),
        "the store now trusts the clock, which says {}",
        clock::local(clock::now()).format("%F %R %:z")
    )?)
}
