//! Films that do not look like those of training, and pictures that are no plain film.

use std::fs;
use std::path::{Path, PathBuf};

use plainfilm_tests::{composite, draft, in_data, peer, run};
use serde_json::{Value, json};

/// The first of the films that radiologists called normal.
fn normal_films(count: usize) -> Vec<PathBuf> {
    let labels = in_data("nih-experts/all_findings_expert_labels_test_labels.csv");
    let labels = fs::read_to_string(labels).unwrap();
    let rows = labels.lines().map(|line| Vec::from_iter(line.split(',')));
    let film = |row: Vec<&str>| in_data("nih-experts/images").join(row[0]).with_extension("jpg");
    rows.filter(|row| row[2] == "NO").map(film).take(count).collect()
}

/// The answers for the films as they are, and for each of their changes.
fn drafted<const N: usize>(films: &[PathBuf], changes: [&str; N]) -> (Vec<Value>, [Vec<Value>; N]) {
    let folder = tempfile::tempdir().unwrap();
    let masks = folder.path().join("masks");
    let plain = draft(&format!("--masks {}", masks.display()), films);
    let changed = |change: &str| {
        let own = folder.path().join(change);
        run(peer("other_hospitals.py").arg(change).arg(&own).arg(&masks).args(films))
            .expect_code(0);
        draft(
            "",
            films.iter().map(|film| own.join(film.file_name().unwrap()).with_extension("png")),
        )
    };
    (plain, changes.map(changed))
}

fn count(answers: &[Value], finding: &str, states: &[&str]) -> usize {
    let has = |answer: &&Value| states.iter().any(|&it| answer["findings"][finding]["state"] == it);
    answers.iter().filter(has).count()
}

fn mirrored(answers: &[Value]) -> usize {
    answers.iter().filter(|answer| answer["quality"].to_string().contains("mirrored")).count()
}

#[test]
#[ignore = "needs the real data"]
fn real_data_from_intensive_care_seldom_has_a_pneumothorax_and_often_a_consolidation() {
    let answers = draft("", [in_data("bedside/images")]);
    let found = [
        count(&answers, "pneumothorax", &["present"]),
        count(&answers, "pneumothorax", &["present", "undecided"]),
        count(&answers, "consolidation", &["present"]),
        mirrored(&answers),
    ];
    let [asserted, raised, consolidated, mirrored] = found.map(|it| 100 * it / answers.len());
    assert!(asserted <= 4 && raised <= 20 && consolidated >= 25 && mirrored <= 2, "{found:?}");
}

#[test]
#[ignore = "needs the real data"]
fn real_data_with_cables_or_marks_gains_no_pneumothorax_and_seldom_a_device() {
    let (plain, changed) = drafted(&normal_films(16), ["bedside", "marks"]);
    for answers in changed {
        assert!(answers.iter().all(|answer| answer["status"] == "drafted"));
        for (finding, most) in [("pneumothorax", 0), ("support_devices", 1)] {
            let [before, after] = [&plain, &answers].map(|it| count(it, finding, &["present"]));
            assert!(after <= before + most, "{finding}: {before}, then {after}");
        }
    }
}

#[test]
#[ignore = "needs the real data"]
fn real_data_with_a_collapsed_or_a_white_lung_has_it_on_its_side() {
    let (_, changed) = drafted(&normal_films(12), ["tension", "white_lung"]);
    for (answers, finding) in changed.iter().zip(["pneumothorax", "pleural_effusion"]) {
        let is_named = |answer: &&Value| {
            let found = &answer["findings"][finding];
            found["state"] == "present" && found["modifiers"][0] == "left"
        };
        let (named, mirrored) = (answers.iter().filter(is_named).count(), mirrored(answers));
        assert!(named >= 11 && mirrored == 0, "{finding}: {named} named and {mirrored} mirrored");
    }
}

#[test]
#[ignore = "needs the real data"]
fn real_data_as_a_pair_or_a_photograph_is_refused_with_the_cause() {
    let (_, changed) = drafted(&normal_films(4), ["pair", "photograph"]);
    for (answers, cause) in changed.iter().zip(["more than one chest", "photograph"]) {
        for answer in answers {
            assert!(
                answer["reason"].as_str().is_some_and(|it| it.contains(cause)),
                "{}",
                answer["reason"]
            );
        }
    }
}

/// One study of DICOM files with these attributes. `other.png` is a chest unlike `chest.png`.
fn study(folder: &Path, files: Value) -> Value {
    let mut other = composite();
    other
        .enumerate_pixels_mut()
        .filter(|(x, y, _)| (60..72).contains(x) && (90..102).contains(y))
        .for_each(|it| it.2.0 = [255]);
    other.save(folder.join("other.png")).unwrap();
    composite().save(folder.join("chest.png")).unwrap();
    run(peer("dicom_files.py").arg(files.to_string()).current_dir(folder)).expect_code(0);
    draft("--one-study", files.as_object().unwrap().keys().map(|name| folder.join(name))).remove(0)
}

#[test]
fn an_original_outranks_what_was_made_from_it() {
    let folder = tempfile::tempdir().unwrap();
    let alone = study(folder.path(), json!({"a.dcm": {}}));
    let copy = json!({"image": "other.png", "ImageType": ["DERIVED", "SECONDARY"]});
    let bones = json!({"image": "other.png", "ImageType": ["DERIVED", "PRIMARY"], "SeriesDescription": "PA bone"});
    for derived in [&copy, &bones] {
        let both = study(folder.path(), json!({"a.dcm": derived, "b.dcm": {}}));
        assert_eq!(both["findings"], alone["findings"]);
        assert!(both["notes"][0].as_str().unwrap().contains("only the original is read"), "{both}");
    }
    assert_eq!(study(folder.path(), json!({"a.dcm": copy}))["status"], "drafted");
    assert_eq!(study(folder.path(), json!({"a.dcm": bones}))["status"], "not_analysed");
}

#[test]
fn a_special_view_is_named_and_denies_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let denials = |answer: &Value| {
        answer["findings"]
            .as_object()
            .unwrap()
            .values()
            .filter(|it| it["state"] == "absent")
            .count()
    };
    assert!(denials(&study(folder.path(), json!({"a.dcm": {"ViewPosition": "PA"}}))) > 0);
    let lying = study(folder.path(), json!({"a.dcm": {"ViewPosition": "LLD"}}));
    assert!(lying["notes"].to_string().contains("decubitus"), "{lying}");
    assert_eq!(
        (denials(&lying), &lying["measurements"]["cardiothoracic_ratio"]),
        (0, &Value::Null)
    );
}
