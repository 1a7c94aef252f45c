//! The commands that read and change a study store. They work beside a running `serve`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dicom_dictionary_std::tags;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::clock;
use crate::config::Config;
use crate::node::models::Models;
use crate::record::{self, Patient, SIGNED_NOTICE, Subject};
use crate::review::edit::{self, Change};
use crate::review::sign::{self, Signature};
use crate::store::studies::{self, Person};
use crate::store::{Store, audit, images, queue};
use crate::terminal::printable;

/// Rows are read this many at a time, so that a slow reader of the output holds no transaction open.
const PAGE: u32 = 200;
const MAX_NAME_BYTES: usize = 64;

#[derive(clap::Args)]
pub struct Place {
    /// The folder of the study store
    #[arg(long, value_name = "DIR")]
    pub data_dir: PathBuf,
}

#[derive(clap::Args)]
pub struct Studies {
    #[command(flatten)]
    place: Place,
    /// Only this study
    #[arg(value_name = "STUDY")]
    study: Option<i64>,
    /// Show the patients' names and IDs
    #[arg(long)]
    identify: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Amend {
    #[command(flatten)]
    place: Place,
    /// The study's number, as `studies` lists it
    study: i64,
    #[arg(value_name = "FINDING", required = true)]
    findings: Vec<String>,
    /// Who you are, for the audit trail
    #[arg(long, value_parser = person)]
    name: String,
    /// The node's settings, for its bundle
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sign {
    #[command(flatten)]
    place: Place,
    /// The study's number, as `studies` lists it
    study: i64,
    #[command(flatten)]
    signature: Signature,
    /// Your name, as FAMILY^GIVEN
    #[arg(long, value_parser = person)]
    name: String,
}

#[derive(clap::Args)]
pub struct Retry {
    #[command(flatten)]
    place: Place,
    /// The study's number, as `studies` lists it
    study: i64,
}

#[derive(clap::Args)]
pub struct Queue {
    #[command(flatten)]
    place: Place,
    /// Send what waits for one destination to another, as after renaming it
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"])]
    redirect: Vec<String>,
    /// Stop trying to deliver what waits for this study
    #[arg(long, value_name = "STUDY")]
    give_up: Option<i64>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn person(name: &str) -> Result<String, String> {
    let is_plain =
        !name.contains(|letter: char| letter.is_control() || matches!(letter, '\\' | '='));
    let fits = is_plain
        && name.len() <= MAX_NAME_BYTES
        && name.contains(char::is_alphabetic)
        && name.split('^').count() <= 5;
    fits.then(|| name.trim().to_owned())
        .ok_or(format!("give a name of up to {MAX_NAME_BYTES} bytes, without \\ or ="))
}

fn to_json(store: &Store, db: &Connection, id: i64, identify: bool) -> Result<Value> {
    let study = studies::get(db, id)?;
    let shown =
        |tag| Some(study.identity.text(tag).to_owned()).filter(|text| identify && !text.is_empty());
    let subject = Subject {
        files: images::ids(db, id)?.into_iter().map(|image| store.image_file(image)).collect(),
        study_uid: Some(study.identity.text(tags::STUDY_INSTANCE_UID).to_owned()),
        patient: Patient { name: shown(tags::PATIENT_NAME), id: shown(tags::PATIENT_ID) },
    };
    let mut line =
        record::to_json(&subject, study.latest.as_ref().map(|revision| &revision.record));
    if let Some(latest) = study.latest.as_ref().filter(|latest| !latest.typed.is_blank()) {
        (line["report"], line["impression"]) =
            (json!(latest.findings_text()), json!(latest.impression()));
    }
    let signed = studies::signed_revisions(db, id, study.revision_number())?;
    let signer = signed.first().and_then(|report| report.signer.as_ref());
    let addenda =
        signed.iter().filter_map(|revision| Some(revision.addendum.as_ref()?.text.as_str()));
    let contradictions = study.latest.iter().flat_map(|latest| latest.contradictions_in_words());
    if signer.is_some() {
        (line["status"], line["notice"]) = (json!("signed"), json!(SIGNED_NOTICE));
    }
    let mut deliveries = queue::of_study(db, id)?;
    let first = signed.first().map_or(study.revision_number(), |report| report.number);
    deliveries.retain(|delivery| delivery.revision >= first);
    for (key, value) in [
        ("study", json!(id)),
        ("revision", json!(study.revision_number())),
        ("revising", json!(study.is_due)),
        ("received", json!(clock::rfc3339(study.first_received))),
        ("signed_by", json!(signer)),
        ("flags", study.flags().collect()),
        ("contradictions", contradictions.map(|(text, _)| text).collect()),
        ("addenda", addenda.collect()),
        ("deliveries", deliveries.iter().map(queue::Delivery::to_json).collect()),
    ] {
        line[key] = value;
    }
    Ok(line)
}

/// `whole` adds the report.
fn print_study(line: &Value, whole: bool) -> io::Result<()> {
    let text = |key: &str| printable(line[key].as_str().unwrap_or_default());
    let mut out = io::stdout().lock();
    let received = text("received").replace('T', " ");
    let heading = format!(
        "{:>6}  {received:.16}  {:<12}  revision {}  {} {}",
        line["study"].to_string(),
        text("status"),
        line["revision"],
        text("patient_id"),
        text("patient_name")
    );
    writeln!(out, "{}", heading.trim_end())?;
    let keys = if whole {
        &[
            "flags",
            "reason",
            "notes",
            "report",
            "impression",
            "contradictions",
            "addenda",
            "undecided",
            "not_assessed",
            "notice",
        ][..]
    } else {
        &["flags", "reason", "notes"]
    };
    for key in keys {
        let parts = line[key].as_array().map_or(std::slice::from_ref(&line[key]), Vec::as_slice);
        let parts: Vec<_> = parts.iter().filter_map(Value::as_str).map(printable).collect();
        if !parts.is_empty() {
            writeln!(out, "        {}: {}", key.replace('_', " "), parts.join(" "))?;
        }
    }
    Ok(())
}

pub fn studies(Studies { place, study, identify, json }: &Studies) -> Result<()> {
    let store = Store::open(&place.data_dir)?;
    let print = |line: &Value| {
        if *json { writeln!(io::stdout(), "{line}") } else { print_study(line, study.is_some()) }
    };
    if let Some(id) = *study {
        return Ok(print(
            &store.read(|db| to_json(&store, db, id, *identify)).context(format!("study {id}"))?,
        )?);
    }
    let mut last = 0;
    loop {
        let page = store.read(|db| {
            let ids = studies::ids_after(db, last, PAGE)?.into_iter();
            ids.map(|id| Ok((id, to_json(&store, db, id, *identify)?))).collect::<Result<Vec<_>>>()
        })?;
        let Some(&(id, _)) = page.last() else { return Ok(()) };
        page.iter().try_for_each(|(_, line)| print(line))?;
        last = id;
    }
}

pub fn amend(Amend { place, study, findings, name, config }: &Amend) -> Result<()> {
    let store = Store::open(&place.data_dir)?;
    let models = Models::new(Config::read(config.as_deref(), &place.data_dir)?.model())?;
    let reporter = models.of_study(&store, *study)?;
    let change = Change { set: findings.clone(), ..Change::default() };
    let amend = || {
        let edited = edit::prepare(&store, &reporter, (*study, None), &change)?;
        store.write(|db| {
            edited.store(db, Person { name, user: None })?;
            to_json(&store, db, *study, false)
        })
    };
    Ok(print_study(&amend().context(format!("study {study}"))?, true)?)
}

pub fn sign(Sign { place, study, signature, name }: &Sign) -> Result<()> {
    let store = Store::open(&place.data_dir)?;
    let sign = |db: &Connection| {
        sign::sign(db, *study, signature, Person { name, user: None })?;
        to_json(&store, db, *study, false)
    };
    Ok(print_study(&store.write(sign).context(format!("study {study}"))?, true)?)
}

pub fn retry(Retry { place, study }: &Retry) -> Result<()> {
    let retry = |db: &Connection| images::retry(db, *study, None);
    Store::open(&place.data_dir)?.write(retry).context(format!("study {study}"))
}

pub fn queue(Queue { place, redirect, give_up, json }: &Queue) -> Result<()> {
    let store = Store::open(&place.data_dir)?;
    if let [from, to] = &redirect[..] {
        store.write(|db| {
            ensure!(queue::redirect(db, from, to)? > 0, "nothing waits for {from}");
            Ok(())
        })?;
    }
    if let Some(study) = *give_up {
        store.write(|db| {
            ensure!(queue::give_up(db, study)? > 0, "nothing waits for study {study}");
            Ok(())
        })?;
    }
    for delivery in store.read(queue::waiting)? {
        let line = match json {
            true => delivery.to_json().to_string(),
            false => printable(&format!(
                "study {}, revision {}, to {} since {}: {} attempts, {}",
                delivery.study,
                delivery.revision,
                delivery.destination,
                clock::local(delivery.queued).format("%F %R"),
                delivery.attempts,
                delivery.last_error.as_deref().unwrap_or("not tried yet")
            )),
        };
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(())
}

pub fn audit(place: &Place) -> Result<()> {
    let (store, mut last) = (Store::open(&place.data_dir)?, 0);
    loop {
        let page = store.read(|db| audit::after(db, last, PAGE))?;
        let Some(&(id, _)) = page.last() else { return Ok(()) };
        page.iter().try_for_each(|(_, entry)| writeln!(io::stdout(), "{entry}"))?;
        last = id;
    }
}
