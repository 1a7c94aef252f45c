//! The man pages and shell completions, from the command line's own definition.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Arguments {
    /// The files go into man/ and completions/ in this folder
    folder: PathBuf,
}

pub fn write(mut command: clap::Command, Arguments { folder }: &Arguments) -> Result<()> {
    let [pages, completions] = ["man", "completions"].map(|name| folder.join(name));
    [&pages, &completions].into_iter().try_for_each(fs::create_dir_all)?;
    clap_mangen::generate_to(command.clone(), pages)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "plainfilm", &completions)?;
    }
    Ok(())
}
