//! `amend`, `sign` and `retry`: what a reader does to a stored study. They work beside a running `serve`.

use anyhow::{Context, Result};
use plainfilm_models::findings::Edits;
use rusqlite::Connection;

use super::place::{Place, Site, person};
use super::studies::StudyLine;
use crate::deployment::Models;
use crate::review::edit::{self, Change};
use crate::review::sign::{self, Signature};
use crate::store::integrity::Depth;
use crate::store::studies::Person;
use crate::store::{Store, StudyId, images};

#[derive(clap::Args)]
pub struct Amend {
    #[command(flatten)]
    site: Site,
    /// The study's number, as `studies` lists it
    study: StudyId,
    #[arg(value_name = "FINDING", required_unless_present = "rest_normal")]
    findings: Vec<String>,
    /// Declare normal all that is not raised. An urgent question still needs its own answer
    #[arg(long)]
    rest_normal: bool,
    /// Who you are, for the audit trail
    #[arg(long, value_parser = person)]
    name: String,
}

#[derive(clap::Args)]
pub struct Sign {
    #[command(flatten)]
    site: Site,
    /// The study's number, as `studies` lists it
    study: StudyId,
    /// The revision that you have read
    #[arg(long, value_name = "N")]
    revision: u32,
    /// Sign although another patient's images have this study's UID
    #[arg(long)]
    despite_conflict: bool,
    /// Sign although the typed text seems to contradict a finding
    #[arg(long)]
    despite_contradictions: bool,
    /// Your name, as FAMILY^GIVEN
    #[arg(long, value_parser = person)]
    name: String,
}

#[derive(clap::Args)]
pub struct Retry {
    #[command(flatten)]
    place: Place,
    /// The study's number, as `studies` lists it
    study: StudyId,
}

pub fn amend(Amend { site, study, findings, rest_normal, name }: &Amend) -> Result<()> {
    let (store, config) = (site.place.open()?, site.config()?);
    let model = Models::new(&config)?.of_study(&store, *study)?;
    let rest = rest_normal.then(|| Edits::REST_IS_NORMAL.to_owned());
    let change =
        Change { set: findings.iter().cloned().chain(rest).collect(), ..Change::default() };
    let edited =
        edit::prepare(&store, &model, (*study, None), &change).context(format!("study {study}"))?;
    change_and_print(&store, *study, |db| edited.store(db, Person { name, user: None }))
}

pub fn sign(arguments: &Sign) -> Result<()> {
    let &Sign { study, revision, despite_conflict, despite_contradictions, .. } = arguments;
    let signature =
        Signature { revision, despite_conflict, despite_contradictions, ..Signature::default() };
    let signer = Person { name: &arguments.name, user: None };
    let (store, config) = (arguments.site.place.open()?, arguments.site.config()?);
    store.check_images(study, Depth::Every)?;
    change_and_print(&store, study, |db| sign::sign(db, &config, study, &signature, signer))
}

pub fn retry(Retry { place, study }: &Retry) -> Result<()> {
    place.open()?.write(|db| images::retry(db, *study, None)).context(format!("study {study}"))
}

fn change_and_print(
    store: &Store,
    study: StudyId,
    change: impl FnOnce(&Connection) -> Result<()>,
) -> Result<()> {
    let line = store.write(|db| change(db).and_then(|()| StudyLine::read(store, db, study, false)));
    Ok(line.context(format!("study {study}"))?.print(true)?)
}
