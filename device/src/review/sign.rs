//! Signing exactly what the signer has seen: a report, or an addendum to one.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use plainfilm_models::findings::Scheme;
use rusqlite::Connection;

use super::obstacles::{self, Obstacle, ObstacleKind};
use super::{addendum, critical};
use crate::config::Config;
use crate::store::revision::Revision;
use crate::store::studies::{self, Author, Person, Refused, Study};
use crate::store::work::Work;
use crate::store::{ImageId, agreement, history, images};

pub struct Signing<'a> {
    pub config: &'a Config,
    pub scheme: &'a Scheme,
    pub signer: Person<'a>,
    pub confirmed: &'a [ObstacleKind],
    /// Those that the signer saw, late ones included. An addendum needs them.
    pub images: Option<&'a [ImageId]>,
}

/// What a signature would make of the work so far, but for the signer's name and the time.
pub fn signable(study: &Study, working: &Revision, scheme: &Scheme, config: &Config) -> Revision {
    let signed = study.latest.as_ref().filter(|_| study.is_signed());
    let critical = critical::decide(working, signed, config).map(|(critical, _)| critical);
    let mut revision = Revision { critical, addendum: None, ..working.clone() };
    revision.addendum = signed.map(|signed| addendum::between(scheme, signed, &revision));
    revision
}

impl Signing<'_> {
    /// `working` was made from `seen`, which has to be the study as it still is.
    pub fn sign(&self, db: &Connection, seen: &Study, working: &Revision) -> Result<()> {
        let study = studies::get(db, seen.id)?;
        let version = |it: &Study| it.working().map(|it| (it.number, it.actions.count));
        ensure!(seen.is_signed() || !study.is_signed(), Refused::Signed);
        ensure!(version(&study)? == version(seen)?, Refused::Stale(study.revision_number()));
        let mut revision = signable(&study, working, self.scheme, self.config);
        if let Some(addendum) = &mut revision.addendum {
            let all = images::ids(db, study.id)?;
            ensure!(self.images == Some(&all), Refused::Revising);
            if addendum.text.is_empty() {
                addendum.text = "The later images were reviewed. The report stands.".to_owned();
            }
            revision.images = all;
        }
        let mut left = obstacles::of(db, &study, Some(&revision))?;
        left.retain(|it| it.promise.is_none() || !self.confirmed.contains(&it.kind));
        if !left.is_empty() {
            bail!(Refused::Invalid(left.iter().map(refusal).collect::<Vec<_>>().join(" ")));
        }
        if let Some(draft) = revision.draft().filter(|_| !study.is_signed()) {
            agreement::count(db, &revision.record.model, draft)?;
        }
        // An addendum begins from the report, and says anew what it has to.
        let (note, is_text_in_doubt) = (String::new(), false);
        let work =
            Work { note, is_text_in_doubt, critical: None, told: None, ..working.actions.work() };
        revision.actions.begin_from(work);
        history::add_revision(db, &study, revision, Author::Signer(self.signer))
    }
}

/// With how a command or a script gets past it.
fn refusal(obstacle: &Obstacle) -> String {
    let text = obstacle.text.replace('\n', " ");
    match (obstacle.kind, obstacle.kind.to_possible_value()) {
        (_, Some(kind)) => format!("{text} Mend it, or confirm {}.", kind.get_name()),
        (ObstacleKind::Mirrored, _) => format!("{text} Set image=mirrored or image=as_shown."),
        _ => text,
    }
}
