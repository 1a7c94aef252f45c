//! Signed studies as a corpus for the host. See `docs/review.md`.

mod scrub;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use dicom_dictionary_std::tags;
use image::{ImageBuffer, Luma};
use plainfilm_models::findings::State;
use plainfilm_models::image::{Region, resample, turned};
use plainfilm_models::radiograph;
use plainfilm_models::reading::ChestView;
use serde_json::{Value, json};

use crate::log::complain;
use crate::store::revision::{Revision, Typed};
use crate::store::studies::{self, Study};
use crate::store::{Store, audit, images};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.jsonl";

pub fn export(store: &Store, out: &Path, size: u32) -> Result<ExitCode> {
    let is_empty = fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty || !out.exists(), "{} is not an empty folder", out.display());
    let mut signed = store.read(studies::signed_ids)?;
    ensure!(!signed.is_empty(), "no study is signed yet");
    fs::create_dir_all(out.join("images"))
        .with_context(|| format!("cannot create {}", out.display()))?;
    // Neither the order of the rows nor the files' times may tell which study came first.
    signed.sort_by_cached_key(|id| store.seed.uuid(&format!("order {id}")));

    let (mut rows, mut left_out, mut has_failed) = (Vec::new(), BTreeMap::<_, usize>::new(), false);
    for id in signed {
        let study = store.read(|db| studies::get(db, id))?;
        match fit_report(&study).map(|report| row(store, &study, report, out, size)) {
            Ok(Ok(row)) => rows.push(format!("{row}\n")),
            Ok(Err(error)) => {
                has_failed = true;
                complain(&format!("study {id}: {error:#}"));
            }
            Err(reason) => *left_out.entry(reason).or_default() += 1,
        }
    }
    store.write(|db| {
        audit::log(db, None, "exported for training", json!({"studies": rows.len()}))
    })?;
    fs::write(out.join(MANIFEST), rows.concat())
        .with_context(|| format!("cannot write {MANIFEST}"))?;
    for (reason, count) in left_out {
        complain(&format!("left out {count} {reason}"));
    }
    complain(&format!(
        "wrote {} studies. Text in the pixels and names typed in a report may remain: look before you share them",
        rows.len()
    ));
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The signed report, or why its findings cannot be taken as labels.
fn fit_report(study: &Study) -> Result<&Revision, &'static str> {
    let report = study.latest.as_ref().filter(|report| report.draft().is_some());
    match report.ok_or("that were reported by hand")? {
        _ if study.conflict => Err("whose UID another patient has too"),
        report if report.addendum.is_some() => {
            Err("with an addendum, which may overturn the findings")
        }
        report => Ok(report),
    }
}

fn row(store: &Store, study: &Study, report: &Revision, out: &Path, size: u32) -> Result<Value> {
    let identity = &study.identity;
    // The same in every export, so that a patient stays on one side of the host's split.
    let pseudonym = |kind: &str, key: &str| {
        format!("{:032x}", store.seed.uuid(&format!("export {kind} {key}")))
    };
    let name =
        pseudonym("study", &format!("{} {}", study.id, identity.text(tags::STUDY_INSTANCE_UID)));
    let patient = match identity.text(tags::PATIENT_ID) {
        "" => identity.patient_key(),
        id => id.to_owned(),
    };
    let mut views = Vec::new();
    for image in store.read(|db| images::of_study(db, study.id))? {
        if let Some(chest) = image.chest().filter(|_| report.images.contains(&image.id)) {
            let path = format!("images/{name}-{}.png", views.len() + 1);
            write_png(&store.image_file(image.id), chest, size, &out.join(&path))?;
            views.push(
                json!({"path": path, "view": if chest.lateral { "lateral" } else { "frontal" }}),
            );
        }
    }
    let entries = report.draft().into_iter().flat_map(|draft| &draft.findings);
    let known = entries.filter(|entry| {
        // A person omits a finding to describe it in their own words.
        !matches!(entry.state(), State::NotAssessed | State::Omitted)
            && report.contradictions.iter().all(|doubt| doubt.finding != entry.id)
    });
    let scrubbed = |text| scrub::scrubbed(text, identity, report.signer.as_deref());
    let typed = Typed {
        findings: scrubbed(&report.typed.findings),
        impression: scrubbed(&report.typed.impression),
    };
    let clean = Revision { typed, ..report.clone() };
    Ok(json!({
        "format": FORMAT,
        "study": name,
        "patient": pseudonym("patient", &patient),
        "images": views,
        "findings": known.map(|entry| (entry.id.to_string(), entry.finding.to_string())).collect::<Value>(),
        "report": clean.findings_text(),
        "impression": clean.impression(),
    }))
}

/// Pixels alone, so that no tag can come along.
fn write_png(source: &Path, chest: &ChestView, size: u32, target: &Path) -> Result<()> {
    let picture = turned(radiograph::read(source)?.picture, chest.turns);
    let longer = picture.width.max(picture.height).max(size);
    let reduced = |side: u32| (u64::from(side) * u64::from(size)).div_ceil(longer.into()) as u32;
    let (width, height) = (reduced(picture.width), reduced(picture.height));
    let pixels = resample(&picture, Region::WHOLE, width as usize, height as usize);
    let image =
        ImageBuffer::<Luma<u16>, _>::from_raw(width, height, pixels).expect("the sizes agree");
    image.save(target).with_context(|| format!("cannot write {}", target.display()))
}
