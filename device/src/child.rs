//! Starting this program again, to decode images where a crash does no harm.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

pub fn command(subcommand: &str) -> Result<Command> {
    // This name holds even after an upgrade has replaced the file.
    let program = Some(PathBuf::from("/proc/self/exe")).filter(|own| own.exists());
    let mut command = Command::new(program.map_or_else(env::current_exe, Ok)?);
    command.arg0("plainfilm").arg(subcommand).process_group(0);
    Ok(command)
}

/// A core file would hold the patient's image.
pub fn forbid_core_files() -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}
