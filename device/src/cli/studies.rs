//! `studies`: the stored studies, for a person or as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Result};
use dicom_dictionary_std::tags;

use plainfilm_models::findings::Edit;
use rusqlite::Connection;
use serde::Serialize;

use super::json::{self, DraftLine, Patient, Subject};
use super::place::DataDir;
use crate::clock;
use crate::log::printable;
use crate::report::Body;
use crate::review::obstacles::{self, Obstacle};
use crate::store::deployment::{self, Deployment};
use crate::store::integrity::Depth;
use crate::store::queue::{self, Delivery, DeliveryView};
use crate::store::withdrawals::{self, WithdrawalView};
use crate::store::{Store, StudyId, StudyStatus, images, listeners, studies};
use crate::wording::SIGNED_NOTICE;

/// Rows are read this many at a time, so that a slow reader of the output holds no transaction open.
const PAGE: u32 = 200;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    place: DataDir,
    /// Only this study
    #[arg(value_name = "STUDY")]
    study: Option<StudyId>,
    /// Only those that were signed from the draft of a release that is now revoked
    #[arg(long, conflicts_with = "study")]
    revoked: bool,
    /// Show the patients' names and IDs
    #[arg(long)]
    identify: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct StudyLine {
    #[serde(flatten)]
    draft: DraftLine,
    study: StudyId,
    revision: u32,
    revising: bool,
    received: String,
    signed_by: Option<String>,
    critical: bool,
    flags: Vec<String>,
    contradictions: Vec<String>,
    addenda: Vec<String>,
    deliveries: Vec<DeliveryView>,
    reopened: Vec<Edit>,
    replaced_files: Vec<String>,
    damaged_files: Vec<String>,
    dismissed: Option<String>,
    obstacles: Vec<Obstacle>,
    #[serde(skip)]
    measurements: String,
    to_hear: Vec<String>,
    withdrawals: Vec<WithdrawalView>,
}

impl StudyLine {
    pub fn read(store: &Store, db: &Connection, id: StudyId, identify: bool) -> Result<Self> {
        let study = studies::get(db, id)?;
        let shown = |tag| {
            Some(study.identity.text(tag).to_owned()).filter(|text| identify && !text.is_empty())
        };
        let files =
            |ids: Vec<_>| ids.into_iter().map(|it| store.image_file(it)).collect::<Vec<_>>();
        let subject = Subject {
            files: files(images::ids(db, id)?),
            study_uid: Some(study.identity.text(tags::STUDY_INSTANCE_UID).to_owned()),
            patient: Patient { name: shown(tags::PATIENT_NAME), id: shown(tags::PATIENT_ID) },
        };
        let mut draft =
            DraftLine::new(&subject, study.latest.as_ref().map(|revision| &revision.record));
        if let Some(latest) = study.latest.as_ref().filter(|latest| !latest.typed.is_blank()) {
            let body = Body::of(latest);
            (draft.impression, draft.report) = (Some(body.whole_impression()), Some(body.findings));
        }
        let signed = studies::signed_revisions(db, id, study.revision_number())?;
        if study.is_signed() {
            (draft.status, draft.notice) = (StudyStatus::Signed.word(), SIGNED_NOTICE.to_owned());
        }
        let addenda = signed.iter().filter_map(|revision| revision.addendum.as_ref());
        let contradictions = study.latest.iter().flat_map(|latest| {
            latest.contradictions.iter().filter_map(|it| obstacles::in_words(latest, it))
        });
        let images = (study.damaged_images > 0).then(|| images::of_study(db, id)).transpose()?;
        let damaged = images.iter().flatten().filter(|image| image.damaged);
        let mut deliveries = queue::of_study(db, id)?;
        let first = signed.first().map_or(study.revision_number(), |report| report.number);
        deliveries.retain(|delivery| delivery.revision >= first || delivery.withdrawal.is_some());
        Ok(Self {
            draft,
            study: id,
            revision: study.revision_number(),
            revising: study.is_due,
            received: clock::rfc3339(study.first_received),
            signed_by: signed.first().and_then(|report| report.signer.clone()),
            critical: signed.last().is_some_and(|report| report.critical.is_some()),
            flags: study.flags().collect(),
            contradictions: contradictions.collect(),
            addenda: addenda.map(|addendum| addendum.text.clone()).collect(),
            deliveries: deliveries.iter().map(Delivery::view).collect(),
            reopened: study.latest.iter().flat_map(|latest| &latest.reopened).cloned().collect(),
            replaced_files: json::names(&files(images::replaced_ids(db, id)?)),
            damaged_files: json::names(&files(damaged.map(|image| image.id).collect())),
            obstacles: match study.is_signed() {
                true => Vec::new(),
                false => obstacles::of(db, &study, study.latest.as_ref())?,
            },
            measurements: study.latest.as_ref().map(Body::of).unwrap_or_default().measurements,
            to_hear: listeners::owed(db, id)?,
            withdrawals: withdrawals::views(db, id)?,
            dismissed: study.dismissed,
        })
    }

