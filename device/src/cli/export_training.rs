//! `export-training`: signed studies as a corpus for the host.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::place::Place;
use crate::training_export;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    place: Place,
    /// A new or empty folder. The host looks for it as site/ in its --data
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Images are reduced to this many pixels on their longer side
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(224..))]
    size: u32,
}

pub fn run(Arguments { place, out, size }: &Arguments) -> Result<ExitCode> {
    training_export::export(&place.open()?, out, *size)
}
