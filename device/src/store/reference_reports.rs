//! The hospital's own final reports. They may come before their images, and be corrected later.

use std::collections::BTreeMap;

use anyhow::Result;
use plainfilm_models::findings::{FindingId, State};
use plainfilm_models::table::identifier;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Json, StudyId, audit};
use crate::clock::{self, Moment};
use crate::wording::{NOTICE, SIGNED_NOTICE};

const MAX_KEY_LETTERS: usize = 128;
/// Those whose images are here. A hospital's feed may bring many times as many.
const HAS_STUDY: &str = "accession IN (SELECT accession FROM cases)";

pub type Labels = BTreeMap<FindingId, State>;

/// What orders the versions of one report, which may come in any order.
#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Version {
    /// `YYYYMMDDHHMMSS`.
    issued: String,
    is_correction: bool,
}

pub struct Incoming {
    pub accession: String,
    pub patients: Vec<String>,
    pub version: Option<Version>,
    /// Empty if the report is cancelled.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Filed {
    New,
    Changed,
    /// The store has this text, or a later version.
    Known,
    /// It was written here, and has come back by way of the hospital.
    Ours,
}

/// A report without its text.
pub struct Labelled {
    pub id: i64,
    pub accession: String,
    pub patients: Vec<String>,
    /// `None` if the labeller cannot read it.
    pub labels: Option<Labels>,
    pub corrections: Labels,
}

pub struct Text {
    pub text: String,
    pub source: String,
    pub received: Moment,
}

struct Stored {
    id: i64,
    patients: Vec<String>,
    version: Option<Version>,
    text: String,
}

/// One spelling for an accession number or a patient's ID, whatever a spreadsheet has made of it.
pub fn key(number: &str) -> String {
    let key = identifier(number).unwrap_or_else(|_| number.trim().to_lowercase());
    key.chars().take(MAX_KEY_LETTERS).collect()
}

/// Whether a text, or one of its lines, opens an addendum.
pub fn is_addendum(text: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphabetic()).filter(|it| !it.is_empty());
    words.next().is_some_and(|word| word.eq_ignore_ascii_case("addendum"))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The whole report after a new text has come for it. Many systems send an addendum alone.
pub fn followed_by(old: &str, new: &str) -> String {
    let (had, brought) = (squeezed(old), squeezed(new));
    let original = old.lines().take_while(|line| !is_addendum(line)).collect::<Vec<_>>().join(" ");
    match is_addendum(new) {
        true if had.contains(&brought) => old.to_owned(),
        true if !brought.contains(&squeezed(&original)) => format!("{old}\n\n{new}"),
        _ if had == brought => old.to_owned(),
        _ => new.to_owned(),
    }
}

impl Version {
    /// From a date and time as HL7 and DICOM write them. `None` without a whole date.
    pub fn new(time: &str, is_correction: bool) -> Option<Self> {
        let digits: String = time.chars().take_while(char::is_ascii_digit).take(14).collect();
        (digits.len() >= 8).then(|| Self { issued: format!("{digits:0<14}"), is_correction })
    }
}

impl Stored {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (id, Json(patients), version, text) = row.try_into()?;
        Ok(Self { id, patients, version: Option::map(version, |Json(it)| it), text })
    }
}

/// `source` must hold no patient data.
pub fn file(db: &Connection, reports: &[Incoming], source: &str) -> Result<BTreeMap<Filed, usize>> {
    let mut counts = BTreeMap::new();
    for report in reports {
        *counts.entry(file_one(db, report, source)?).or_default() += 1;
    }
    audit::log(db, None, "reports received", json!({"from": source, "reports": counts}))?;
    Ok(counts)
}

