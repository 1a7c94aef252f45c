//! A split's studies, taken through the same code as on the device.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use plainfilm_models::reading::{Analyser, Analysis, Refusal, StudyScores, study_scores};

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use crate::corpus::{ImageFile, Split, Study};
use crate::progress;

pub struct Scored<'a> {
    pub study: &'a Study,
    pub scores: StudyScores,
}

pub struct Scoring<'a> {
    pub scored: Vec<Scored<'a>>,
    pub refused: Vec<(&'a Study, Refusal)>,
}

pub fn score<'a>(analyser: &Analyser, studies: &'a [Study], split: Split) -> Result<Scoring<'a>> {
    let chosen =
        |study: &&Study| study.split == split && study.images.iter().any(|image| !image.lateral);
    let studies: Vec<&Study> = studies.iter().filter(chosen).collect();
    let bar = progress::bar("scoring", studies.len());
    let analyse = |image: &ImageFile| {
        let analysed = || analyser.analyse(&analyser.read(&image.path)?);
        analysed().with_context(|| image.path.display().to_string())
    };
    let analyse_study = |study: &&Study| {
        bar.inc(1);
        study.images.iter().map(analyse).collect::<Result<Vec<Analysis>>>()
    };
    let analysed = studies.par_iter().map(analyse_study).collect::<Result<Vec<_>>>()?;

    let mut scoring = Scoring { scored: Vec::new(), refused: Vec::new() };
    for (study, images) in studies.into_iter().zip(analysed) {
        match study_scores(images.iter()) {
            Ok(scores) => scoring.scored.push(Scored { study, scores }),
            Err(refusal) => scoring.refused.push((study, refusal)),
        }
    }
    Ok(scoring)
}

/// Groups items by patient, which is the unit that intervals resample.
pub fn by_patient<'a, T>(items: impl IntoIterator<Item = (&'a Study, T)>) -> Vec<Vec<T>> {
    let mut patients: BTreeMap<&str, Vec<T>> = BTreeMap::new();
    for (study, item) in items {
        patients.entry(&study.patient).or_default().push(item);
    }
    patients.into_values().collect()
}
