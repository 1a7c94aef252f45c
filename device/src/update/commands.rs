//! `update`, `rollback` and `status`. They work beside a running `serve`, which follows them.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use plainfilm_models::release::{DEFAULT_CHANNEL, channel_name};
use plainfilm_models::runtime::Runtime;
use serde_json::{Value, json};

use super::shelf::{self, Shelf};
use super::{Source, trust};
use crate::config::Config;
use crate::model::{self, Choice};
use crate::store::deployment::{self, Deployment, TRIAL_STUDIES};
use crate::store::{Store, audit};
use crate::stored::Place;
use crate::terminal::printable;
use crate::{clock, output};

#[derive(clap::Args)]
struct Site {
    #[command(flatten)]
    place: Place,
    /// The node's settings [default: DIR/plainfilm.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Update {
    #[command(flatten)]
    site: Site,
    /// The repository [default: the settings' update.from]
    #[arg(long, value_name = "URL|DIR")]
    from: Option<PathBuf>,
    /// Enrol the box with this root. Once it is enrolled, this is ignored
    #[arg(long, value_name = "ROOT.json")]
    root: Option<PathBuf>,
    /// Enrol it again, for another repository. It returns to the built-in model first
    #[arg(long, requires = "root")]
    replace_root: bool,
    /// Follow this channel from now on [at first: stable]
    #[arg(long, value_name = "NAME", value_parser = channel_name)]
    channel: Option<String>,
}

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    site: Site,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Site {
    fn open(&self) -> Result<(Store, Config)> {
        let folder = &self.place.data_dir;
        Ok((Store::open(folder)?, Config::read(self.config.as_deref(), folder)?))
    }
}

fn say(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(line))?)
}

pub fn update(Update { site, from, root, replace_root, channel }: &Update) -> Result<()> {
    let (store, config) = site.open()?;
    let from = from.as_ref().or(config.update.from.as_ref());
    let from = from.context("name the repository with --from, or update.from in the settings")?;
    let source = Source::new(from, config.update.tls.as_ref())?;
    let read_root =
        |file: &PathBuf| trust::read_root(file).with_context(|| file.display().to_string());
    let root = root.as_ref().map(read_root).transpose()?;
    let shelf = Shelf::lock(&store)?;
    if let Some(root) = root.as_ref().filter(|_| *replace_root) {
        trust::try_root(&shelf, &source, root).context("the root is not replaced")?;
    }
    if root.is_some() || channel.is_some() {
        let enrol = |db: &_, deployment: &mut Deployment| {
            deployment.channel = channel.clone().or(deployment.channel.take());
            let Some(root) = root else { return Ok(()) };
            if deployment.metadata.contains_key(trust::ROOT) && !replace_root {
                output::complain("this box is enrolled already, so --root is ignored");
                return Ok(());
            }
            let metadata = [(trust::ROOT.to_owned(), root)].into();
            *deployment = Deployment {
                metadata,
                channel: deployment.channel.take(),
                ..Deployment::default()
            };
            audit::log(db, None, "enrolled", json!({}))
        };
        store.write(|db| Deployment::change(db, |deployment| enrol(db, deployment)))?;
    }
    say(&super::update(&shelf, &config, &source)?)
}

/// It reads no settings, so that a mistake in them cannot stand in its way.
pub fn rollback(place: &Place) -> Result<()> {
    let store = Store::open(&place.data_dir)?;
    let release = store.write(|db| {
        let active = Deployment::read(db)?.active().map(|active| active.release);
        let release =
            active.context("no release is installed, so there is nothing to roll back")?;
        deployment::reject(db, release, None).map(|()| release)
    })?;
    let model = store.read(Deployment::read)?.installed.pop().map(|it| it.model);
    say(&format!(
        "rolled back release {release}; the model is now {}",
        model.as_deref().unwrap_or("the one from before any release")
    ))
}

/// What a node would run now.
fn current(store: &Store, config: &Config) -> Result<Value> {
    let mut deployment = store.read(Deployment::read)?;
    deployment.installed.retain(|installed| !shelf::is_damaged(store, &installed.key));
    let choice = deployment
        .active()
        .map_or(config.model(), |active| Choice { bundle: Some(store.bundle_file(&active.key)) });
    let bundle = choice.open()?;
    let mut status = to_json(&deployment, &bundle.manifest.model_version);
    let runtime = match config.runtime {
        Runtime::F32 => Runtime::F32,
        other => model::examiner(&bundle, other)?.classifier.runtime,
    };
    status["runtime"] = json!(runtime.to_string());
    Ok(status)
}

/// `base` is the version of the model that runs without a release.
pub fn to_json(deployment: &Deployment, base: &str) -> Value {
    let (active, check) = (deployment.active(), deployment.last_check.as_ref());
    let trial = active.and_then(|active| active.trial.as_ref());
    json!({
        "model": active.map_or(base, |active| &active.model),
        "release": active.map(|active| active.release),
        "trial": trial.map(|trial| format!("{} of {TRIAL_STUDIES} studies drafted", trial.drafted)),
        "previous_release": deployment.installed.iter().rev().nth(1).map(|it| it.release),
        "enrolled": deployment.metadata.contains_key(trust::ROOT),
        "channel": deployment.channel.as_deref().unwrap_or(DEFAULT_CHANNEL),
        "rejected": deployment.rejected,
        "last_check": check.map(|check| clock::rfc3339(check.at)),
        "last_outcome": check.map(|check| &check.outcome),
        "last_check_refused": check.is_some_and(|check| check.is_refusal),
        "version": env!("CARGO_PKG_VERSION"),
    })
}

pub fn status(Status { site, json }: &Status) -> Result<()> {
    let (store, config) = site.open()?;
    let status = current(&store, &config)?;
    if *json {
        return Ok(writeln!(io::stdout(), "{status}")?);
    }
    for (key, value) in status.as_object().into_iter().flatten() {
        let label = key.replace('_', " ");
        match value {
            Value::Null if key == "release" => say(&format!("{label:<18}none"))?,
            Value::Null => {}
            Value::Bool(_) if key == "last_check_refused" => {}
            Value::Bool(holds) => {
                say(&format!("{label:<18}{}", if *holds { "yes" } else { "no" }))?
            }
            Value::String(text) => say(&format!("{label:<18}{text}"))?,
            Value::Array(rejections) => rejections.iter().try_for_each(|it| {
                say(&format!(
                    "{label:<18}release {}: {}",
                    it["release"],
                    it["failure"].as_str().unwrap_or("rolled back")
                ))
            })?,
            other => say(&format!("{label:<18}{other}"))?,
        }
    }
    Ok(())
}
