use std::fs;
use std::path::Path;

use image::imageops::{invert, rotate90, rotate180};
use image::{GrayImage, Luma, Rgb, RgbImage};
use plainfilm_tests::{Finished, binary, composite, draft, run};
use serde_json::json;

const INTERFACE_IDS: &str = "enlarged_cardiomediastinum cardiomegaly lung_opacity lung_lesion edema \
    consolidation pneumonia atelectasis pneumothorax pleural_effusion pleural_other fracture support_devices";

fn draft_in(arguments: &str, folder: &Path) -> Finished {
    run(binary("plainfilm", &format!("draft --json {arguments}")).current_dir(folder))
}

#[test]
fn the_sample_leads_with_its_report_and_folds_the_rest() {
    let [short, long] = ["", "--details"].map(|option| {
        run(&mut binary("plainfilm", &format!("draft --sample {option}"))).expect_code(0).stdout
    });
    for text in [&short, &long] {
        assert!(text.starts_with("Sample: a composite of normal chests"), "{text}");
        assert_eq!(text.lines().nth(2), Some("FINDINGS"), "{text}");
        assert!(text.contains("Unreviewed draft for research use"), "{text}");
        assert!(!text.contains('\u{1b}'), "colour in a pipe");
    }
    assert!(short.lines().count() < 20 && short.contains("were not assessed"), "{short}");
    for detail in ["cardiomegaly", "%", "NOT ASSESSED"] {
        assert!(long.contains(detail) && !short.contains(detail), "{detail}");
    }
}

#[test]
fn the_sample_drafts_as_a_normal_chest() {
    let answer = draft("", ["--sample"]).remove(0);
    for (id, finding) in answer["findings"].as_object().unwrap() {
        let state = finding["state"].as_str().unwrap();
        assert!(["absent", "omitted", "not_assessed"].contains(&state), "{id} is {state}");
    }
    assert_eq!((&answer["quality"], &answer["likely_normal"]), (&json!([]), &json!(true)));
    let ratio = answer["measurements"]["cardiothoracic_ratio"].as_f64().unwrap();
    assert!((0.38..0.5).contains(&ratio), "{ratio}");
}

#[test]
fn every_finding_has_a_probability_and_open_ones_are_listed() {
    let [answer] = &draft("", ["--sample"])[..] else { panic!("not one answer") };
    assert_eq!((&answer["status"], &answer["reason"]), (&json!("drafted"), &json!(null)));
    for id in INTERFACE_IDS.split(' ') {
        assert!(
            (0.0..=1.0).contains(&answer["findings"][id]["probability"].as_f64().unwrap()),
            "{id}"
        );
    }
    for state in ["undecided", "not_assessed"] {
        let findings = answer["findings"].as_object().unwrap().iter();
        let ids: Vec<_> =
            findings.filter(|(_, finding)| finding["state"] == state).map(|(id, _)| id).collect();
        assert_eq!(answer[state], json!(ids));
    }
}

#[test]
fn setting_a_finding_changes_the_text_and_keeps_the_probability() {
    let [present, omitted] = ["present:left:severe", "omitted"]
        .map(|state| draft(&format!("--set pneumothorax={state}"), ["--sample"]).remove(0));
    assert!(present["report"].as_str().unwrap().to_lowercase().contains("large left"));
    let first_item = present["impression"].as_str().unwrap().lines().next().unwrap();
    assert!(first_item.ends_with("Large left pneumothorax."), "{first_item}");
    assert!(!omitted["report"].as_str().unwrap().contains("neumothora"));
    let [present, omitted] =
        [present, omitted].map(|answer| answer["findings"]["pneumothorax"].clone());
    assert_eq!(present["modifiers"], json!(["left", "severe"]));
    assert_eq!(present["probability"], omitted["probability"]);
}

#[test]
fn a_mistyped_finding_is_a_wrong_call_with_the_nearest_name() {
    let finished =
        run(&mut binary("plainfilm", "draft --sample --set cardiomegally=present")).expect_code(2);
    assert_eq!(
        finished.stderr,
        "plainfilm: \"cardiomegally=present\": unknown finding; did you mean cardiomegaly?\n"
    );
    assert_eq!(finished.stdout, "");
}