    /// `whole` adds the report.
    pub fn print(&self, whole: bool) -> io::Result<()> {
        let (Self { draft, study, revision, .. }, mut out) = (self, io::stdout().lock());
        let [id, name] =
            [&draft.patient_id, &draft.patient_name].map(|it| it.as_deref().unwrap_or_default());
        let (received, status) = (self.received.replace('T', " "), draft.status);
        let heading =
            format!("{study:>6}  {received:.16}  {status:<12}  revision {revision}  {id} {name}");
        writeln!(out, "{}", printable(heading.trim_end()))?;
        let mut parts = vec![
            ("flags", spaced(&self.flags)),
            ("critical result", spaced(self.critical.then_some("yes"))),
            (
                "withdrawn",
                spaced(
                    self.withdrawals
                        .iter()
                        .map(|it| format!("{:.10}, by {}: {}", it.at, it.by, it.reason)),
                ),
            ),
            ("still to hear of its correction", self.to_hear.join(", ")),
            ("dismissed", spaced(&self.dismissed)),
            ("reopened by a later image", spaced(&self.reopened)),
            ("reason", spaced(&draft.reason)),
            (
                "quality",
                draft.quality.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
            ),
            ("notes", spaced(&draft.notes)),
        ];
        if whole {
            parts.extend([
                ("report", spaced(&draft.report)),
                ("impression", spaced(&draft.impression)),
                ("measurements", self.measurements.clone()),
                ("contradictions", spaced(&self.contradictions)),
                ("addenda", spaced(&self.addenda)),
                ("undecided", spaced(draft.undecided.iter().flatten())),
                ("not assessed", spaced(draft.not_assessed.iter().flatten())),
                ("obstacles", spaced(self.obstacles.iter().map(|it| &it.text))),
                ("notice", draft.notice.clone()),
            ]);
        }
        parts.retain(|(_, text)| !text.is_empty());
        parts.iter().try_for_each(|(label, text)| {
            let lines: Vec<_> = text.lines().map(printable).collect();
            writeln!(out, "        {label}: {}", lines.join("\n          "))
        })
    }
}

fn spaced(parts: impl IntoIterator<Item = impl ToString>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(" ")
}

fn signed_from_revoked(db: &Connection) -> Result<BTreeSet<StudyId>> {
    let (deployment, mut ids) = (Deployment::read(db)?, BTreeSet::new());
    for revoked in deployment.revoked.iter().filter_map(|it| deployment.revocation_of(&it.key())) {
        ids.extend(deployment::signed_from(db, &revoked.key())?);
    }
    Ok(ids)
}

pub fn run(Arguments { place, study, revoked, identify, json }: &Arguments) -> Result<()> {
    let store = if study.is_some() { place.open() } else { place.open_or_create() }?;
    let read = |db: &Connection, id| StudyLine::read(&store, db, id, *identify);
    let print =
        |line: &StudyLine| if *json { json::print(line) } else { line.print(study.is_some()) };
    if let Some(id) = *study {
        store.check_images(id, Depth::Every)?;
        return Ok(print(&store.read(|db| read(db, id)).context(format!("study {id}"))?)?);
    }
    if *revoked {
        let ids = store.read(signed_from_revoked)?;
        return ids.into_iter().try_for_each(|id| Ok(print(&store.read(|db| read(db, id))?)?));
    }
    let mut last = StudyId::default();
    loop {
        for id in store.read(|db| studies::ids_after(db, last, PAGE))? {
            store.check_images(id, Depth::Changed)?;
        }
        let page = store.read(|db| {
            let ids = studies::ids_after(db, last, PAGE)?.into_iter();
            ids.map(|id| read(db, id)).collect::<Result<Vec<_>>>()
        })?;
        let Some(end) = page.last() else { return Ok(()) };
        page.iter().try_for_each(print)?;
        last = end.study;
    }
}
