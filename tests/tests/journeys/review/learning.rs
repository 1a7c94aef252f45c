use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_tests::{draft, run};
use serde_json::{Value, json};

use super::{text, ward};
use plainfilm_tests::training::{RECIPE, host, train, workspace};

const STUDIES: u64 = 8;

#[test]
#[ignore = "needs the DICOM peers and pretrained weights"]
fn corrections_become_a_corpus_without_identifiers_and_then_a_bundle() {
    let file = |n: u64| {
        (
            n.to_string(),
            json!({"PatientID": format!("MRN-7041{n}"), "StudyInstanceUID": format!("1.2.840.{n}")}),
        )
    };
    let (site, _node) = ward("", (0..=STUDIES).map(file).collect());
    site.send(&(0..=STUDIES).map(|n| n.to_string()).collect::<Vec<_>>().join(" "));
    site.settled(STUDIES as usize + 1);
    let ada = site.log_in("ada");
    let typed = json!({"findings": "Told Mrs Quillfeather on 01/02/2027. Azygos fissure.", "impression": "ACC-55120"});
    for study in 1..=STUDIES {
        ada.edit(study, json!({"set": ["low_lung_volumes=absent", "pneumothorax=present:left"], "typed": typed}));
        ada.settle_and_sign(study);
    }
    let agreement = ada.get("/api/status")["agreement"].clone();
    let of =
        |name: &str| agreement.as_array().unwrap().iter().find(|it| it["finding"] == name).unwrap();
    let always = json!([STUDIES, STUDIES]);
    assert_eq!([&of("low lung volumes")["present"], &of("pneumothorax")["absent"]], [&always; 2]);

    let teacher = &RECIPE[RECIPE.find("[teacher]").unwrap()..RECIPE.find("[classifier]").unwrap()];
    let recipe = RECIPE
        .replace(teacher, "")
        .replace("\"nih\"", "\"site\"")
        .replace("size = 96", "size = 64");
    let folder =
        workspace(&recipe.replace("epochs = 4", "epochs = 1").replace("films = 8", "films = 4"));
    let path = |name: &str| folder.path().join(name);
    let export = format!("export-training --out {}", path("data/site").display());
    site.plainfilm(&export).expect_code(0);
    assert!(site.plainfilm(&export).expect_code(1).stderr.contains("not an empty folder"));
    let manifest = fs::read_to_string(path("data/site/manifest.jsonl")).unwrap();
    assert_eq!(manifest.lines().count() as u64, STUDIES);
    for line in manifest.lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        assert_eq!(row["findings"]["pneumothorax"], "present:left");
        assert!(row["findings"]["fracture"].is_null());
        assert!(text(&row["report"]).ends_with(".\nAzygos fissure."), "{row}");
        let image = fs::read(path("data/site").join(text(&row["images"][0]["path"]))).unwrap();
        let written = line.to_owned() + &String::from_utf8_lossy(&image);
        for identifier in [
            "Quillfeather",
            "Marigold",
            "MRN-",
            "ACC-",
            "1.2.840",
            "20270101",
            "19610203",
            "Müller",
        ] {
            assert!(!written.contains(identifier), "{identifier}");
        }
    }

    let log = run(&mut train(&folder, "--out run")).expect_code(0).stderr;
    let counts = log.lines().find_map(|line| line.strip_prefix("site: ")).unwrap();
    assert_eq!(counts.split(' ').filter_map(|word| word.parse::<u64>().ok()).sum::<u64>(), STUDIES);
    run(&mut host(&folder, "export run --out new.bundle --model-version site.1")).expect_code(0);
    assert!(Bundle::read(&path("new.bundle")).unwrap().manifest.recipe.contains("site"));
    let answer = draft("--sample --bundle", [path("new.bundle")]).remove(0);
    assert_eq!(answer["model"], "site.1");
    fs::write(path("data/site/manifest.jsonl"), manifest.replace("present:left", "absent"))
        .unwrap();
    assert!(run(&mut train(&folder, "--out run")).expect_code(1).stderr.contains("other data"));
}