#[test]
fn each_bad_file_gets_one_line_and_the_others_their_answers() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    composite().save(path("good.png")).unwrap();
    composite().save(path("cut.jpg")).unwrap();
    fs::write(path("cut.jpg"), &fs::read(path("cut.jpg")).unwrap()[..2000]).unwrap();
    fs::write(path("text\u{1b}[2J.dcm"), "no image here").unwrap();
    fs::create_dir(path("empty")).unwrap();

    let finished = draft_in("missing.png cut.jpg text\u{1b}[2J.dcm empty good.png", folder.path())
        .expect_code(1);
    let statuses: Vec<_> = finished.json().iter().map(|answer| answer["status"].clone()).collect();
    assert_eq!(statuses, ["failed", "failed", "failed", "failed", "drafted"]);
    let expected = [
        "plainfilm: missing.png: no such file",
        "plainfilm: cut.jpg: the file is truncated: it ends before the image does",
        "plainfilm: text\\u{1b}[2J.dcm: not an image: expected DICOM, PNG, JPEG, TIFF, BMP or WebP",
        "plainfilm: empty: the folder holds no images",
    ];
    assert_eq!(finished.stderr.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_folder_is_walked_and_one_study_joins_its_images() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    for name in ["a.png", "inner/b.png", "inner/.hidden.png"] {
        composite().save(folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join("README.TXT"), "notes").unwrap();
    assert_eq!(draft("", [folder.path(), &folder.path().join("a.png")]).len(), 2);
    let [study] = &draft("--one-study", [folder.path()])[..] else { panic!("not one answer") };
    assert_eq!(study["files"].as_array().unwrap().len(), 2);
}

#[test]
fn what_is_no_chest_gets_a_reason_and_no_report_whatever_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mut negative = composite();
    invert(&mut negative);
    negative.save(path("a.png")).unwrap();
    GrayImage::from_pixel(300, 300, Luma([90])).save(path("b.png")).unwrap();
    GrayImage::from_fn(300, 300, |x, y| Luma([(x * y / 7) as u8])).save(path("c.png")).unwrap();
    RgbImage::from_fn(300, 300, |x, y| Rgb([x as u8, y as u8, 30])).save(path("d.png")).unwrap();
    image::imageops::thumbnail(&composite(), 64, 64).save(path("e.png")).unwrap();

    let answers = draft_in("--set edema=absent .", folder.path()).expect_code(0).json();
    let reasons = ["negative", "blank", "whole chest", "colour", "fewer than 128 pixels"];
    assert_eq!(answers.len(), reasons.len());
    for (answer, reason) in answers.iter().zip(reasons) {
        assert_eq!(answer["status"], "not_analysed");
        assert!(answer["reason"].as_str().unwrap().contains(reason), "{answer}");
        assert_eq!([&answer["report"], &answer["findings"]], [&json!(null), &json!({})]);
    }
}

#[test]
fn a_draft_names_the_view_that_it_lacks_and_its_own_heat_maps_are_no_input() {
    let folder = tempfile::tempdir().unwrap();
    composite().save(folder.path().join("frontal.png")).unwrap();
    for _ in 0..2 {
        let arguments = "--one-study --writer findings --heat-maps maps . lateral.png";
        let answers = draft_in(arguments, folder.path()).expect_code(1).json();
        assert_eq!(answers[1]["files"], json!(["./frontal.png"]));
        assert_eq!(answers[1]["notes"], json!(["Left out lateral.png: no such file."]));
    }
}

#[test]
fn a_turned_film_is_set_upright() {
    let folder = tempfile::tempdir().unwrap();
    for (name, image) in [
        ("a.png", composite()),
        ("b.png", rotate90(&composite())),
        ("c.png", rotate180(&composite())),
    ] {
        image.save(folder.path().join(name)).unwrap();
    }
    let answers = draft_in(".", folder.path()).expect_code(0).json();
    for (answer, degrees) in answers[1..].iter().zip(["270", "180"]) {
        assert!(answer["notes"][0].as_str().unwrap().contains(degrees), "{answer}");
        let abnormal =
            |answer: &serde_json::Value| answer["abnormal_probability"].as_f64().unwrap();
        assert!((abnormal(answer) - abnormal(&answers[0])).abs() < 0.005);
    }
}

#[test]
fn heat_maps_are_coloured_overlays_that_replace_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        || draft("--sample --set cardiomegaly=present --heat-maps", [folder.path()]).remove(0);
    let (first, second) = (write(), write());
    assert!(
        first["heat_maps"]
            .as_array()
            .unwrap()
            .contains(&json!(folder.path().join("sample-cardiomegaly.png")))
    );
    assert_ne!(first["heat_maps"], second["heat_maps"]);

    let overlay = image::open(folder.path().join("sample-cardiomegaly.png")).unwrap().into_rgb8();
    let coloured = overlay.pixels().filter(|pixel| pixel[0].saturating_sub(pixel[2]) > 100).count();
    assert!((1..768 * 768 / 4).contains(&coloured), "{coloured} pixels are hot");
}

#[test]
fn an_image_that_memory_cannot_hold_costs_only_its_own_answer() {
    let folder = tempfile::tempdir().unwrap();
    composite().save(folder.path().join("chest.png")).unwrap();
    RgbImage::new(10_000, 10_000).save(folder.path().join("huge.png")).unwrap();
    let mut capped = std::process::Command::new("sh");
    capped.args(["-c", "ulimit -d 800000; exec \"$0\" draft --json huge.png chest.png"]);
    let capped = capped.arg(binary("plainfilm", "").get_program()).current_dir(&folder);
    let answers = run(capped.env("RAYON_NUM_THREADS", "2")).expect_code(1).json();
    assert_eq!([&answers[0]["status"], &answers[1]["status"]], ["failed", "drafted"]);
    assert!(answers[0]["reason"].as_str().unwrap().contains("2400 MB of memory"));
}
