//! A patient's earlier studies.

use std::cmp::Reverse;

use anyhow::Result;
use dicom_dictionary_std::tags;
use rusqlite::{Connection, params};

use super::filing::FETCHED;
use super::studies::{self, Study};
use super::worklist::folded;
use crate::clock;

/// Of one patient ID.
const MAX_CANDIDATES: u32 = 50;

/// Those that have a frontal view, latest first. One that a person dismissed is no prior.
pub fn of(db: &Connection, study: &Study) -> Result<Vec<Study>> {
    let taken = |study: &Study| {
        let received = clock::local(study.first_received).date_naive();
        let date = study.identity.date(tags::STUDY_DATE).unwrap_or(received);
        (date, study.identity.study_time(), study.first_received)
    };
    let mut query = db.prepare_cached(
        "SELECT study FROM worklist WHERE patient = ? AND patient != '' AND frontals
         ORDER BY received DESC LIMIT ?",
    )?;
    let id = folded(study.identity.text(tags::PATIENT_ID));
    let ids = query.query_map(params![id, MAX_CANDIDATES], |row| row.get(0))?;
    let mut priors = ids.map(|id| studies::get(db, id?)).collect::<Result<Vec<_>>>()?;
    let patient = study.identity.patient();
    priors.retain(|prior| {
        taken(prior) < taken(study)
            && prior.dismissed.as_deref().is_none_or(|reason| reason == FETCHED)
            && prior.identity.patient().is_same_patient(&patient)
    });
    priors.sort_by_key(|prior| Reverse(taken(prior)));
    Ok(priors)
}
