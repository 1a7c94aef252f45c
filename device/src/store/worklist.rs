//! Finding studies: urgent ones first, then the oldest, and last the signed, newest first.

use std::collections::BTreeSet;

use anyhow::Result;
use dicom_dictionary_std::tags;
use rusqlite::types::Value;
use rusqlite::{Connection, params, params_from_iter};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::studies::{self, Study};
use super::{StudyId, StudyStatus};
use crate::clock::Moment;

const MAX_SEARCH_WORDS: usize = 8;

#[derive(Clone, Copy, Default, Deserialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    #[default]
    All,
    Open,
    Urgent,
    Attention,
    Signed,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub show: Show,
    /// Parts of a name, a patient ID or an accession number; or `#` and a study's number.
    pub search: String,
    /// The id of a finding that is present or uncertain.
    pub finding: String,
    pub since: Option<Moment>,
}

#[derive(Serialize)]
pub struct Counts {
    pub all: i64,
    pub open: i64,
    pub urgent: i64,
    pub attention: i64,
    pub signed: i64,
}

impl Show {
    fn condition(self) -> &'static str {
        match self {
            Self::All => "1",
            Self::Open => "tier < 2",
            Self::Urgent => "tier = 0",
            Self::Attention => {
                "(tier < 2 AND needs_attention OR study IN (SELECT study FROM deliveries WHERE next_attempt IS NOT NULL AND attempts > 0))"
            }
            Self::Signed => "tier = 2",
        }
    }
}

/// Without case, accents or punctuation, so that `obrien` finds O'Brien and `muller` Müller.
pub fn folded(text: &str) -> String {
    let letters = text.nfkd().filter(|&letter| !is_combining_mark(letter));
    let mut plain = String::new();
    for letter in letters.flat_map(char::to_lowercase) {
        match letter {
            '^' | '=' | ',' => plain.push(' '),
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            _ if letter.is_whitespace() => plain.push(' '),
            _ if letter.is_alphanumeric() => plain.push(letter),
            _ => {}
        }
    }
    plain
}

/// After any change to a study's status, flags or findings.
pub fn refresh(db: &Connection, study: StudyId) -> Result<Study> {
    let study = studies::get(db, study)?;
    let needs_attention = study.flags().next().is_some()
        || matches!(study.status(), StudyStatus::NotAnalysed | StudyStatus::Failed);
    let (tier, place) = match study.is_signed() && study.late_images == 0 {
        true => (2, -study.first_received),
        false => (i64::from(!study.is_urgent()), study.first_received),
    };
    let raised: String = study.raised().map(|entry| format!(" {} ", entry.id)).collect();
    let searched = [tags::PATIENT_NAME, tags::PATIENT_ID, tags::ACCESSION_NUMBER];
    let fields = searched.map(|tag| study.identity.text(tag));
    let name = fields[0].to_lowercase().replace(' ', "");
    // Also as a name is typed without its spaces or umlauts: delacruz, mueller.
    let respelled = name.replace('ä', "ae").replace('ö', "oe").replace('ü', "ue");
    let other = Some(respelled.as_str()).filter(|it| *it != fields[0].to_lowercase());
    let words = folded(&fields.into_iter().chain(other).collect::<Vec<_>>().join(" "));
    db.prepare_cached("INSERT OR REPLACE INTO worklist VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(
        params![tier, place, study.id, study.first_received, needs_attention, raised, words],
    )?;
    Ok(study)
}

pub fn refill(db: &Connection) -> Result<()> {
    studies::ids_after(db, StudyId::default(), u32::MAX)?
        .into_iter()
        .try_for_each(|id| refresh(db, id).map(drop))
}

pub fn urgent(db: &Connection) -> Result<BTreeSet<StudyId>> {
    let mut query = db.prepare_cached("SELECT study FROM worklist WHERE tier = 0")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

impl Filter {
    /// For all but `show`, with its parameters.
    fn condition(&self) -> (String, Vec<Value>) {
        let mut parts: Vec<(&str, Value)> = Vec::new();
        match self
            .search
            .trim()
            .strip_prefix('#')
            .and_then(|number| number.trim().parse::<i64>().ok())
        {
            Some(number) => parts.push(("study = ?", number.into())),
            None => {
                let search = folded(&self.search);
                let words = search.split_whitespace().take(MAX_SEARCH_WORDS);
                parts.extend(words.map(|word| ("instr(words, ?)", word.to_owned().into())));
            }
        }
        if !self.finding.is_empty() {
            parts.push(("instr(raised, ?)", format!(" {} ", self.finding).into()));
        }
        parts.extend(self.since.map(|since| ("received >= ?", since.into())));
        let (mut conditions, values): (Vec<_>, _) = parts.into_iter().unzip();
        conditions.push("1");
        (conditions.join(" AND "), values)
    }

    pub fn page(&self, db: &Connection, offset: u32, limit: u32) -> Result<Vec<StudyId>> {
        let ((condition, values), shown) = (self.condition(), self.show.condition());
        let mut query = db.prepare(&format!(
            "SELECT study FROM worklist WHERE {shown} AND {condition}
             ORDER BY tier, place, study LIMIT {limit} OFFSET {offset}"
        ))?;
        Ok(query
            .query_map(params_from_iter(values), |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    /// For each value of `show`.
    pub fn counts(&self, db: &Connection) -> Result<Counts> {
        let (condition, values) = self.condition();
        let sums = [Show::Open, Show::Urgent, Show::Attention]
            .map(|show| format!("count(*) FILTER (WHERE {})", show.condition()));
        let query = format!("SELECT count(*), {} FROM worklist WHERE {condition}", sums.join(", "));
        let (all, open, urgent, attention): (i64, i64, i64, i64) =
            db.query_row(&query, params_from_iter(values), |row| row.try_into())?;
        Ok(Counts { all, open, urgent, attention, signed: all - open })
    }
}
