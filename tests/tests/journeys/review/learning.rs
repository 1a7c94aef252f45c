use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_tests::{draft, run};
use serde_json::{Value, json};

use super::{site_with_ada, text};
use plainfilm_tests::node::{Process, Site};
use plainfilm_tests::training::{RECIPE, host, train, workspace};

const STUDIES: u64 = 8;

fn ward_with_low_volumes(files: Value) -> (Site, Process) {
    let site = site_with_ada("", files);
    site.assert_only(&["low_lung_volumes"]);
    let node = site.serve("");
    (site, node)
}

#[test]
#[ignore = "needs the DICOM peers and pretrained weights"]
fn corrections_become_a_corpus_without_identifiers_and_then_a_bundle() {
    let file = |n: u64| {
        (
            n.to_string(),
            json!({"PatientID": format!("MRN-7041{n}"), "StudyInstanceUID": format!("1.2.840.{n}")}),
        )
    };
    let (site, _node) = ward_with_low_volumes((0..=STUDIES).map(file).collect());
    site.send(&(0..=STUDIES).map(|n| n.to_string()).collect::<Vec<_>>().join(" "));
    site.settled(STUDIES as usize + 1);
    let ada = site.log_in("ada");
    let typed = json!({"findings": "Told Mrs Quillfeather on 01/02/2027. Azygos fissure.", "impression": "ACC-55120"});
    for study in 1..=STUDIES {
        let set =
            ["low_lung_volumes=absent", "hyperinflation=present", "pneumothorax=present:left"];
        ada.edit(study, json!({"set": set, "typed": typed}));
        ada.settle_and_sign(study);
    }
    let agreement = ada.get("/api/status")["agreement"].clone();
    let of =
        |name: &str| agreement.as_array().unwrap().iter().find(|it| it["finding"] == name).unwrap();
    let always = json!([STUDIES, STUDIES]);
    assert_eq!(
        [&of("low lung volumes")["present"], &of("hyperinflation or emphysema")["absent"]],
        [&always; 2]
    );

    let teacher = &RECIPE[RECIPE.find("[teacher]").unwrap()..RECIPE.find("[classifier]").unwrap()];
    let recipe = RECIPE
        .replace(teacher, "")
        .replace("\"nih\"", "\"site\"")
        .replace("size = 96", "size = 64");
    let folder = workspace(&recipe.replace("epochs = 4", "epochs = 1"));
    let path = |name: &str| folder.path().join(name);
    let export = format!("export-training --out {}", path("data/site").display());
    site.plainfilm(&export).expect_code(0);
    assert!(site.plainfilm(&export).expect_code(1).stderr.contains("not an empty folder"));
    let manifest = fs::read_to_string(path("data/site/manifest.jsonl")).unwrap();
    assert_eq!(manifest.lines().count() as u64, STUDIES);
    for line in manifest.lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        assert_eq!(row["findings"]["pneumothorax"], "present:left");
        assert!(row["findings"]["kyphosis"].is_null());
        assert_eq!([&row["report"], &row["impression"]], [""; 2]);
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

#[test]
#[ignore = "needs the DICOM peers"]
fn by_default_no_typed_text_leaves_and_nothing_that_nobody_signed() {
    let (site, _node) = ward_with_low_volumes(
        json!({"1": {}, "2": {}, "3": {}, "4": {}, "5": {"BurnedInAnnotation": "YES"}}),
    );
    site.send("1 2 3 4 5");
    site.settled(5);
    let ada = site.log_in("ada");
    let normal = ["low_lung_volumes=absent", "rest=normal"];
    for (study, set, typed) in [
        (1, &normal[..], ""),
        (2, &normal, "An odd lucency below the diaphragm, discussed with the surgeon at 14:05."),
        (3, &["cardiomegaly=present:mild"], "Azygos fissure."),
        (4, &["cardiomegaly=present:severe:{Huge heart, as Quillfeather;knows}"], ""),
        (5, &normal, ""),
    ] {
        ada.edit(study, json!({"set": set, "typed": {"findings": typed, "impression": ""}}));
        let body = json!({"revision": ada.study(study)["revision"], "confirmed": ["uncoded_text"]});
        ada.call("POST", &format!("/api/studies/{study}/signature"), body).json(200);
    }
    let signed = site.studies();
    let exported = |options: &str| {
        let log = site
            .plainfilm(&format!("export-training --out corpus {options}"))
            .expect_code(0)
            .stderr;
        let manifest = fs::read_to_string(site.path("corpus/manifest.jsonl")).unwrap();
        let mut rows: Vec<Value> =
            manifest.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(site.files_in("corpus/images").len(), rows.len());
        assert!(!manifest.contains("Quillfeather") && !manifest.contains("14:05"), "{manifest}");
        fs::remove_dir_all(site.path("corpus")).unwrap();
        rows.sort_by_key(|row| row["findings"]["cardiomegaly"].to_string());
        (
            rows.iter()
                .map(|row| json!([row["findings"]["cardiomegaly"], row["report"]]))
                .collect::<Value>(),
            log,
        )
    };
    let (rows, log) = exported("");
    let normal = json!(["absent", signed[0]["report"]]);
    assert_eq!(rows, json!([normal, ["present:mild", ""], ["present:severe", ""]]));
    for said in [
        "1 images whose header says",
        "2 reports that hold typed text",
        "1 studies whose only findings",
    ] {
        assert!(log.contains(said), "{log}");
    }
    let (rows, _) = exported("--typed-text --burned-in");
    assert_eq!(
        rows,
        json!([normal, normal, ["present:mild", signed[2]["report"]], ["present:severe", ""]])
    );
}
