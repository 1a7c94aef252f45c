//! One revision, with all that any format needs to know about it.

use anyhow::Result;
use plainfilm_models::anatomy::RatioLines;
use plainfilm_models::findings::{FindingId, Orientation};
use plainfilm_models::reading::ChestView;

use super::addressee::{self, Addressee};
use super::content::Report;
pub(super) use super::content::Standing;
use super::fonts::Fonts;
use super::regions::{self, Region};
use super::sections::Section;
use super::statements::{self, Statement};
use crate::config::{Config, Format};
use crate::overlay;
use crate::store::evidence::Evidence;
use crate::store::identity::Identity;
use crate::store::images::{self, Instance};
use crate::store::queue::{self, Delivery};
use crate::store::revision::Revision;
use crate::store::{ImageId, Seed, Store, StudyId, evidence, studies};

pub struct OutgoingReport {
    pub revision: Revision,
    pub(super) identity: Identity,
    pub(super) seed: Seed,
    study: StudyId,
    last_named_by_number: u32,
    /// What this destination has of earlier revisions, oldest first.
    pub(super) delivered: Vec<(Revision, Format)>,
    pub report: Report,
    /// The report's, each addendum with its byline.
    pub(super) sections: Vec<(Section, String)>,
    /// Each with the UID of the study that it came under.
    pub(super) instances: Vec<(String, Instance)>,
    /// The view that was measured, or else the first.
    pub(super) frontal: Option<Frontal>,
    /// Only a draft has these: what it raises, and the view that shows the most pressing of that.
    pub(super) regions: Vec<Region>,
    pub(super) outlined: Option<Frontal>,
    pub(super) institution: String,
    critical_findings: Vec<FindingId>,
}

pub(super) struct Frontal {
    pub image: ImageId,
    pub instance: Instance,
    pub chest: ChestView,
    /// JPEG.
    pub preview: Vec<u8>,
    /// Whether it is the only one, and so the one that each finding was seen on.
    pub is_alone: bool,
    /// The signer has said that it is mirrored, so the preview is flipped to set it right.
    pub is_flipped: bool,
}

impl OutgoingReport {
    pub fn load(store: &Store, config: &Config, delivery: &Delivery) -> Result<Self> {
        Self::of(store, config, (delivery.study, delivery.revision), Some(delivery))
    }

    /// Without a delivery, it is for a person.
    pub fn of(
        store: &Store,
        config: &Config,
        (study, number): (StudyId, u32),
        delivery: Option<&Delivery>,
    ) -> Result<Self> {
        store.read(|db| {
            let (stored, revision) =
                (studies::get(db, study)?, studies::revision(db, study, number)?);
            let mut delivered = Vec::new();
            for earlier in
                delivery.map(|it| queue::standing(db, it)).transpose()?.unwrap_or_default()
            {
                let (content, names) =
                    (studies::revision(db, study, earlier.revision)?, earlier.formats.delivered());
                let formats =
                    Format::ALL.into_iter().filter(|format| names.contains(&format.name()));
                delivered.extend(formats.map(|format| (content.clone(), format)));
            }

            let images = evidence::of(db, &revision)?;
            let views: Vec<_> =
                images.iter().filter_map(|image| Some((image, image.chest.as_ref()?))).collect();
            let frontals: Vec<_> = views.iter().filter(|(_, chest)| !chest.lateral).collect();
            let measured = frontals.iter().find(|(_, chest)| chest.ratio_lines().is_some());
            let usual = measured.or(frontals.first());
            let draft = revision.draft().filter(|_| revision.signer.is_none());
            let regions = draft.map(|draft| regions::of(store, draft, &images)).unwrap_or_default();
            let pressing =
                regions.first().and_then(|first| frontals.iter().find(|it| it.0.id == first.image));
            let load = |&&(image, chest): &&(&Evidence, &ChestView)| {
                let (instance, preview) = (image.instance.clone(), images::preview(db, image.id)?);
                let answer = revision.draft().and_then(|draft| draft.orientation);
                let is_flipped = chest.looks_mirrored() && answer == Some(Orientation::Mirrored);
                // A report still goes out if its image's file has been lost since.
                let aspect =
                    overlay::aspect(&store.image_file(image.id), chest.turns).unwrap_or(1.0);
                anyhow::Ok(Frontal {
                    image: image.id,
                    instance,
                    chest: chest.clone(),
                    preview: overlay::set_right(preview, is_flipped, aspect)?,
                    is_flipped,
                    is_alone: frontals.len() == 1,
                })
            };
            let (frontal, outlined) = (usual.map(load), draft.and(pressing.or(usual)).map(load));
            let mut instances: Vec<(String, Instance)> = Vec::new();
            for image in &images {
                // A unit may have given two images one UID.
                if instances.iter().all(|(_, known)| known.sop_uid != image.instance.sop_uid) {
                    instances.push((image.study_uid.clone(), image.instance.clone()));
                }
            }

            let report = if delivery.is_some() { Report::of } else { Report::to_read };
            let report = report(db, &stored, &revision)?;
            Ok(Self {
                sections: report.sections.iter().map(|part| (part.section, part.whole())).collect(),
                report,
                frontal: frontal.transpose()?,
                regions,
                outlined: outlined.transpose()?,
                revision,
                identity: stored.identity,
                seed: store.seed,
                study,
                last_named_by_number: queue::last_named_by_number(db, study)?,
                delivered,
                instances,
                critical_findings: config.critical_findings.clone(),
                institution: config.institution.trim().to_owned(),
            })
        })
    }

