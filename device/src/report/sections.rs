//! What every format says in words, so that none can read as more complete than another.

use plainfilm_models::findings::State;

use super::names::spoken;
use super::statements;
use crate::clock;
use crate::store::order::Order;
use crate::store::revision::{Revision, Typed};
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
    sections.extend(record.notes.iter().map(|note| (Section::Comment, note.clone())));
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
    let untyped = Revision { typed: Typed::default(), ..revision.clone() };
    let mut texts = [untyped.findings_text(), untyped.impression()];
    for entry in &draft.findings {
        for occurrence in entry.finding.occurrences() {
            let Some(sentence) = &occurrence.sentence else { continue };
            let (sentence, coded) =
                (sentence.trim_end_matches('.'), statements::in_words(entry, occurrence));
            texts = texts.map(|text| text.replace(sentence, &coded));
        }
    }
    let [findings, impression] = texts;
    let not_assessed = Some(draft.names_in(State::NotAssessed)).filter(|names| !names.is_empty());
    [
        if findings.is_empty() { NOTHING_STATED.to_owned() } else { findings },
        impression,
        not_assessed.map(|names| format!("Not assessed: {names}.")).unwrap_or_default(),
    ]
}
