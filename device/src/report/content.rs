//! The one `Report`. The terminal, the page, its dialog and every format are renderings of it.

use anyhow::Result;
use dicom_dictionary_std::tags;
use rusqlite::Connection;
use serde::Serialize;
use ts_rs::TS;

use super::names::{listed, spoken};
use super::sections::{self, Part, Purpose};
use crate::clock;
use crate::store::evidence;
use crate::store::identity::Identity;
use crate::store::revision::Revision;
use crate::store::studies::{self, Study};

#[derive(Serialize, TS)]
// A browser has a `Report` of its own.
#[ts(rename = "WholeReport")]
pub struct Report {
    pub title: &'static str,
    pub patient: String,
    pub critical: bool,
    /// Labels and values.
    pub particulars: Vec<(&'static str, String)>,
    pub sections: Vec<Part>,
    /// Who signed or drafted it, and when.
    #[serde(skip)]
    pub(super) made: Option<(&'static str, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    NotAnalysed,
    Draft,
    Signed,
    Addendum,
}

impl Standing {
    pub fn of(revision: &Revision, is_signed: bool) -> Self {
        match (&revision.addendum, is_signed, revision.draft()) {
            (Some(_), ..) => Self::Addendum,
            (None, true, _) => Self::Signed,
            (None, false, Some(_)) => Self::Draft,
            (None, false, None) => Self::NotAnalysed,
        }
    }
}

impl Report {
    /// Of a stored revision, as it is sent.
    pub fn of(db: &Connection, study: &Study, revision: &Revision) -> Result<Self> {
        Self::new(db, study, revision, Purpose::Sending)
    }

    /// As it would be sent if this were signed now. Only the signer's name and the time are missing.
    pub fn to_sign(db: &Connection, study: &Study, revision: &Revision) -> Result<Self> {
        Self::new(db, study, revision, Purpose::Signing)
    }

    /// As a reader prints or copies it. It is the same, but that an unsigned one has their own text.
    pub fn to_read(db: &Connection, study: &Study, revision: &Revision) -> Result<Self> {
        Self::new(db, study, revision, Purpose::Reading)
    }

    fn new(db: &Connection, study: &Study, revision: &Revision, purpose: Purpose) -> Result<Self> {
        let is_stored = purpose != Purpose::Signing;
        let (identity, order) = (&study.identity, study.identity.order());
        let is_signed = !is_stored || revision.signer.is_some();
        let stated = |tag| Some(identity.text(tag).to_owned()).filter(|text| !text.is_empty());
        let (names, details) = patient_parts(identity);
        // A date alone could be read in the wrong zone.
        let hour = identity.study_time().zip(identity.utc_offset()).map(|(digits, offset)| {
            let digits = format!("{digits:0<4}");
            format!(" {}:{} {offset}", &digits[..2], &digits[2..4])
        });
        let particulars = [
            (
                "Study date",
                identity
                    .date(tags::STUDY_DATE)
                    .map(|date| format!("{date}{}", hour.unwrap_or_default())),
            ),
            ("Accession", stated(tags::ACCESSION_NUMBER)),
            ("Order", order.placer_number.clone()),
            ("Referrer", order.referrer.as_deref().map(spoken)),
            ("Location", order.location.clone()),
            ("Priority", order.priority.clone()),
        ];

        let images = evidence::of(db, revision)?;
        let count = |lateral| {
            images
                .iter()
                .filter(|it| it.chest.as_ref().is_some_and(|it| it.lateral == lateral))
                .count()
        };
        let signed = studies::signed_revisions(db, study.id, revision.number)?;
        let mut sections = sections::addenda(&signed, Some(revision).filter(|_| !is_stored));
        sections.extend(sections::of(revision, purpose, &order, [false, true].map(count)));
        let time = clock::local(revision.signed_at()).format("%F %R %:z");
        Ok(Self {
            title: match Standing::of(revision, is_signed) {
                Standing::Addendum => "Chest radiograph report, with an ADDENDUM",
                Standing::Signed => "Chest radiograph report",
                Standing::Draft => "Chest radiograph: UNREVIEWED DRAFT",
                Standing::NotAnalysed => "Radiograph: NOT ANALYSED",
            },
            patient: patient_line(&names, &details),
            critical: revision.critical.is_some(),
            particulars: particulars
                .into_iter()
                .filter_map(|(label, it)| Some((label, it?)))
                .collect(),
            sections,
            made: is_stored.then(|| match &revision.signer {
                Some(signer) => ("Signed", format!("{}, {time}", spoken(signer))),
                None => ("Drafted", format!("{time}, revision {}", revision.number)),
            }),
        })
    }

    /// All of it, to print or to copy.
    pub fn text(&self) -> String {
        let labelled = |(label, value): &(&str, String)| format!("{label}: {value}");
        let mut head = vec![self.title.to_owned()];
        head.extend(self.critical.then(|| "CRITICAL RESULT".to_owned()));
        head.push(format!("Patient: {}", self.patient));
        head.extend(self.particulars.iter().map(labelled));
        let mut blocks = vec![head.join("\n")];
        for parts in self.sections.chunk_by(|a, b| a.section == b.section) {
            let texts: Vec<_> = parts.iter().map(Part::whole).collect();
            blocks.push(format!("{}\n{}", parts[0].heading.to_uppercase(), texts.join("\n")));
        }
        blocks.extend(self.made.iter().map(labelled));
        blocks.join("\n\n") + "\n"
    }
}

/// The patient's name in each of its scripts, and their other details.
pub(super) fn patient_parts(identity: &Identity) -> (Vec<String>, Vec<String>) {
    let details = [
        Some(identity.text(tags::PATIENT_ID))
            .filter(|id| !id.is_empty())
            .map(|id| format!("ID {id}")),
        identity.date(tags::PATIENT_BIRTH_DATE).map(|date| format!("born {date}")),
        identity.sex().map(str::to_owned),
    ];
    (listed(identity.text(tags::PATIENT_NAME)).collect(), details.into_iter().flatten().collect())
}

pub(super) fn patient_line(names: &[String], details: &[String]) -> String {
    let name = Some(names.join(" = ")).filter(|names| !names.is_empty());
    let parts = name.into_iter().chain(details.iter().cloned());
    parts.reduce(|all, next| format!("{all} · {next}")).unwrap_or("No patient is named".to_owned())
}
