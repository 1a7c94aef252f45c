//! Fetching a patient's latest earlier chest radiograph from an archive, with C-FIND and C-GET or C-MOVE.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Result, ensure};
use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::{self, Header};
use plainfilm_models::reading::Refusal;
use tracing::{info, warn};

use super::archive::Archive;
use crate::dicom::channel::unpadded;
use crate::dicom::dataset::{Dataset, file_header};
use crate::dicom::scu::{Association, Incoming, NothingSent, Proposal};
use crate::intake::Upload;
use crate::node::Node;
use crate::panics::contained;
use crate::store::identity::{Identity, UTF_8};
use crate::store::prior_searches;
use crate::store::studies::{self, Study};
use crate::{clock, net};

const FIND: &str = uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND;
const GET: &str = uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_GET;
const MOVE: &str = uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_MOVE;
/// A query does not tell a series of these from one for reading, and an archive gives up on a request
/// with a class that was not offered. So they are taken, and dropped.
const RAW: &str = uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PROCESSING;
const CLASSES: [&str; 3] = [
    uids::COMPUTED_RADIOGRAPHY_IMAGE_STORAGE,
    uids::DIGITAL_X_RAY_IMAGE_STORAGE_FOR_PRESENTATION,
    RAW,
];
/// Each is offered by itself, so that the archive can send an image as it keeps it.
const TRANSFER_SYNTAXES: [&str; 8] = [
    uids::EXPLICIT_VR_LITTLE_ENDIAN,
    uids::IMPLICIT_VR_LITTLE_ENDIAN,
    uids::JPEG_LOSSLESS_SV1,
    uids::JPEGLS_LOSSLESS,
    uids::JPEG2000_LOSSLESS,
    uids::JPEG2000,
    uids::JPEG_EXTENDED12_BIT,
    uids::JPEG_BASELINE8_BIT,
];
const MAX_STUDIES: usize = 50;
const MAX_IMAGES: usize = 16;
const WHILE_ANALYSED: Duration = Duration::from_secs(2);
const AFTER_FAILURE: Duration = Duration::from_secs(60);

pub struct PriorFetcher {
    pub name: String,
    pub(super) archive: Archive,
}

impl PriorFetcher {
    /// Makes one attempt, if one is due.
    pub fn step(&self, node: &Node) -> Result<bool> {
        let Some(id) = node.store.read(|db| prior_searches::next(db, &self.name))? else {
            return Ok(false);
        };
        let study = node.store.read(|db| studies::get(db, id))?;
        let wait = contained(|| self.search(node, &study)).unwrap_or_else(|error| {
            let cause = net::in_words(&error, node.config.limits.idle_seconds.0);
            warn!("study {id}: no prior from {}: {cause}", self.name);
            Some(AFTER_FAILURE)
        });
        node.store.write(|db| prior_searches::attempted(db, id, &self.name, wait))?;
        Ok(true)
    }

    /// Gives how long to wait before looking again. Only the pixels tell whether what came was a
    /// chest, and if it was not, the study before it is next.
    fn search(&self, node: &Node, study: &Study) -> Result<Option<Duration>> {
        // The archive would take these as wildcards, or as several values.
        let patient_id = study.identity.text(tags::PATIENT_ID);
        if patient_id.is_empty() || patient_id.contains(['*', '?', '\\']) {
            return Ok(None);
        }
        let received = CLASSES.into_iter().flat_map(|class| {
            TRANSFER_SYNTAXES.map(|syntax| Proposal {
                class,
                transfer_syntaxes: vec![syntax],
                is_received: true,
            })
        });
        let proposals: Vec<_> =
            [FIND, GET, MOVE].map(Proposal::uncompressed).into_iter().chain(received).collect();
        let mut association = self.archive.associate(&proposals)?;
        let mut wait = None;
        for earlier in earlier_studies(&mut association, study)? {
            let uid = earlier.text(tags::STUDY_INSTANCE_UID);
            match node.store.read(|db| prior_searches::stored(db, uid))? {
                Some((true, _)) => {}
                Some((false, true)) => wait = Some(WHILE_ANALYSED),
                None if self.fetch(node, &mut association, uid)? => {
                    info!("study {}: fetched an earlier study from {}", study.id, self.name);
                    wait = Some(WHILE_ANALYSED);
                }
                Some((false, false)) | None => continue,
            }
            break;
        }
        association.release();
        Ok(wait)
    }

