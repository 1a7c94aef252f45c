//! A patient's earlier studies.

use anyhow::Result;
use dicom_dictionary_std::tags;
use rusqlite::Connection;

use super::studies::{self, Study};
use super::worklist::{folded, taken};

/// Of one patient ID, which a unit may have given to many.
const MAX_CANDIDATES: u32 = 500;
const MAX_PRIORS: usize = 50;

/// Those that have a frontal view, latest first. One that a person dismissed is no prior, and nor is
/// one that may be somebody else's.
pub fn of(db: &Connection, study: &Study) -> Result<Vec<Study>> {
    let mut query = db.prepare_cached(
        "SELECT study FROM worklist WHERE patient = ? AND patient != '' AND taken < ? AND frontals
         ORDER BY taken DESC LIMIT ?",
    )?;
    let (id, patient) = (folded(study.identity.text(tags::PATIENT_ID)), study.identity.patient());
    let mut priors = Vec::new();
    for id in query.query_map((id, taken(study), MAX_CANDIDATES), |row| row.get(0))? {
        let prior = studies::get(db, id?)?;
        if prior.counts()
            && !prior.is_in_doubt()
            && prior.identity.patient().is_same_patient(&patient)
        {
            priors.push(prior);
        }
        if priors.len() == MAX_PRIORS {
            break;
        }
    }
    Ok(priors)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::identity::Identity;
    use crate::store::{Store, ownership, worklist};

    #[test]
    fn the_latest_of_many_is_the_prior_in_whatever_order_they_came() {
        let folder = tempfile::tempdir().unwrap();
        let find = |db: &Connection| {
            let add = |year: u32| {
                let patient = Identity::typed(&format!("1.{year}"), "Roe^Al", "71");
                let dated = patient.with_patient(&[(tags::STUDY_DATE, &format!("{year}0301"))]);
                worklist::refresh(db, ownership::new_study(db, &dated)?.id)
            };
            let all = (1950..=2026).rev().map(add).collect::<Result<Vec<_>>>()?;
            db.execute("UPDATE worklist SET frontals = 1, received = study", [])?;
            Ok([of(db, &all[0])?[0].id, all[1].id])
        };
        let [found, latest] = Store::open(folder.path()).unwrap().write(find).unwrap();
        assert_eq!(found, latest);
    }
}
