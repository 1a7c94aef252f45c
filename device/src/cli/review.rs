//! `amend`, `sign`, `report` and `retry`: what a reader does to a stored study. They work beside a running `serve`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use plainfilm_models::findings::Edits;

use super::place::{DataDir, Site, person};
use super::studies::StudyLine;
use crate::deployment::Models;
use crate::log::printable;
use crate::report::{self, Fonts, OutgoingReport};
use crate::review::action::Action;
use crate::review::edit::{Editing, Request, Seen};
use crate::review::obstacles::ObstacleKind;
use crate::review::sign::Signing;
use crate::store::integrity::Depth;
use crate::store::studies::{Person, Refused};
use crate::store::{StudyId, images, studies};

#[derive(clap::Args)]
pub struct Amend {
    #[command(flatten)]
    site: Site,
    /// The study's number, as `studies` lists it
    study: StudyId,
    #[arg(value_name = "FINDING", required_unless_present_any = ["rest_normal", "undo", "redo"])]
    findings: Vec<String>,
    /// Declare normal all that is not raised. An urgent question still needs its own answer
    #[arg(long)]
    rest_normal: bool,
    /// Take back the last change, whoever made it
    #[arg(long, conflicts_with_all = ["findings", "rest_normal", "redo"])]
    undo: bool,
    /// Make the change again that was last taken back
    #[arg(long, conflicts_with_all = ["findings", "rest_normal"])]
    redo: bool,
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
    /// Sign despite this obstacle, which `studies` lists
    #[arg(long, value_name = "KIND")]
    confirm: Vec<ObstacleKind>,
    /// Your name, as FAMILY^GIVEN
    #[arg(long, value_parser = person)]
    name: String,
}

#[derive(clap::Args)]
pub struct Retry {
    #[command(flatten)]
    place: DataDir,
    /// The study's number, as `studies` lists it
    study: StudyId,
}

#[derive(clap::Args)]
pub struct Print {
    #[command(flatten)]
    site: Site,
    /// The study's number, as `studies` lists it
    study: StudyId,
    /// Write its PDF into this new file, in place of printing the text
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
}

pub fn amend(Amend { site, study, findings, rest_normal, undo, redo, name }: &Amend) -> Result<()> {
    let (store, config) = (&site.place.open()?, site.config()?);
    let model = &Models::new(&config)?.of_study(store, *study)?;
    let rest = rest_normal.then(|| Edits::REST_IS_NORMAL.to_owned());
    let typed: Vec<_> = findings.iter().cloned().chain(rest).collect();
    let actions = Action::all_of(&Edits::parse_list(model.scheme(), &typed.join(" "))?);
    let request = match (undo, redo) {
        (true, _) => Request::Undo,
        (_, true) => Request::Redo,
        _ => Request::Act(&actions),
    };
    let editing = Editing { store, model, editor: Person { name, user: None }, key: None };
    let read = |db: &_| StudyLine::read(store, db, *study, false);
    let line = editing.change((*study, Seen::Unsigned), &request, read);
    Ok(line.context(format!("study {study}"))?.print(true)?)
}

pub fn sign(arguments: &Sign) -> Result<()> {
    let &Sign { study, revision, despite_conflict, despite_contradictions, .. } = arguments;
    let (store, config) = (arguments.site.place.open()?, &arguments.site.config()?);
    let model = Models::new(config)?.of_study(&store, study)?;
    let mut confirmed = arguments.confirm.clone();
    confirmed.extend(ObstacleKind::despite(despite_conflict, despite_contradictions));
    let signer = Person { name: &arguments.name, user: None };
    let signing =
        Signing { config, scheme: model.scheme(), signer, confirmed: &confirmed, images: None };
    store.check_images(study, Depth::Every)?;
    let line = store.write(|db| {
        let seen = studies::get(db, study)?;
        signing.sign(db, &seen, seen.open_revision(Some(revision))?)?;
        StudyLine::read(&store, db, study, false)
    });
    Ok(line.context(format!("study {study}"))?.print(true)?)
}

pub fn print(Print { site, study, pdf }: &Print) -> Result<()> {
    let (store, config) = (site.place.open()?, site.config()?);
    let latest = store.read(|db| Ok(studies::get(db, *study)?.latest.ok_or(Refused::Revising)?));
    let number = latest.context(format!("study {study}"))?.number;
    let outgoing = OutgoingReport::of(&store, &config, (*study, number), None)?;
    let Some(file) = pdf else {
        let (text, mut out) = (outgoing.report.text(), io::stdout().lock());
        return Ok(text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?);
    };
    let bytes = report::pdf(&outgoing, &Fonts::load(&config.fonts)?)?;
    let written = std::fs::File::create_new(file).and_then(|mut new| new.write_all(&bytes));
    written.with_context(|| format!("cannot write {}", file.display()))
}

pub fn retry(Retry { place, study }: &Retry) -> Result<()> {
    place.open()?.write(|db| images::retry(db, *study, None)).context(format!("study {study}"))
}
