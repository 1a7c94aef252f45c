//! Starting this program again, to decode images where a crash does no harm.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub fn command(subcommand: &str) -> Result<Command> {
    // This name holds even after an upgrade has replaced the file.
    let program = Some(PathBuf::from("/proc/self/exe")).filter(|own| own.exists());
    let mut command = Command::new(program.map_or_else(env::current_exe, Ok)?);
    command.arg0("plainfilm").arg(subcommand).process_group(0);
    Ok(command)
}

/// For a child that prints little. `None` if it took too long, and was killed.
pub fn output_within(command: &mut Command, patience: Duration) -> Result<Option<Output>> {
    let command = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, start) = (command.spawn()?, Instant::now());
    while child.try_wait()?.is_none() {
        if start.elapsed() > patience {
            child.kill().and_then(|()| child.wait())?;
            return Ok(None);
        }
        thread::sleep(Duration::from_millis(5));
    }
    Ok(Some(child.wait_with_output()?))
}

/// A core file would hold the patient's image.
pub fn forbid_core_files() -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}
