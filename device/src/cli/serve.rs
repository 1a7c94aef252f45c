//! `serve`: the settings, and the options that override them.

use std::path::PathBuf;

use anyhow::Result;
use tracing::level_filters::LevelFilter;

use super::place::DataDir;
use crate::config::{Config, Destination, Seconds};
use crate::{log, serve};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    place: DataDir,
    /// Settings; `plainfilm config` prints them all [default: DIR/plainfilm.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: 11112]
    #[arg(long, value_name = "N")]
    dicom_port: Option<u16>,
    /// [default: 8080]
    #[arg(long, value_name = "N")]
    http_port: Option<u16>,
    /// Listen for the hospital's reports, as HL7 ORU over MLLP [default: off]
    #[arg(long, value_name = "N")]
    hl7_port: Option<u16>,
    /// Draft only to compare with the hospital's reports: send nothing, and keep no worklist
    #[arg(long, conflicts_with_all = ["forward", "send_drafts"])]
    silent: bool,
    /// How long a draft waits for more images before it is sent [default: 15]
    #[arg(long, value_name = "N")]
    quiet_seconds: Option<Seconds>,
    /// Send both SRs and the PDF to this archive too
    #[arg(long, value_name = "AET@HOST:PORT")]
    forward: Vec<Destination>,
    /// Also send drafts, marked unverified
    #[arg(long)]
    send_drafts: bool,
    /// The least important lines to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

impl Arguments {
    fn settings(&self) -> Result<Config> {
        let mut config = Config::read(self.config.as_deref(), &self.place.data_dir)?;
        config.dicom.port = self.dicom_port.unwrap_or(config.dicom.port);
        config.http.port = self.http_port.unwrap_or(config.http.port);
        config.quiet_seconds = self.quiet_seconds.unwrap_or(config.quiet_seconds);
        config.send_drafts |= self.send_drafts;
        config.destinations.extend(self.forward.iter().cloned());
        config.hl7.port = self.hl7_port.or(config.hl7.port);
        config.silent |= self.silent;
        if config.silent {
            config.destinations.clear();
        }
        config.check()?;
        Ok(config)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    log::start(arguments.log_level);
    serve::serve(arguments.settings()?, arguments.place.open_or_create()?, |_, _| Ok(()))
}
