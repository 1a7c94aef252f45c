//! Finding studies, in the order in which they should be read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use dicom_dictionary_std::tags;
use plainfilm_models::draft::{Draft, Priority};
use plainfilm_models::findings::State;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::revision::Revision;
use super::studies::{self, Study};
use super::{StudyId, StudyStatus, listeners, reference_reports};
use crate::clock::{self, Moment};

const MAX_SEARCH_WORDS: usize = 8;

/// The list's order. Within a tier the oldest study is first, or in the last two the newest.
#[derive(Clone, Copy)]
enum Tier {
    StatAndUrgent,
    Stat,
    Urgent,
    PossiblyUrgent,
    /// Or not analysed, so that nothing is known.
    Abnormal,
    Routine,
    LikelyNormal,
    Signed,
    Dismissed,
    /// It came to a silent node, and is in no list.
    Silent,
}

/// What the list knows of a study beyond its revision.
#[derive(Default)]
pub struct Row {
    pub likely_normal: bool,
    pub frontals: u32,
    pub laterals: u32,
    pub unreadable: u32,
}

#[derive(Clone, Copy, Default, Deserialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    #[default]
    All,
    Open,
    Urgent,
    Normal,
    Attention,
    Signed,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub show: Show,
    /// Parts of a name, a patient ID or an accession number; or `#` and a study's number.
    pub search: String,
    /// The id of a finding that is present, uncertain or asked about.
    pub finding: String,
    pub since: Option<Moment>,
}

#[derive(Serialize, ts_rs::TS)]
pub struct Counts {
    pub all: i64,
    pub open: i64,
    pub urgent: i64,
    pub normal: i64,
    pub attention: i64,
    pub signed: i64,
    /// Kinds of object that were refused. They are no studies, so no filter applies.
    pub refused: i64,
}

impl Show {
    fn condition(self) -> String {
        match self {
            Self::All => format!("tier < {}", Tier::Silent as u8),
            Self::Open => format!("tier < {}", Tier::Signed as u8),
            Self::Urgent => format!("tier <= {}", Tier::Urgent as u8),
            Self::Normal => format!("tier = {}", Tier::LikelyNormal as u8),
            Self::Attention => "(needs_attention OR study IN
                (SELECT study FROM deliveries WHERE next_attempt IS NOT NULL AND attempts > 0))"
                .to_owned(),
            Self::Signed => format!("tier = {}", Tier::Signed as u8),
        }
    }
}