    /// Whether any image came.
    fn fetch(&self, node: &Node, association: &mut Association, study_uid: &str) -> Result<bool> {
        let of_study = |wanted| query("SERIES", wanted).with(tags::STUDY_INSTANCE_UID, study_uid);
        let all = find(
            association,
            &of_study(&[tags::SERIES_INSTANCE_UID, tags::MODALITY, tags::BODY_PART_EXAMINED]),
        )?;
        let may_be_chest = |series: &&Header| {
            let stated = series.tags();
            matches!(stated.modality.as_deref(), Some("CR" | "DX"))
                && Refusal::from_tags(&stated).is_none()
        };
        let (mut images, mut failure) = (0, None);
        for series in
            all.iter().filter(may_be_chest).filter_map(|it| it.text(tags::SERIES_INSTANCE_UID))
        {
            let request = of_study(&[]).with(tags::SERIES_INSTANCE_UID, series);
            let fetched = if association.takes(GET) {
                association.get(GET, &request, |incoming| {
                    self.take(node, study_uid, incoming, &mut images)
                })
            } else {
                node.await_prior(study_uid);
                association.move_to(self.archive.own_title(), MOVE, &request)
            };
            failure =
                fetched.err().map(anyhow::Error::downcast::<NothingSent>).transpose()?.or(failure);
        }
        let has_come = node.store.read(|db| prior_searches::stored(db, study_uid))?.is_some();
        // An older study must not stand in for one that the archive may send the next time.
        failure.filter(|_| !has_come).map_or(Ok(has_come), |failure| Err(failure.into()))
    }

    /// Gives the status to answer with. `images` counts those of the study.
    fn take(
        &self,
        node: &Node,
        study_uid: &str,
        incoming: Incoming,
        images: &mut usize,
    ) -> Result<u16> {
        let Incoming { command, transfer_syntax, channel } = incoming;
        let [class, uid] = [tags::AFFECTED_SOP_CLASS_UID, tags::AFFECTED_SOP_INSTANCE_UID]
            .map(|tag| command.uid(tag));
        if str::from_utf8(class).map(unpadded) == Ok(RAW) {
            return channel.data_set(|_| Ok(())).map(|()| 0);
        }
        *images += 1;
        ensure!(*images <= MAX_IMAGES, "the earlier study has over {MAX_IMAGES} images");
        let mut upload = Upload::new(node).of_study(Some(study_uid.to_owned())).of_prior();
        upload.write(&file_header(class, uid, transfer_syntax))?;
        channel.data_set(|bytes| upload.write(bytes))?;
        Ok(upload.finish(&self.name).map_or_else(|refusal| refusal.status(), |_| 0))
    }
}

/// The same patient's, latest first.
fn earlier_studies(association: &mut Association, study: &Study) -> Result<Vec<Identity>> {
    let wanted = [
        tags::STUDY_INSTANCE_UID,
        tags::STUDY_DATE,
        tags::STUDY_TIME,
        tags::PATIENT_NAME,
        tags::ISSUER_OF_PATIENT_ID,
        tags::PATIENT_BIRTH_DATE,
        tags::PATIENT_SEX,
    ];
    let (own, patient_id) = (&study.identity, study.identity.text(tags::PATIENT_ID));
    let request = query("STUDY", &wanted)
        .with(tags::PATIENT_ID, patient_id)
        .with_any(tags::SPECIFIC_CHARACTER_SET, (!patient_id.is_ascii()).then_some(UTF_8));
    let mut found: Vec<_> = find(association, &request)?.iter().map(Identity::of).collect();
    let taken =
        |identity: &Identity| Some((identity.date(tags::STUDY_DATE)?, identity.study_time()));
    let own_time = taken(own).unwrap_or((clock::local(study.first_received).date_naive(), None));
    found.retain(|other| {
        taken(other).is_some_and(|time| time < own_time)
            && !["", own.text(tags::STUDY_INSTANCE_UID)]
                .contains(&other.text(tags::STUDY_INSTANCE_UID))
            && other.patient().is_same_patient(&own.patient())
    });
    found.sort_by_key(|other| Reverse(taken(other)));
    found.truncate(MAX_STUDIES);
    Ok(found)
}

fn query(level: &str, wanted: &[Tag]) -> Dataset {
    let level = Dataset::new().with(tags::QUERY_RETRIEVE_LEVEL, level);
    wanted.iter().fold(level, |query, &tag| query.with(tag, ""))
}

fn find(association: &mut Association, query: &Dataset) -> Result<Vec<Header>> {
    let matches = association.find(FIND, query)?;
    Ok(matches.iter().map(|bytes| radiograph::parse_attributes(bytes)).collect::<Result<_, _>>()?)
}
