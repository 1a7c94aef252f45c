//! The findings that a person gives to `draft` or `describe`, and the options for wording them.

use std::path::PathBuf;

use anyhow::Result;
use plainfilm_models::Model;
use plainfilm_models::batch::preview_edits;
use plainfilm_models::findings::Edits;

use crate::config::Config;

#[derive(clap::Args)]
pub struct Preview {
    /// Preview the text of a signer who answers every question with no, and declares the rest normal
    #[arg(long)]
    rest_normal: bool,
    /// A node's settings, for its own wording of a normal report
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Preview {
    pub fn with_site_wording(&self, model: Model) -> Result<Model> {
        let config = self.config.as_deref().map(Config::from_file).transpose()?;
        crate::model::with_site_wording(model, config.and_then(|it| it.normal_report))
    }

    pub fn edits(&self, model: &Model, typed: &str) -> Result<Edits> {
        preview_edits(model, typed, self.rest_normal)
    }
}
