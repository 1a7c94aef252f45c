//! What every format says in words, so that none can read as more complete than another.

use plainfilm_models::draft::Draft;
use plainfilm_models::findings::{Occurrence, State};
use serde::Serialize;
use ts_rs::TS;

use super::body::Body;
use super::names::spoken;
use super::statements;
use crate::clock;
use crate::store::order::Order;
use crate::store::revision::Revision;
use crate::wording::{NOTHING_STATED, NOTICE, SIGNED_NOTICE};

/// In their order.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Addendum,
    Examination,
    Indication,
    History,
    Comparison,
    Findings,
    Measurements,
    Impression,
    Comment,
}

impl Section {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Addendum => "Addendum",
            Self::Examination => "Examination",
            Self::Indication => "Indication",
            Self::History => "History",
            Self::Comparison => "Comparison",
            Self::Findings => "Findings",
            Self::Measurements => "Measurements",
            Self::Impression => "Impression",
            Self::Comment => "Comment",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Sending,
    Signing,
    Reading,
}

/// One section's text. There may be several addenda and several comments.
#[derive(Serialize, TS)]
#[ts(rename = "Section")]
pub struct Part {
    #[serde(skip)]
    pub section: Section,
    pub heading: &'static str,
    pub text: String,
    /// Who signed an addendum, and when.
    pub byline: Option<String>,
}

impl Part {
    fn new(section: Section, text: String) -> Self {
        Self { section, heading: section.heading(), text, byline: None }
    }

    pub fn whole(&self) -> String {
        self.byline.iter().fold(self.text.clone(), |text, byline| format!("{text}\n{byline}"))
    }
}

/// All but the addenda. `views` counts the frontal and the lateral ones.
pub fn of(revision: &Revision, purpose: Purpose, order: &Order, views: [usize; 2]) -> Vec<Part> {
    let comparison = revision.comparison.as_ref().map(|prior| match &prior.date {
        Some(date) => format!("Chest radiograph of {date}."),
        None => "An earlier chest radiograph.".to_owned(),
    });
    let record = &revision.record;
    let ((mut body, comment), notice) = match (purpose, &revision.signer) {
        (Purpose::Signing, _) | (_, Some(_)) => (signed_body(revision), SIGNED_NOTICE),
        (Purpose::Sending, None) => (unreviewed_body(revision), NOTICE),
        (Purpose::Reading, None) => (unsigned_body(revision), NOTICE),
    };
    if revision.draft().is_some() && body.findings.is_empty() {
        body.findings = NOTHING_STATED.to_owned();
    }
    if revision.coded_findings().is_none() {
        body.measurements.clear();
    }
    let mut sections = vec![
        (Section::Examination, examination(views).to_owned()),
        (Section::Indication, order.reason.clone().unwrap_or_default()),
        (Section::History, order.history.clone().unwrap_or_default()),
        (Section::Comparison, comparison.unwrap_or_default()),
        (Section::Findings, body.findings.clone()),
        (Section::Measurements, body.measurements.clone()),
        (Section::Impression, body.whole_impression()),
        (Section::Comment, comment),
    ];
    sections.extend(record.notes_of_fact().map(|note| (Section::Comment, note.clone())));
    sections.push((Section::Comment, format!("{notice} Plainfilm model {}.", record.model)));
    sections.retain(|section| !section.1.is_empty());
    sections.into_iter().map(|(section, text)| Part::new(section, text)).collect()
}

fn examination(views: [usize; 2]) -> &'static str {
    match views {
        [0, _] => "",
        [1, 0] => "Chest radiograph, frontal view.",
        [_, 0] => "Chest radiograph, frontal views.",
        _ => "Chest radiograph, frontal and lateral views.",
    }
}

/// Newest first. `signed` is the signed report and its addenda, and `next` what would follow them.
pub fn addenda(signed: &[Revision], next: Option<&Revision>) -> Vec<Part> {
    let signature = |revision: &Revision| {
        let signer = spoken(revision.author().unwrap_or_default());
        format!("{signer}, {}", clock::local(revision.created).format("%F %R %:z"))
    };
    let part = |revision: &Revision| {
        Some(Part::new(Section::Addendum, revision.addendum.as_ref()?.text.clone()))
    };
    let signed_part = |revision: &Revision| {
        let (first, own) = (signature(&signed[0]), signature(revision));
        let addendum = revision.addendum.as_ref()?;
        let byline = match addendum.corrects() {
            _ if addendum.is_call => {
                format!("Recorded by {own}. The report stays as it was signed.")
            }
            true => format!(
                "Corrected by {own}. The report below is the corrected one, and replaces the one signed by {first}."
            ),
            false => format!("Added by {own}, to the report signed by {first}."),
        };
        Some(Part { byline: Some(byline), ..part(revision)? })
    };
    next.and_then(part).into_iter().chain(signed.iter().rev().filter_map(signed_part)).collect()
}

/// With a comment, as with the next.
fn signed_body(revision: &Revision) -> (Body, String) {
    let by_hand = |reason| format!("Reported by hand. The model gave no findings: {reason}.");
    (Body::of(revision), revision.record.outcome.draft().err().map(by_hand).unwrap_or_default())
}

/// The draft with all that has been typed so far.
fn unsigned_body(revision: &Revision) -> (Body, String) {
    let (unreviewed, comment) = unreviewed_body(revision);
    let mut body = Body::of(revision);
    if revision.draft().is_none() {
        body.impression =
            format!("{}\n{}", body.impression, unreviewed.impression).trim().to_owned();
    }
    (body, comment)
}

/// Typed text leaves only under a signature.
fn unreviewed_body(revision: &Revision) -> (Body, String) {
    let draft = match revision.record.outcome.draft() {
        Ok(draft) => draft,
        Err(reason) => {
            let impression = format!("Not analysed: {reason}. This is not a normal result.");
            return (Body { impression, ..Body::default() }, String::new());
        }
    };
    let mut body = Body { measurements: Body::of(revision).measurements, ..Body::of_draft(draft) };
    let mut occurrences = draft.findings.iter().flat_map(|entry| entry.finding.occurrences());
    if occurrences.any(|it| it.sentence.is_some()) {
        [body.findings, body.impression] = from_codes(draft);
    }
    (body, listed("Not assessed", &draft.not_assessed_line()))
}

/// For a draft whose own prose has a person's sentences in it.
fn from_codes(draft: &Draft) -> [String; 2] {
    let words = |is_told: fn(&Occurrence) -> bool| {
        let entries = draft.findings.iter().filter(|entry| !entry.unworded);
        let all =
            entries.flat_map(|entry| entry.finding.occurrences().iter().map(move |it| (entry, it)));
        all.filter(|(_, it)| is_told(it))
            .map(|(entry, it)| statements::in_words(entry, it) + ". ")
            .collect::<String>()
    };
    let flaws: Vec<_> = draft.quality.iter().map(ToString::to_string).collect();
    let findings = words(|it| it.state.is_stated() || it.state == State::Obscured)
        + &listed("Image quality", &flaws.join(", "));
    let questions = listed("Undecided and needing a look", &draft.names_in(State::Undecided));
    [findings, words(|it| it.state.is_raised()) + &questions].map(|text| text.trim_end().to_owned())
}

/// Empty without any names.
fn listed(heading: &str, names: &str) -> String {
    if names.is_empty() { String::new() } else { format!("{heading}: {names}.") }
}