    pub(super) fn standing(&self) -> Standing {
        Standing::of(&self.revision, self.revision.signer.is_some())
    }

    pub(super) fn statements(&self) -> Vec<Statement<'_>> {
        statements::of(&self.revision, &self.critical_findings)
    }

    pub(super) fn ratio_lines(&self) -> Option<RatioLines> {
        Some(self.revision.coded_findings()?.ratio.as_ref()?.lines)
    }

    /// Those of the wanted formats that have something to say, and the text where they would not
    /// say it all. `is_taken` tells which the destination would take.
    pub fn formats(
        &self,
        wanted: &[Format],
        is_taken: impl Fn(Format) -> bool,
        fonts: &Fonts,
    ) -> Vec<Format> {
        let has_codes = self.revision.coded_findings().is_some();
        let mut formats = wanted.to_vec();
        // An archive deletes nothing, so the signed picture has to stand beside a draft's.
        let has_overlay = self.delivered.iter().any(|(_, format)| *format == Format::Overlay);
        if has_overlay && !wanted.contains(&Format::Capture) {
            formats.push(Format::Capture);
        }
        formats.retain(|format| match format {
            Format::Findings => has_codes,
            Format::Capture => {
                has_codes && self.revision.signer.is_some() && self.frontal.is_some()
            }
            Format::Overlay => self.outlined.is_some(),
            Format::Pdf if self.standing() == Standing::NotAnalysed => {
                !(wanted.contains(&Format::Text) && is_taken(Format::Text))
            }
            Format::Text | Format::Pdf => true,
        });
        let loses_words = || self.sections.iter().any(|(_, text)| !fonts.can_print(text));
        let is_only_printed =
            !formats.iter().any(|format| matches!(format, Format::Findings | Format::Text));
        if formats.is_empty() || is_only_printed && loses_words() {
            formats.push(Format::Text);
        }
        formats
    }

    pub fn addressee(&self) -> Addressee<'_> {
        let (identity, study) = (&self.identity, self.study_uuid(addressee::PURPOSE));
        Addressee { identity, seed: self.seed, study, institution: &self.institution }
    }

    pub(super) fn study_uuid(&self, purpose: &str) -> u128 {
        self.seed.study_uuid(self.study, self.identity.study_uid(), purpose)
    }

    /// A restored store counts revisions again, so their time goes in, unless they were named without it.
    pub(super) fn revision_uuid(&self, purpose: &str, revision: &Revision) -> u128 {
        let Revision { number, created, .. } = revision;
        match *number <= self.last_named_by_number {
            true => self.study_uuid(&format!("{purpose} {number}")),
            false => self.study_uuid(&format!("{purpose} {number} {created}")),
        }
    }

    pub(super) fn uid(&self, purpose: &str) -> String {
        format!("2.25.{}", self.study_uuid(purpose))
    }

    /// A revision has a series of its own, whose description tells a draft from a signed report.
    pub(super) fn uids(&self, format: Format, revision: &Revision) -> [String; 2] {
        [format!("series {}", format.name()), format.name().to_owned()]
            .map(|purpose| format!("2.25.{}", self.revision_uuid(&purpose, revision)))
    }

    pub fn sop_uid(&self, format: Format) -> String {
        let [_, instance] = self.uids(format, &self.revision);
        instance
    }
}
