use std::fs;

use image::imageops::{crop_imm, flip_horizontal, replace, rotate90};
use image::{GrayImage, Luma};
use plainfilm_tests::node::Site;
use plainfilm_tests::{composite, draft, in_data};
use serde_json::{Value, json};

fn drafted(site: &Site, name: &str, image: &GrayImage, options: &str) -> Value {
    let file = site.path(&format!("{name}.png"));
    image.save(&file).unwrap();
    draft(options, ["--bundle".into(), site.path("own.bundle"), file]).remove(0)
}

fn ratio(answer: &Value) -> Option<f64> {
    answer["measurements"]["cardiothoracic_ratio"].as_f64()
}

/// The last printed digit of a probability or of the ratio may differ.
fn assert_same_but_for_rounding(a: &Value, b: &Value) {
    for (id, finding) in a["findings"].as_object().unwrap() {
        let [mut own, mut other] = [finding, &b["findings"][id]].map(Value::clone);
        let [p, q] = [&mut own, &mut other].map(|it| it["probability"].take().as_f64());
        assert!(own == other && (p.unwrap_or(2.0) - q.unwrap_or(2.0)).abs() < 1.5e-6, "{id}");
    }
    assert!((ratio(a).unwrap() - ratio(b).unwrap()).abs() < 1.5e-3);
}

fn mask(site: &Site, name: &str, structure: &str) -> GrayImage {
    image::open(site.path(&format!("masks/{name}-{structure}.png"))).unwrap().into_luma8()
}

fn overlap(a: &GrayImage, b: &GrayImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    let area = |mask: &GrayImage| mask.iter().filter(|&&pixel| pixel == 255).count();
    let shared = a.iter().zip(b.iter()).filter(|&(a, b)| a & b == 255).count();
    2.0 * shared as f64 / (area(a) + area(b)) as f64
}

#[test]
fn what_could_lie_off_the_image_is_named_and_not_denied() {
    let (site, chest) = (Site::new(""), composite());
    site.ask_only(&[]);
    let whole = drafted(&site, "whole", &chest, "");
    assert_eq!(whole["quality"], json!([]));
    assert_eq!(whole["findings"]["pneumothorax"]["state"], "absent");
    for (flaw, [x, y, width, height], hidden) in [
        ("apex_cut_off", [0, 56, 256, 200], "pneumothorax"),
        ("base_cut_off", [0, 0, 256, 170], "pleural_effusion"),
        ("side_cut_off", [56, 0, 200, 256], "pneumothorax"),
    ] {
        let cut = crop_imm(&chest, x, y, width, height).to_image();
        let answer = drafted(&site, flaw, &cut, "");
        assert_eq!(answer["quality"], json!([flaw]));
        assert!(answer["report"].as_str().unwrap().contains("not fully included"), "{answer}");
        assert_ne!(answer["findings"][hidden]["state"], "absent", "{flaw}");
    }
}

#[test]
fn a_border_with_labels_in_it_changes_no_finding() {
    let (site, chest) = (Site::new(""), composite());
    let is_label =
        |x, y| (8..20).contains(&y) && x % 7 < 4 || (310..325).contains(&x) && y % 90 < 12;
    let mut bordered = GrayImage::from_fn(336, 336, |x, y| Luma([255 * u8::from(is_label(x, y))]));
    replace(&mut bordered, &chest, 40, 40);
    let [plain, bordered] = [chest, bordered].map(|image| drafted(&site, "either", &image, ""));
    assert_same_but_for_rounding(&bordered, &plain);
}

#[test]
fn masks_lie_as_the_file_does_and_keep_the_patients_sides() {
    let (site, chest) = (Site::new(""), composite());
    let options = format!("--masks {}", site.path("masks").display());
    let plain = drafted(&site, "plain", &chest, &options);
    assert!(ratio(&plain).is_some_and(|ratio| (0.4..0.52).contains(&ratio)), "{plain}");
    let left_lung = mask(&site, "plain", "left_lung");
    assert_eq!([left_lung[(190, 110)][0], left_lung[(70, 110)][0]], [255, 0]);

    let turned = drafted(&site, "turned", &rotate90(&chest), &options);
    assert_eq!((&turned["quality"], ratio(&turned)), (&json!([]), ratio(&plain)));
    assert!(overlap(&mask(&site, "turned", "left_lung"), &rotate90(&left_lung)) > 0.99);

    let mirrored = drafted(&site, "mirrored", &flip_horizontal(&chest), &options);
    assert_eq!(mirrored["quality"], json!(["mirrored"]));
    assert!(overlap(&mask(&site, "mirrored", "left_lung"), &flip_horizontal(&left_lung)) > 0.95);
}

#[test]
#[ignore = "needs the Python peers"]
fn tags_set_a_mirrored_image_right_and_withhold_the_ratio_from_an_ap_one() {
    let site = Site::new("");
    site.make(json!({
        "plain.dcm": {},
        "ap.dcm": {"ViewPosition": "AP"},
        "tagged.dcm": {"flipped": true, "PatientOrientation": ["R", "F"]},
        "wrongly-tagged.dcm": {"PatientOrientation": ["R", "F"]},
    }));
    let options = format!("--masks {}", site.path("masks").display());
    let [plain, ap, tagged, wrongly_tagged] = ["plain", "ap", "tagged", "wrongly-tagged"]
        .map(|name| draft(&options, [site.path(&format!("{name}.dcm"))]).remove(0));
    assert_eq!((ratio(&plain).is_some(), ratio(&ap)), (true, None));
    assert_eq!(tagged["quality"], json!([]));
    assert_same_but_for_rounding(&tagged, &plain);
    let hearts = ["tagged", "plain"].map(|name| mask(&site, name, "heart"));
    assert!(overlap(&hearts[0], &flip_horizontal(&hearts[1])) > 0.99);
    assert_eq!(wrongly_tagged["quality"], json!(["mirrored"]));
}

#[test]
#[ignore = "needs the real data and the Python peers"]
fn only_an_adults_real_age_outranks_a_childs_pixels() {
    let (site, child) = (Site::new(""), in_data("children/IM-0031-0001.jpg"));
    let born = |date: &str| json!({"image": child, "PatientBirthDate": date});
    site.make(json!({"none.dcm": born(""), "placeholder.dcm": born("19000101"), "adult.dcm": born("19800506")}));
    let answer = |name| draft("", [site.path(name)]).remove(0);
    for name in ["none.dcm", "placeholder.dcm"] {
        let answer = answer(name);
        assert!(answer["reason"].as_str().is_some_and(|it| it.contains("child")), "{answer}");
    }
    assert_eq!(answer("adult.dcm")["status"], "drafted");
}

#[test]
#[ignore = "needs the real data"]
fn abdomens_and_kinds_of_image_that_were_never_trained_on_are_refused() {
    let table = fs::read_to_string(in_data("unifesp/parts.csv")).unwrap();
    let is_wanted = |row: &&str| {
        [",abdomen", ",knee", ",sinus", ",clavicle"].iter().any(|it| row.ends_with(it))
    };
    let names = table.lines().filter(is_wanted).filter_map(|row| row.split(',').next());
    let answers = draft("", names.map(|name| in_data("unifesp/images").join(name)));
    let passed = Vec::from_iter(answers.iter().filter(|answer| answer["status"] != "not_analysed"));
    assert!(answers.len() > 100 && passed.len() <= 1, "{passed:?}");
}
