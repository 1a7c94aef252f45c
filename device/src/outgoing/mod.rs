//! A revision as other systems take it. The same revision always gives the same identifiers.

mod codes;
pub mod fhir;
pub mod hl7;
pub mod objects;
mod pdf;
mod sr;

use anyhow::Result;
use plainfilm_models::examination::Chest;
use plainfilm_models::findings::State;
use sha2::{Digest, Sha256};

pub use self::pdf::Fonts;
use crate::config::{Config, Format};
use crate::record::{Draft, NOTICE, SIGNED_NOTICE};
use crate::store::Store;
use crate::store::identity::Identity;
use crate::store::images::{self, Instance};
use crate::store::studies::{self, Revision};

pub struct Outgoing {
    seed: [u8; 16],
    study: i64,
    identity: Identity,
    pub revision: Revision,
    /// The revision that this one replaces, and whether that was drafted.
    replaced: Option<(u32, bool)>,
    instances: Vec<Instance>,
    frontal: Option<Frontal>,
    institution: String,
}

/// The first frontal view.
struct Frontal {
    instance: Instance,
    chest: Chest,
    /// JPEG.
    preview: Vec<u8>,
}

/// The parts of a report in prose, in their order.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Findings,
    Impression,
    Comment,
}

impl Outgoing {
    pub fn load(store: &Store, config: &Config, study: i64, number: u32) -> Result<Self> {
        store.read(|db| {
            let revision = studies::revision(db, study, number)?;
            let replaced = studies::predecessor(db, study, number)?;
            let (mut instances, mut frontal) = (Vec::new(), None);
            for image in images::of_study(db, study)?
                .into_iter()
                .filter(|image| revision.images.contains(&image.id))
            {
                let chest = image.verdict.and_then(|(_, verdict)| verdict.examination.outcome.ok());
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
                replaced: replaced.map(|old| (old.number, old.record.outcome.draft().is_ok())),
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

    /// A version 8 UUID, from the node's seed and a purpose.
    fn uuid(&self, purpose: &str) -> u128 {
        let hash = Sha256::new().chain_update(self.seed).chain_update(purpose).finalize();
        let bits = u128::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"));
        bits & !(0xF << 76 | 0x3 << 62) | 0x8 << 76 | 0x2 << 62
    }

    /// The study's UID goes in too, since a store that is restored from a backup counts its studies again.
    fn study_uuid(&self, purpose: &str) -> u128 {
        let uid = self.identity.text(dicom_dictionary_std::tags::STUDY_INSTANCE_UID);
        self.uuid(&format!("{} {uid} {purpose}", self.study))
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

    /// What every format says in words, so that none can read as more complete than another.
    fn sections(&self) -> Vec<(Section, String)> {
        let mut sections = match self.draft() {
            Err(reason) => vec![(
                Section::Impression,
                format!("Not analysed: {reason}. This is not a normal result."),
            )],
            Ok(draft) => {
                let not_assessed =
                    Some(draft.names_in(State::NotAssessed)).filter(|names| !names.is_empty());
                let mut sections = vec![
                    (Section::Findings, draft.findings_text().to_owned()),
                    (Section::Impression, draft.impression.clone()),
                ];
                sections.extend(
                    not_assessed.map(|names| (Section::Comment, format!("Not assessed: {names}."))),
                );
                sections
            }
        };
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
            Self::Findings => "Findings",
            Self::Impression => "Impression",
            Self::Comment => "Comment",
        }
    }
}
