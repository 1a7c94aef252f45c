//! What every format says in words, so that none can read as more complete than another.

use plainfilm_models::draft::Draft;
use plainfilm_models::findings::{Occurrence, State};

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

/// `signed` is the signed report and its addenda, up to this revision. `views` counts the frontal
/// and the lateral ones.
pub fn of(
    revision: &Revision,
    signed: &[Revision],
    order: &Order,
    views: [usize; 2],
) -> Vec<(Section, String)> {
    let comparison = revision.comparison.as_ref().map(|prior| match &prior.date {
        Some(date) => format!("Chest radiograph of {date}."),
        None => "An earlier chest radiograph.".to_owned(),
    });
    let mut sections: Vec<_> = addenda(signed).map(|text| (Section::Addendum, text)).collect();
    sections.extend([
        (Section::Examination, examination(views).to_owned()),
        (Section::Indication, order.reason.clone().unwrap_or_default()),
        (Section::History, order.history.clone().unwrap_or_default()),
        (Section::Comparison, comparison.unwrap_or_default()),
    ]);
    let ([findings, impression, comment], notice) = match revision.signer {
        Some(_) => (signed_body(revision), SIGNED_NOTICE),
        None => (unreviewed_body(revision), NOTICE),
    };
    let record = &revision.record;
    let ratio = revision.coded_findings().and_then(|draft| draft.ratio.as_ref());
    let ratio = ratio.map(|ratio| format!("Cardiothoracic ratio {:.2}.", ratio.lines.ratio()));
    sections.extend([
        (Section::Findings, findings),
        (Section::Measurements, ratio.unwrap_or_default()),
        (Section::Impression, impression),
        (Section::Comment, comment),
    ]);
    sections.extend(record.notes_of_fact().map(|note| (Section::Comment, note.clone())));
    sections.push((Section::Comment, format!("{notice} Plainfilm model {}.", record.model)));
    sections.retain(|section| !section.1.is_empty());
    sections
}

fn examination(views: [usize; 2]) -> &'static str {
    match views {
        [0, _] => "",
        [1, 0] => "Chest radiograph, frontal view.",
        [_, 0] => "Chest radiograph, frontal views.",
        _ => "Chest radiograph, frontal and lateral views.",
    }
}

/// Newest first, each naming its signer and the report.
fn addenda(signed: &[Revision]) -> impl Iterator<Item = String> {
    let signature = |revision: &Revision| {
        let signer = spoken(revision.signer.as_deref().unwrap_or_default());
        format!("{signer}, {}", clock::local(revision.created).format("%F %R %:z"))
    };
    signed.iter().rev().filter_map(move |revision| {
        let (addendum, first) = (revision.addendum.as_ref()?, signature(&signed[0]));
        let (text, own) = (&addendum.text, signature(revision));
        Some(match addendum.corrected.as_ref().is_some_and(|ids| !ids.is_empty()) {
            true => format!("{text}\nCorrected by {own}. The report below is the corrected one, and replaces the one signed by {first}."),
            false => format!("{text}\nAdded by {own}, to the report signed by {first}."),
        })
    })
}

/// The findings, the impression and a comment, as with the next.
fn signed_body(revision: &Revision) -> [String; 3] {
    let (findings, impression) = (revision.findings_text(), revision.impression());
    match revision.record.outcome.draft() {
        Ok(_) if findings.is_empty() => [NOTHING_STATED.to_owned(), impression, String::new()],
        Ok(_) => [findings, impression, String::new()],
        Err(reason) => [
            findings,
            impression,
            format!("Reported by hand. The model gave no findings: {reason}."),
        ],
    }
}

/// Typed text leaves only under a signature.
fn unreviewed_body(revision: &Revision) -> [String; 3] {
    let draft = match revision.record.outcome.draft() {
        Ok(draft) => draft,
        Err(reason) => {
            let impression = format!("Not analysed: {reason}. This is not a normal result.");
            return [String::new(), impression, String::new()];
        }
    };
    let mut occurrences = draft.findings.iter().flat_map(|entry| entry.finding.occurrences());
    let [findings, impression] = match occurrences.any(|it| it.sentence.is_some()) {
        true => from_codes(draft),
        false => [draft.report.clone(), draft.impression.clone()],
    };
    [
        if findings.is_empty() { NOTHING_STATED.to_owned() } else { findings },
        impression,
        listed("Not assessed", &draft.names_in(State::NotAssessed)),
    ]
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
    let findings = words(|it| it.state.is_stated()) + &listed("Image quality", &flaws.join(", "));
    let questions = listed("Undecided and needing a look", &draft.names_in(State::Undecided));
    [findings, words(|it| it.state.is_raised()) + &questions].map(|text| text.trim_end().to_owned())
}

/// Empty without any names.
fn listed(heading: &str, names: &str) -> String {
    if names.is_empty() { String::new() } else { format!("{heading}: {names}.") }
}
