//! A hospital's own manifest, as a table or as JSON Lines. `plainfilm export-training` writes one too.

mod entry;
mod files;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dicom_dictionary_std::tags;
use plainfilm_models::radiograph;
use rayon::prelude::{IntoParallelIterator, IntoParallelRefMutIterator, ParallelIterator};

use self::entry::{Entry, Picture, identifier};
use super::{Image, Reading, Source, Split, Study};

/// Of the patients: validation, and test.
const HELD_OUT: [f64; 2] = [0.15, 0.1];

pub fn read(folder: &Path, reading: &Reading) -> Result<Vec<Study>> {
    let (file, mut entries) = files::read(folder, reading)?;
    let at = |line: u64| format!("{}, line {line}", file.display());
    entries
        .par_iter_mut()
        .try_for_each(|entry| fill_from_header(entry, folder).with_context(|| at(entry.line)))?;
    check_blanks(&entries, reading).with_context(|| file.display().to_string())?;

    let (mut merged, mut given_splits) = (BTreeMap::<_, Entry>::new(), HashMap::new());
    for entry in entries {
        given_splits.extend(entry.split.map(|split| (entry.patient.clone(), split)));
        let line = entry.line;
        match merged.get_mut(&(entry.study.clone(), entry.patient.clone())) {
            Some(earlier) => earlier.merge(entry, reading.scheme).with_context(|| at(line))?,
            None => drop(merged.insert((entry.study.clone(), entry.patient.clone()), entry)),
        }
    }
    // Many hospitals count each patient's studies from 1.
    let are_ids_shared =
        merged.keys().zip(merged.keys().skip(1)).any(|(one, next)| one.0 == next.0);
    let study = |(_, entry): (_, Entry)| {
        let patient = format!("site-{}", entry.patient);
        let text = [&entry.report, &entry.impression].map(String::as_str).join("\n\n");
        let text = Some(text.trim()).filter(|text| !text.is_empty() && !entry.is_exported);
        let image = |picture: Picture| Image {
            path: folder.join(picture.path),
            lateral: picture.lateral == Some(true),
        };
        Study {
            source: Source::Site,
            id: if are_ids_shared {
                format!("{}-{}", entry.patient, entry.study)
            } else {
                entry.study
            },
            split: entry
                .split
                .or(given_splits.get(&entry.patient).copied())
                .unwrap_or_else(|| Split::by_hash(&patient, HELD_OUT)),
            patient,
            images: entry.pictures.into_iter().map(image).collect(),
            labels: reading.labels(Some(entry.labels), text),
            boxes: Vec::new(),
            report: Some(entry.report).filter(|report| !report.is_empty()),
            impression: entry.impression,
            groups: Vec::new(),
        }
    };
    Ok(merged.into_par_iter().map(study).collect())
}

/// A DICOM file can say for itself what the manifest leaves out.
fn fill_from_header(entry: &mut Entry, folder: &Path) -> Result<()> {
    for picture in &mut entry.pictures {
        let is_plain = picture.path.extension().is_some_and(|it| {
            ["png", "jpg", "jpeg"].iter().any(|own| it.eq_ignore_ascii_case(own))
        });
        if is_plain
            || !entry.patient.is_empty() && !entry.study.is_empty() && picture.lateral.is_some()
        {
            continue;
        }
        // One that does not read is for `check` to list.
        let Ok(Some(header)) = radiograph::read_header(&folder.join(&picture.path)) else {
            continue;
        };
        picture.lateral =
            picture.lateral.or_else(|| super::is_lateral(&header.text(tags::VIEW_POSITION)?));
        for (field, tag) in
            [(&mut entry.patient, tags::PATIENT_ID), (&mut entry.study, tags::STUDY_INSTANCE_UID)]
        {
            if field.is_empty() {
                *field = identifier(&header.text(tag).unwrap_or_default())?;
            }
        }
    }
    ensure!(
        !entry.patient.is_empty(),
        "neither a patient column nor a DICOM header says whose this is, and the splits are by patient"
    );
    if entry.study.is_empty() {
        entry.study = entry.pictures[0].path.with_extension("").display().to_string();
    }
    Ok(())
}

/// A column of ones and blanks may mean "else no" or "else not known".
fn check_blanks(entries: &[Entry], reading: &Reading) -> Result<()> {
    let bare =
        || entries.iter().filter(|entry| entry.report.is_empty() && entry.impression.is_empty());
    if bare().count() == entries.len()
        && bare().all(|entry| entry.labels.iter().all(Option::is_none))
    {
        bail!("it has neither reports nor labels; docs/data.md lists the columns");
    }
    for (place, kind) in reading.scheme.kinds().iter().enumerate() {
        let has = |wanted: Option<bool>| {
            bare().any(|entry| entry.labels[place].and_then(|it| it.target.is_raised()) == wanted)
        };
        ensure!(
            !(has(Some(true)) && has(None)) || has(Some(false)),
            "{} has only positives and blanks, and a blank means \"not known\"; write 0 where it is absent",
            kind.id
        );
    }
    Ok(())
}