impl Tier {
    fn of(study: &Study, is_troubled: bool) -> Self {
        let draft = study.latest.as_ref().and_then(Revision::draft);
        let is_held = study.doubts.iter().any(|doubt| doubt.kind.holds_report());
        let is_stat = study.identity.order().stat;
        match draft.filter(|_| !study.is_signed()).map(Draft::priority) {
            _ if study.is_silent => Self::Silent,
            _ if study.dismissed.is_some() => Self::Dismissed,
            _ if study.is_signed() && study.late_images == 0 && !is_held => Self::Signed,
            Some(Priority::Urgent | Priority::PossiblyUrgent) if is_stat => Self::StatAndUrgent,
            _ if is_stat => Self::Stat,
            Some(Priority::Urgent) => Self::Urgent,
            Some(Priority::PossiblyUrgent) => Self::PossiblyUrgent,
            Some(Priority::Abnormal) | None => Self::Abnormal,
            Some(Priority::LikelyNormal) if !is_troubled && !study.is_due => Self::LikelyNormal,
            Some(Priority::Routine | Priority::LikelyNormal) => Self::Routine,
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
    let latest = study.latest.as_ref();
    let draft = latest.and_then(Revision::draft);
    // Counting at each of a study's arrivals would take time with the square of its images.
    let [frontals, laterals, unreadable] =
        if study.is_due { [0; 3] } else { count_images(db, study.id)? };
    let uncommunicated = latest.is_some_and(Revision::is_uncommunicated)
        || !listeners::owed(db, study.id)?.is_empty();
    let is_troubled = study.flags().next().is_some()
        || unreadable > 0
        || draft.is_some_and(|draft| !draft.quality.is_empty())
        || matches!(study.status(), StudyStatus::NotAnalysed | StudyStatus::Failed);
    let tier = Tier::of(&study, is_troubled);
    let is_open = !matches!(tier, Tier::Signed | Tier::Dismissed | Tier::Silent);
    let is_unsound = study.damaged_images > 0 || !study.doubts.is_empty();
    let place = if is_open { study.first_received } else { -study.first_received };
    let asked = draft.into_iter().flat_map(|draft| draft.in_state(State::Undecided));
    let raised: String =
        study.raised().chain(asked).map(|entry| format!(" {} ", entry.id)).collect();
    db.prepare_cached(
        "INSERT OR REPLACE INTO worklist VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?
    .execute(params![
        tier as u8,
        place,
        study.id,
        study.first_received,
        study.is_urgent(),
        uncommunicated || is_troubled && (is_open || study.is_signed() && is_unsound),
        uncommunicated,
        frontals,
        laterals,
        unreadable,
        raised,
        searched_words(&study),
        folded(study.identity.text(tags::PATIENT_ID)),
        taken(&study),
    ])?;
    db.prepare_cached("INSERT INTO cases VALUES (?1, ?2, 1, NULL) ON CONFLICT DO UPDATE SET accession = ?2, is_stale = 1")?
        .execute((study.id, reference_reports::key(study.identity.text(tags::ACCESSION_NUMBER))))?;
    Ok(study)
}

/// When its exam was, as text that sorts.
pub(super) fn taken(Study { identity, first_received, .. }: &Study) -> String {
    let date =
        identity.date(tags::STUDY_DATE).unwrap_or(clock::local(*first_received).date_naive());
    format!("{date} {:0<6} {first_received:015}", identity.study_time().unwrap_or_default())
}

/// Frontal views, lateral views, and images that could not be read.
fn count_images(db: &Connection, study: StudyId) -> Result<[u32; 3]> {
    let mut query = db.prepare_cached(
        "SELECT count(*) FILTER (WHERE NOT lateral), count(*) FILTER (WHERE lateral), count(failure)
         FROM (SELECT analysis ->> '$.outcome.Ok.lateral' AS lateral, analysis ->> 'failure' AS failure
               FROM images JOIN analyses ON image = id WHERE study = ? AND NOT replaced)",
    )?;
    Ok(query.query_row([study], |row| <(u32, u32, u32)>::try_from(row))?.into())
}

fn searched_words(study: &Study) -> String {
    let searched = [tags::PATIENT_NAME, tags::PATIENT_ID, tags::ACCESSION_NUMBER];
    let fields = searched.map(|tag| study.identity.text(tag));
    let name = fields[0].to_lowercase().replace(' ', "");
    // Also as a name is typed without its spaces or umlauts: delacruz, mueller.
    let respelled = name.replace('ä', "ae").replace('ö', "oe").replace('ü', "ue");
    let other = Some(respelled.as_str()).filter(|it| *it != fields[0].to_lowercase());
    folded(&fields.into_iter().chain(other).collect::<Vec<_>>().join(" "))
}

pub fn row(db: &Connection, study: StudyId) -> Result<Row> {
    let mut query = db.prepare_cached(
        "SELECT tier = ?, frontals, laterals, unreadable FROM worklist WHERE study = ?",
    )?;
    let row = query.query_row(params![Tier::LikelyNormal as u8, study], |row| {
        let (likely_normal, frontals, laterals, unreadable) = row.try_into()?;
        Ok(Row { likely_normal, frontals, laterals, unreadable })
    });
    Ok(row.optional()?.unwrap_or_default())
}

/// How many listed studies have each status, and how many are off the list.
pub fn statuses(db: &Connection) -> Result<(BTreeMap<StudyStatus, i64>, i64)> {
    let mut query = db.prepare_cached(
        "SELECT status, count(*) FROM worklist JOIN studies ON id = study WHERE tier = ? GROUP BY status",
    )?;
    let (mut listed, mut dismissed) = (studies::counts(db)?, 0);
    for row in
        query.query_map([Tier::Dismissed as u8], |row| <(StudyStatus, i64)>::try_from(row))?
    {
        let (status, count) = row?;
        *listed.entry(status).or_default() -= count;
        dismissed += count;
    }
    Ok((listed, dismissed))
}

/// How many signed studies no queue has yet, and of how many a delivery was given up.
pub fn unsent(db: &Connection) -> Result<(i64, i64)> {
    let query = "SELECT (SELECT count(*) FROM studies WHERE unsent AND status = 'signed'),
                        (SELECT count(*) FROM studies WHERE given_up AND status = 'signed')";
    Ok(db.query_row(query, [], |row| row.try_into())?)
}

/// How many critical results nobody has been told of, or of whose correction somebody is still to hear.
pub fn uncommunicated(db: &Connection) -> Result<i64> {
    Ok(db.query_row("SELECT count(*) FROM worklist WHERE uncommunicated", [], |row| row.get(0))?)
}

pub fn refill(db: &Connection) -> Result<()> {
    studies::ids_after(db, StudyId::default(), u32::MAX)?
        .into_iter()
        .try_for_each(|id| refresh(db, id).map(drop))
}

pub fn urgent(db: &Connection) -> Result<BTreeSet<StudyId>> {
    let mut query = db.prepare_cached("SELECT study FROM worklist WHERE tier <= ? AND urgent")?;
    Ok(query.query_map([Tier::Urgent as u8], |row| row.get(0))?.collect::<Result<_, _>>()?)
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
        let sums =
            [Show::All, Show::Open, Show::Urgent, Show::Normal, Show::Attention, Show::Signed]
                .map(|show| format!("count(*) FILTER (WHERE {})", show.condition()));
        let query = format!(
            "SELECT {}, (SELECT count(*) FROM refusals) FROM worklist WHERE {condition}",
            sums.join(", ")
        );
        let (all, open, urgent, normal, attention, signed, refused) =
            db.query_row(&query, params_from_iter(values), |row| row.try_into())?;
        Ok(Counts { all, open, urgent, normal, attention, signed, refused })
    }
}
