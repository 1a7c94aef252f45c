//! `export-training`: signed and referenced studies as a corpus for the host.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::agreement::current_model;
use super::place::Site;
use crate::training_export::{self, Request};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    site: Site,
    /// A new or empty folder. The host looks for it as site/ in its --data
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Images are reduced to this many pixels on their longer side
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(224..))]
    size: u32,
    /// Also export reports with typed text, unless that seems to identify someone. Names can remain
    #[arg(long)]
    typed_text: bool,
    /// Also export images whose header says that text is burned into them
    #[arg(long)]
    burned_in: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let &Arguments { size, typed_text, burned_in, .. } = arguments;
    let request = Request { out: arguments.out.clone(), size, typed_text, burned_in };
    let store = arguments.site.place.open()?;
    training_export::export(&store, &*current_model(&arguments.site, &store)?, &request)
}