fn file_one(db: &Connection, new: &Incoming, source: &str) -> Result<Filed> {
    let words = squeezed(&new.text);
    if words.contains(SIGNED_NOTICE) || words.contains(NOTICE) {
        return Ok(Filed::Ours);
    }
    let accession = key(&new.accession);
    let mut patients: Vec<String> = new.patients.iter().map(|id| key(id)).collect();
    patients.retain(|id| !id.is_empty());
    let mut query = db.prepare_cached(
        "SELECT id, patients, version, text FROM reference_reports WHERE accession = ?",
    )?;
    let all: Vec<Stored> =
        query.query_map([&accession], Stored::read)?.collect::<Result<_, _>>()?;
    let is_earlier = |old: &&Stored| {
        old.patients == patients
            || old.patients.iter().any(|id| patients.contains(id))
            || all.len() == 1 && (old.patients.is_empty() || patients.is_empty())
    };
    let (text, version) = (new.text.trim(), new.version.as_ref().map(Json));
    let Some(old) = all.iter().find(is_earlier) else {
        db.prepare_cached(
            "INSERT INTO reference_reports (accession, patients, source, received, version, text) VALUES (?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![accession, Json(patients), source, clock::now(), version, text])?;
        return Ok(Filed::New);
    };
    // A table's row has no version, so importing it again undoes no message's correction.
    let is_outdated = new.version < old.version;
    let text = match is_outdated {
        // The report itself, overtaken by its addendum.
        true if is_addendum(&old.text) && !is_addendum(text) => followed_by(text, &old.text),
        true => return Ok(Filed::Known),
        false => followed_by(&old.text, text),
    };
    patients.retain(|id| !old.patients.contains(id));
    db.prepare_cached(
        "UPDATE reference_reports SET patients = ?, version = coalesce(?, version) WHERE id = ?",
    )?
    .execute((
        Json([&old.patients[..], &patients].concat()),
        version.filter(|_| !is_outdated),
        old.id,
    ))?;
    if text == old.text {
        return Ok(Filed::Known);
    }
    // What people have corrected was a reading of the old text.
    db.prepare_cached(
        "UPDATE reference_reports SET text = ?, source = ?, received = ?, labeller = NULL, labels = NULL,
         corrections = '{}' WHERE id = ?",
    )?
    .execute((text, source, clock::now(), old.id))?;
    Ok(Filed::Changed)
}

/// The numbers of those that have a study, and that this labeller has not read.
pub fn unlabelled(db: &Connection, labeller: &str) -> Result<Vec<i64>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT id FROM reference_reports WHERE labeller IS NOT ? AND {HAS_STUDY}"
    ))?;
    Ok(query.query_map([labeller], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Does nothing if the report no longer has that text.
pub fn set_labels(
    db: &Connection,
    (report, text): (i64, &str),
    labeller: &str,
    labels: Option<&Labels>,
) -> Result<()> {
    db.prepare_cached(
        "UPDATE reference_reports SET labeller = ?, labels = ? WHERE id = ? AND text = ?",
    )?
    .execute((labeller, labels.map(Json), report, text))?;
    Ok(())
}

/// Those that have a study, and are not cancelled.
pub fn labelled(db: &Connection) -> Result<Vec<Labelled>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT id, accession, patients, labels, corrections FROM reference_reports
         WHERE {HAS_STUDY} AND labeller IS NOT NULL AND octet_length(text)"
    ))?;
    let all = query.query_map([], |row| {
        let (id, accession, Json(patients), labels, Json(corrections)) = row.try_into()?;
        let labels = Option::map(labels, |Json(labels)| labels);
        Ok(Labelled { id, accession, patients, labels, corrections })
    })?;
    Ok(all.collect::<Result<_, _>>()?)
}

pub fn count(db: &Connection) -> Result<usize> {
    let query = "SELECT count(*) FROM reference_reports WHERE octet_length(text)";
    Ok(db.query_row(query, [], |row| row.get::<_, u32>(0))? as usize)
}

/// `None` if retention has removed it.
pub fn text(db: &Connection, report: i64) -> Result<Option<Text>> {
    let mut query =
        db.prepare_cached("SELECT text, source, received FROM reference_reports WHERE id = ?")?;
    let mut rows = query.query_map([report], |row| {
        let (text, source, received) = row.try_into()?;
        Ok(Text { text, source, received })
    })?;
    Ok(rows.next().transpose()?)
}

/// Without a state, the finding goes back to the labeller's reading.
pub fn correct(db: &Connection, report: i64, id: FindingId, state: Option<State>) -> Result<()> {
    db.execute(
        "UPDATE reference_reports SET corrections = json_patch(corrections, ?) WHERE id = ?",
        (Json(BTreeMap::from([(id, state)])), report),
    )?;
    Ok(())
}

/// A study that is removed takes its reports along, unless another has its number.
pub(super) fn remove_with(db: &Connection, study: StudyId) -> Result<()> {
    db.execute(
        "DELETE FROM reference_reports WHERE accession IN (SELECT accession FROM cases WHERE study = ?1)
         AND NOT EXISTS (SELECT 1 FROM cases WHERE accession = reference_reports.accession AND study != ?1)",
        [study],
    )?;
    Ok(())
}

/// Removes those that came before a moment and have no study. Gives how many they were.
pub(super) fn remove_unmatched(db: &Connection, before: Moment) -> Result<usize> {
    let remove = format!("DELETE FROM reference_reports WHERE received <= ? AND NOT {HAS_STUDY}");
    Ok(db.execute(&remove, [before])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_addendum_that_comes_alone_is_added_once_and_a_whole_report_replaces() {
        let (report, addendum) = ("Clear lungs.", "** ADDENDUM: Small effusion.");
        let both = format!("{report}\n\n{addendum}");
        let on_top = format!("Addendum 2: Rib fracture.\n{addendum}\n{report}");
        for (old, new, whole) in [
            (report, addendum, both.as_str()),
            (&both, addendum, &both),
            (&both, &on_top, &on_top),
            (&both, "Big heart.", "Big heart."),
            (report, "Clear\r\n lungs.", report),
            (report, "", ""),
        ] {
            assert_eq!(followed_by(old, new), whole);
        }
    }
}
