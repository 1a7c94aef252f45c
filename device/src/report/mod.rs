//! A revision as other systems take it. The same revision always gives the same identifiers.

mod codes;
pub mod fhir;
pub mod hl7;
pub mod objects;
mod pdf;
mod sr;

use anyhow::Result;
use plainfilm_models::draft::{Draft, Entry};
use plainfilm_models::findings::State;
use plainfilm_models::reading::ChestView;

pub use self::pdf::Fonts;
use crate::clock;
use crate::config::{Config, Format};
use crate::store::identity::Identity;
use crate::store::images::{self, Instance};
use crate::store::revision::Revision;
use crate::store::{Seed, Store, StudyId, studies};
use crate::wording::{NOTHING_STATED, NOTICE, SIGNED_NOTICE};

pub struct OutgoingReport {
    seed: Seed,
    study: StudyId,
    identity: Identity,
    pub revision: Revision,
    /// The revision that this one replaces, and whether that had coded findings.
    replaced: Option<(u32, bool)>,
    /// The signed report and its addenda, up to this one.
    signed: Vec<Revision>,
    instances: Vec<Instance>,
    frontal: Option<Frontal>,
    institution: String,
}

/// The first frontal view.
struct Frontal {
    instance: Instance,
    chest: ChestView,
    /// JPEG.
    preview: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    NotAnalysed,
    Draft,
    Signed,
    Addendum,
}

/// The parts of a report in prose, in their order.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Addendum,
    Findings,
    Impression,
    Comment,
}

impl OutgoingReport {
    pub fn load(store: &Store, config: &Config, study: StudyId, number: u32) -> Result<Self> {
        store.read(|db| {
            let revision = studies::revision(db, study, number)?;
            let replaced = match &revision.addendum {
                Some(addendum) => Some(studies::revision(db, study, addendum.amends)?),
                None => studies::predecessor(db, study, number)?,
            };
            let (mut instances, mut frontal) = (Vec::new(), None);
            for image in images::of_study(db, study)?
                .into_iter()
                .filter(|image| revision.images.contains(&image.id))
            {
                let chest = image.analysis.and_then(|analysis| analysis.outcome.ok());
                if let Some(chest) = chest.filter(|chest| !chest.lateral && frontal.is_none()) {
                    frontal = Some(Frontal {
                        instance: image.instance.clone(),
                        chest,
                        preview: images::preview(db, image.id)?,
                    });
                }
                instances.push(image.instance);
            }
            Ok(Self {
                seed: store.seed,
                study,
                identity: studies::get(db, study)?.identity,
                replaced: replaced.map(|old| (old.number, old.coded_findings().is_some())),
                signed: studies::signed_revisions(db, study, number)?,
                revision,
                instances,
                frontal,
                institution: config.institution.trim().to_owned(),
            })
        })
    }

    pub fn draft(&self) -> Result<&Draft, &str> {
        self.revision.record.outcome.draft()
    }

    fn coded_findings(&self) -> impl Iterator<Item = &Entry> {
        self.revision.coded_findings().into_iter().flat_map(|draft| &draft.findings)
    }

    fn standing(&self) -> Standing {
        match (&self.revision.addendum, &self.revision.signer, self.draft()) {
            (Some(_), ..) => Standing::Addendum,
            (None, Some(_), _) => Standing::Signed,
            (None, None, Ok(_)) => Standing::Draft,
            (None, None, Err(_)) => Standing::NotAnalysed,
        }
    }

    /// Those of the wanted formats that have something to say.
    pub fn formats(&self, wanted: &[Format], fonts: &Fonts) -> Vec<Format> {
        let mut formats = wanted.to_vec();
        if self.revision.coded_findings().is_none() {
            formats.retain(|&format| format != Format::Findings);
        }
        let loses_words = || self.sections().iter().any(|(_, text)| !fonts.can_print(text));
        if formats == [Format::Pdf] && loses_words() {
            formats.push(Format::Text);
        }
        let is_notice = self.standing() == Standing::NotAnalysed && wanted != [Format::Pdf];
        if formats.is_empty() || is_notice { vec![Format::Text] } else { formats }
    }

    /// The study's UID goes in too, since a store that is restored from a backup counts its studies again.
    fn study_uuid(&self, purpose: &str) -> u128 {
        let uid = self.identity.text(dicom_dictionary_std::tags::STUDY_INSTANCE_UID);
        self.seed.uuid(&format!("{} {uid} {purpose}", self.study))
    }

    fn uid(&self, purpose: &str) -> String {
        format!("2.25.{}", self.study_uuid(purpose))
    }

    pub fn sop_uid(&self, format: Format, revision: u32) -> String {
        self.uid(&format!("{} {revision}", format.name()))
    }

    fn notice(&self) -> &'static str {
        if self.revision.signer.is_some() { SIGNED_NOTICE } else { NOTICE }
    }

    /// Newest first, each naming its signer and the report.
    fn addenda(&self) -> impl Iterator<Item = String> {
        let signature = |revision: &Revision| {
            let signer = revision.signer.as_deref().unwrap_or_default().replace('^', " ");
            format!("{signer}, {}", clock::local(revision.created).format("%F %R %:z"))
        };
        self.signed.iter().rev().filter_map(move |revision| {
            let (text, report) = (&revision.addendum.as_ref()?.text, &self.signed[0]);
            Some(format!(
                "{text}\nAdded by {} to the report below, which is revision {}, signed by {}.",
                signature(revision),
                report.number,
                signature(report)
            ))
        })
    }

    /// What every format says in words, so that none can read as more complete than another.
    fn sections(&self) -> Vec<(Section, String)> {
        let mut sections: Vec<_> = self.addenda().map(|text| (Section::Addendum, text)).collect();
        // Typed text leaves only under a signature.
        let revision = match self.revision.signer {
            Some(_) => &self.revision,
            None => &Revision::new(self.revision.record.clone(), Vec::new()),
        };
        let (findings, impression) = (revision.findings_text(), revision.impression());
        sections.extend(match (self.draft(), &revision.signer) {
            (Err(reason), None) => vec![(
                Section::Impression,
                format!("Not analysed: {reason}. This is not a normal result."),
            )],
            (Err(reason), Some(_)) => vec![
                (Section::Findings, findings),
                (Section::Impression, impression),
                (
                    Section::Comment,
                    format!("Reported by hand. The model gave no findings: {reason}."),
                ),
            ],
            (Ok(draft), _) => {
                let not_assessed =
                    Some(draft.names_in(State::NotAssessed)).filter(|names| !names.is_empty());
                let comment = not_assessed.map(|names| format!("Not assessed: {names}."));
                let findings = Some(findings).filter(|text| !text.is_empty());
                vec![
                    (Section::Findings, findings.unwrap_or(NOTHING_STATED.to_owned())),
                    (Section::Impression, impression),
                    (Section::Comment, comment.unwrap_or_default()),
                ]
            }
        });
        let record = &self.revision.record;
        sections.extend(record.notes.iter().map(|note| (Section::Comment, note.clone())));
        sections.push((
            Section::Comment,
            format!("{} Plainfilm model {}.", self.notice(), record.model),
        ));
        sections.retain(|section| !section.1.is_empty());
        sections
    }
}

impl Section {
    fn heading(self) -> &'static str {
        match self {
            Self::Addendum => "Addendum",
            Self::Findings => "Findings",
            Self::Impression => "Impression",
            Self::Comment => "Comment",
        }
    }
}
