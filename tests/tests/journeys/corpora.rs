//! Users' own data: the readers, `check` and `recalibrate`.

use std::fmt::Write;
use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_tests::corpus::{self, CHEXPERT_LABELS};
use plainfilm_tests::node::{Site, tool};
use plainfilm_tests::training::{RECIPE, host, train, workspace};
use plainfilm_tests::{composite, default_bundle, draft, in_data, run};
use serde_json::{Value, json};
use tempfile::TempDir;

const MANIFEST: &str = "\
path,patient_id,study_id,view,split,report,cardiomegaly,pneumothorax
0.png,1001,1,PA,train,\"Mild cardiomegaly, and a small left pleural effusion.\",,0
1.png,1001,1,lateral,train,,,
2.png,1002,1,AP,val,No pleural effusion.,0,1
3.png,1003,1,PA,test,Cardiomegaly.,0,-1
";

fn put(folder: &TempDir, path: &str, content: impl AsRef<[u8]>) {
    let path = folder.path().join("data").join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn put_image(folder: &TempDir, path: &str, index: u32) {
    put(folder, path, "");
    corpus::film(&composite(), 100 + index).save(folder.path().join("data").join(path)).unwrap();
}

fn site(manifest: &str) -> TempDir {
    let folder = workspace(&RECIPE.replace(r#""iu", "nih""#, r#""site""#));
    (0..4).for_each(|index| put_image(&folder, &format!("site/{index}.png"), index));
    put(&folder, "site/manifest.csv", manifest);
    folder
}

fn check(folder: &TempDir, source: &str, code: i32) -> Value {
    let command = &mut host(folder, &format!("check --data data --json --source {source}"));
    run(command).expect_code(code).json().remove(0)
}

/// For training, validation and test.
fn counts(summary: &Value, what: &str) -> Value {
    ["train", "val", "test"]
        .map(|split| summary["splits"][split][what].clone())
        .into_iter()
        .collect()
}

#[test]
fn a_manifest_gives_its_labels_and_the_labeller_the_rest_however_it_is_saved() {
    let folder = site(MANIFEST);
    let clean = check(&folder, "site", 0);
    let (summary, labels) = (&clean["sources"]["site"], &clean["sources"]["site"]["labels"]);
    assert_eq!(
        [counts(summary, "studies"), counts(summary, "laterals")],
        [json!([1, 1, 1]), json!([1, 0, 0])]
    );
    for (finding, positive) in
        [("cardiomegaly", [1, 0, 0]), ("pleural_effusion", [1, 0, 0]), ("pneumothorax", [0, 1, 0])]
    {
        assert_eq!(labels[finding]["positive"], json!(positive), "{finding}");
    }
    assert_eq!([&labels["pneumothorax"]["uncertain"], &summary["tokens"]["tokens"]], [1, 8]);

    let saved = "\u{feff}Chest films, May;;;;;;;\r\n\r\n\
        File Name;MRN;Accession;View Position;Split;Report Text;CARDIOMEGALY;Pneumothorax\r\n\
        0.png;001001;1;pa;Train;\"Mild cardiomegaly,\r\nand a small left pleural effusion.\";;no\r\n\
        ;;;;;;;\r\n\
        1.png;1001,0;1;LL;;;N/A;\r\n\
        2.png;1 002;1;AP;Validation;No pleural effusion.;FALSE;Yes\r\n\
        3.png;1003;1;PA;TEST;Cardiomegaly.;0,0;-1,0\r\n";
    put(&folder, "site/manifest.csv", saved);
    assert_eq!(check(&folder, "site", 0), clean);

    let lines = [
        json!({"images": [{"path": "0.png", "view": "PA"}, {"path": "1.png", "view": "lateral"}], "patient": 1001, "split": "train",
            "report": "Mild cardiomegaly, and a small left pleural effusion.", "pneumothorax": false}),
        json!({"path": "2.png", "patient": "1002", "split": "val", "report": "No pleural effusion.", "labels": {"cardiomegaly": 0, "pneumothorax": 1}}),
        json!({"path": "3.png", "patient": 1003, "split": "test", "report": "Cardiomegaly.", "cardiomegaly": 0, "pneumothorax": -1, "edema": null}),
    ];
    fs::remove_file(folder.path().join("data/site/manifest.csv")).unwrap();
    put(&folder, "site/manifest.jsonl", lines.map(|line| line.to_string()).join("\r\n\r\n"));
    assert_eq!(check(&folder, "site", 0), clean);
}

#[test]
fn no_column_silently_overrides_another() {
    let folder = site("");
    let found = |finding: &str| {
        let summary = check(&folder, "site", 0)["sources"]["site"].take();
        let total = |counts: &Value| {
            counts.as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>()
        };
        [
            total(&summary["labels"][finding]["positive"]),
            summary["labels"][finding]["negative"].as_u64().unwrap(),
            total(&counts(&summary, "laterals")),
        ]
    };
    for (manifest, finding, expected) in [
        ("path,mrn,Mass,Nodule\n0.png,1,1,0\n1.png,2,0,1\n2.png,3,0,0\n", "lung_lesion", [2, 1, 0]),
        (
            "path,mrn,report,findings\n0.png,1,Edema.,\n1.png,2,Edema.,No edema.\n",
            "edema",
            [1, 1, 0],
        ),
        ("path,mrn,findings\n0.png,1,Effusion|Edema\n", "pneumothorax", [0, 0, 0]),
        (
            "path;mrn;report\n0.png;1;Poor film, image, edema\n1.png;2;\"A 1\"\" nodule.\nEdema.\"\n2.png;3;A 1\" nodule\n",
            "edema",
            [2, 1, 0],
        ),
        (
            "path,mrn,study,view,report,edema\n0.png,1,1,AP portable,Clear.,0\n1.png,1,1,Left lateral,,\n2.png,2,1,PA,,present:mild\n",
            "edema",
            [1, 1, 1],
        ),
    ] {
        put(&folder, "site/manifest.csv", manifest);
        assert_eq!(found(finding), expected, "{manifest}");
    }
    fs::remove_file(folder.path().join("data/site/manifest.csv")).unwrap();
    let line = json!({"images": ["0.png"], "view": "lateral", "mrn": 1, "report": "Normal.", "prior": {"report": "Edema."}});
    put(&folder, "site/manifest.jsonl", line.to_string());
    assert_eq!(found("edema"), [0, 1, 1]);
}

#[test]
fn an_ambiguous_manifest_is_refused_with_the_cause() {
    let folder = site("");
    for (manifest, expected) in [
        (&*MANIFEST.replace("1002", "1.23E+11"), "line 4: a spreadsheet has rounded the ID"),
        (&MANIFEST.replace(",0,1\n", ",0,2\n"), "line 4: pneumothorax is \"2\""),
        (
            &MANIFEST.replace("train,,,", "train,,,1"),
            "line 3: its pneumothorax differs from that in line 2",
        ),
        (&MANIFEST.replace('"', ""), "line 2: the row has more cells than the header"),
        ("path,report\n0.png,Clear.\n", "line 2: neither a patient column nor a DICOM header"),
        ("path,mrn,edema\n0.png,1,1\n1.png,2,\n", "edema has only positives and blanks"),
        (
            "path,mrn,labels\n0.png,1,Edema|Gremlins\n",
            "line 2: the label \"Gremlins\" is no finding",
        ),
        ("path,mrn\n0.png,1\n", "neither reports nor labels"),
        ("path,mrn,report\n0.png,1,See PACS\n1.png,2,-\n", "neither reports nor labels"),
        (
            "path,mrn,report\n0.png,1,Kein Pneumothorax.\n",
            "line 2: the report seems not to be in English",
        ),
        ("path,mrn,report\n0.png,#REF!,Clear.\n", "line 2: a cell holds the spreadsheet's error"),
        ("path,mrn,report,Report\n0.png,1,Edema.,Signed.\n", "report is given twice"),
        ("path,mrn,labels,edema\n0.png,1,Edema,0\n", "edema is both listed and denied"),
        (
            "path,mrn,report\n0.png,1,\"Normal.\n1.png,2,Nodule of 1\" in size\n",
            "line 2: a quotation mark is not closed",
        ),
        ("path,report\nlost.dcm,Clear.\n", "line 2: lost.dcm: "),
    ] {
        put(&folder, "site/manifest.csv", manifest);
        let error =
            run(&mut host(&folder, "check --data data --source site")).expect_code(1).stderr;
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn check_finds_broken_files_and_leaks_and_training_refuses_a_leak() {
    let folder = site(&MANIFEST.replace("1003,1", "1001,2"));
    put(&folder, "site/1.png", "not an image");
    put_image(&folder, "site/2.png", 0);
    let report = check(&folder, "site", 1);
    let text = |list: &str, place: usize| report[list][place].as_str().unwrap();
    assert!(text("unreadable", 0).contains("1.png") && report["unreadable"][1].is_null());
    assert_eq!(text("leaks", 0), "patient site-1001 is in test and train");
    assert!(text("leaks", 1).contains("2.png in val has the pixels of"), "{report}");
    let error = || run(&mut train(&folder, "--out run")).expect_code(1).stderr;
    assert!(error().contains("patient site-1001 is in test and train"));
    put(&folder, "site/manifest.csv", MANIFEST.replace("3.png", "0.png"));
    assert!(error().contains("0.png is in test and train"));
}

#[test]
#[ignore = "needs the Python peers"]
fn dicom_headers_say_what_a_manifest_leaves_out_and_splits_are_by_patient() {
    let (folder, maker, mut manifest) = (site(""), Site::new(""), "file,labels\n".to_owned());
    let file = |n: usize| {
        let path = folder.path().join(format!("data/site/{n}.dcm")).display().to_string();
        writeln!(manifest, "{path},{}", ["Effusion|Edema", "No Finding"][n / 2 % 2]).unwrap();
        let tags = json!({"PatientID": format!("P{}", n / 4), "StudyInstanceUID": format!("1.2.{}", n / 2),
            "ViewPosition": (["PA", "LL"][n % 2]), "size": [40 + n, 40]});
        (path, tags)
    };
    maker.make((0..120).map(file).collect());
    put(&folder, "site/manifest.csv", &manifest);
    let summary = &check(&folder, "site", 0)["sources"]["site"];
    let patients: Vec<u64> = serde_json::from_value(counts(summary, "patients")).unwrap();
    assert!(patients.iter().sum::<u64>() == 30 && !patients.contains(&0), "{patients:?}");
    assert_eq!(
        counts(summary, "laterals"),
        json!(patients.iter().map(|n| 2 * n).collect::<Vec<_>>())
    );
    assert_eq!(summary["labels"]["edema"]["positive"], json!(patients));
    assert_eq!(summary["labels"]["fracture"]["unknown"], 60);
}

#[test]
fn chexpert_and_r2gen_are_read_in_their_publishers_layouts() {
    let folder = workspace("");
    for (split, patients) in [("train", 1..4), ("valid", 4..6)] {
        let mut table =
            format!("Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,{CHEXPERT_LABELS}\n");
        for (patient, (view, name)) in
            patients.flat_map(|n| [(n, (1, "Frontal")), (n, (2, "Lateral"))])
        {
            let path = format!(
                "CheXpert-v1.0-small/{split}/patient{patient:05}/study1/view{view}_{}.jpg",
                name.to_lowercase()
            );
            put_image(&folder, &format!("chexpert/{path}"), 2 * patient + view);
            writeln!(table, "{path},Female,68,{name},AP,,{}.0,-1.0,,,,,,,,,,,", patient % 2)
                .unwrap();
        }
        put(&folder, &format!("chexpert/CheXpert-v1.0-small/{split}.csv"), table);
    }
    let entry = |number: u32, report: &str| {
        let paths = [0, 1].map(|view| format!("CXR{number}/{view}.png"));
        (20 + 2 * number..)
            .zip(&paths)
            .for_each(|(index, path)| put_image(&folder, &format!("r2gen/images/{path}"), index));
        json!([{"id": format!("CXR{number}"), "report": report, "image_path": paths}])
    };
    let splits = json!({"train": entry(1, "Mild cardiomegaly."), "val": entry(2, "No cardiomegaly."), "test": entry(3, "The heart is enlarged.")});
    put(&folder, "r2gen/annotation.json", splits.to_string());

    let sources = &check(&folder, "chexpert,r2gen", 0)["sources"];
    for (source, studies, positive) in
        [("chexpert", [3, 0, 2], [2, 0, 1]), ("r2gen", [1, 1, 1], [1, 0, 1])]
    {
        assert_eq!(counts(&sources[source], "laterals"), json!(studies), "{source}");
        assert_eq!(
            sources[source]["labels"]["cardiomegaly"]["positive"],
            json!(positive),
            "{source}"
        );
    }
    assert_eq!(sources["chexpert"]["labels"]["pneumothorax"]["uncertain"], 5);
}

#[test]
#[ignore = "needs pretrained weights"]
fn mimic_is_read_and_trained_on_and_a_damaged_image_stops_the_run_by_name() {
    let teacher = &RECIPE[RECIPE.find("[teacher]").unwrap()..RECIPE.find("[classifier]").unwrap()];
    let recipe = RECIPE.replace(teacher, "").replace(r#""iu", "nih""#, r#""mimic""#);
    let folder =
        workspace(&recipe.replace("epochs = 4", "epochs = 1").replace("size = 96", "size = 64"));
    let films = Vec::from_iter((0..35).map(|index| {
        put_image(&folder, &format!("{index}.jpg"), index);
        folder.path().join(format!("data/{index}.jpg"))
    }));
    let mimic = folder.path().join("data/mimic-cxr-jpg");
    corpus::write_mimic(&mimic, &films, films.len(), 6);
    run(tool("gzip").arg(mimic.join("mimic-cxr-2.0.0-split.csv"))).expect_code(0);
    let summary = &check(&folder, "mimic", 0)["sources"]["mimic-cxr-jpg"];
    for (what, expected) in
        [("patients", [4, 1, 1]), ("reports", [14, 4, 3]), ("laterals", [9, 3, 2])]
    {
        assert_eq!(counts(summary, what), json!(expected), "{what}");
    }
    assert_eq!(summary["labels"]["cardiomegaly"]["positive"], json!([7, 2, 2]));
    // Every indication asks about it.
    assert_eq!(
        [&summary["labels"]["pneumonia"]["uncertain"], &summary["labels"]["pneumonia"]["negative"]],
        [0, 21]
    );

    let log = run(&mut train(&folder, "--out run --only writer,classifier")).expect_code(0).stderr;
    assert!(log.contains("writer: epoch 1/1") && log.contains("classifier: epoch 1/1"), "{log}");
    fs::write(&films[0], "cut short").unwrap();
    let error = run(&mut train(&folder, "--out other --only classifier")).expect_code(1).stderr;
    assert!(
        error.contains("00000000-0a1b2c3d")
            && !folder.path().join("other/classifier/weights.safetensors").exists(),
        "{error}"
    );
}

/// The site's readers call cardiomegaly in 40% of the films: those that the model finds most suspect.
#[test]
#[ignore = "needs the real data"]
fn on_real_data_recalibration_follows_the_sites_own_habits_and_changes_no_weights() {
    let mut films: Vec<_> =
        fs::read_dir(in_data("iu-xray/images")).unwrap().map(|it| it.unwrap().path()).collect();
    films.retain(|path| path.to_string_lossy().ends_with("-1001.jpg"));
    films.sort();
    films.truncate(80);
    let mut answers = draft("", &films);
    answers.retain(|answer| answer["status"] == "drafted");
    let suspicion =
        |answer: &Value| answer["findings"]["cardiomegaly"]["probability"].as_f64().unwrap();
    answers.sort_by(|a, b| suspicion(b).total_cmp(&suspicion(a)));
    let (called, mut manifest) =
        (answers.len() * 2 / 5, "path,patient,split,cardiomegaly\n".to_owned());
    for (rank, answer) in answers.iter().enumerate() {
        writeln!(
            manifest,
            "{},{rank},train,{}",
            answer["files"][0].as_str().unwrap(),
            u8::from(rank < called)
        )
        .unwrap();
    }
    let folder = site(&manifest);
    let (old, path) = (default_bundle(), folder.path().join("site.bundle"));
    fs::write(folder.path().join("old.bundle"), old.to_bytes()).unwrap();
    let recalibrate =
        || run(&mut host(&folder, "recalibrate old.bundle --data data --out site.bundle"));
    assert!(recalibrate().expect_code(0).stdout.contains("cardiomegaly"));

    let new = Bundle::read(&path).unwrap();
    assert!(new.graph("classifier").unwrap() == old.graph("classifier").unwrap());
    let rules = old.manifest.decisions.rules.iter().zip(&new.manifest.decisions.rules);
    let changed = rules.filter(|(before, after)| before != after).map(|(rule, _)| rule.finding);
    assert_eq!(Vec::from_iter(changed), ["cardiomegaly"]);
    let borderline = &answers[called * 3 / 4];
    let after =
        draft("--bundle", [path.to_str().unwrap(), borderline["files"][0].as_str().unwrap()])
            .remove(0);
    assert!(suspicion(borderline) < 0.2 && suspicion(&after) > 0.4, "{borderline}\n{after}");
    assert_eq!(after["model"], format!("{}+site", old.manifest.model_version));

    for (out, cause) in
        [("old.bundle", "keep the original"), ("data/site/manifest.csv", "is no bundle")]
    {
        let command =
            &mut host(&folder, &format!("recalibrate old.bundle --data data --out {out}"));
        assert!(run(command).expect_code(1).stderr.contains(cause));
    }
    let mut taught = default_bundle();
    taught.manifest.recipe = taught.manifest.recipe.replace("\"nih\"", "\"site\"");
    fs::write(folder.path().join("old.bundle"), taught.to_bytes()).unwrap();
    assert!(recalibrate().expect_code(1).stderr.contains("among the 0 studies"));
    fs::write(folder.path().join("old.bundle"), old.to_bytes()).unwrap();
    put(&folder, "site/manifest.csv", manifest.lines().take(9).collect::<Vec<_>>().join("\n"));
    assert!(recalibrate().expect_code(1).stderr.contains("no finding has 15 positives"));
}

#[test]
fn a_sites_reports_are_not_scored_against_labels_that_it_lacks() {
    let folder = site(MANIFEST);
    put(&folder, "theirs.jsonl", json!({"id": "1003-1", "report": "Cardiomegaly."}).to_string());
    let command =
        "eval --predictions data/theirs.jsonl --data data --source site --split test --out out";
    let tables = run(&mut host(&folder, command)).expect_code(0).stdout;
    let metrics = fs::read_to_string(folder.path().join("out/metrics.json")).unwrap();
    assert!(tables.contains("Reports of 1 studies") && !tables.contains("CheXbert"), "{tables}");
    assert!(metrics.contains("labeller_f1_micro") && !metrics.contains("chexbert"));
}

#[test]
fn two_hospitals_are_two_sources_whose_patients_are_not_confused() {
    let folder = site(MANIFEST);
    put_image(&folder, "elsewhere/0.png", 9);
    put(&folder, "elsewhere/manifest.csv", "path,mrn,split,edema\n0.png,1001,test,0\n");
    let sources = &check(&folder, "site,north=site:elsewhere", 0)["sources"];
    assert_eq!(counts(&sources["site"], "patients"), json!([1, 1, 1]));
    assert_eq!(counts(&sources["north"], "patients"), json!([0, 0, 1]));
}

#[test]
fn study_uids_are_told_apart() {
    let folder = site("path,mrn,study,split,edema\n0.png,1,1.2.3,test,0\n1.png,2,1.2.4,test,1\n");
    put(&folder, "theirs.csv", "id,edema\n1.2.3,0.25\n1.2.4,0.75\n");
    let command =
        "eval --predictions data/theirs.csv --data data --source site --split test --out out";
    let tables = run(&mut host(&folder, command)).expect_code(0).stdout;
    assert!(tables.contains("| theirs.csv, site | 2 | - | 0.0625"), "{tables}");
}

#[test]
fn stanfords_current_chexpert_download_is_read_and_one_without_training_images_is_refused() {
    let folder = workspace(&RECIPE.replace(r#""iu", "nih""#, r#""iu", "chexpert""#));
    let tables = "chexpert/CheXpert-v1.0 batch 1 (validate & csv)";
    let image = |patient: u32| format!("patient{patient:05}/study1/view1_frontal.jpg");
    for (split, patients) in [("train", 1..3), ("valid", 4..5)] {
        let rows = patients.map(|patient| {
            format!("CheXpert-v1.0/{split}/{},Frontal,1.0,,,,,,,,,,,,\n", image(patient))
        });
        let table = format!("Path,Frontal/Lateral,{CHEXPERT_LABELS}\n{}", String::from_iter(rows));
        put(&folder, &format!("{tables}/{split}.csv"), table);
    }
    put_image(&folder, &format!("{tables}/valid/{}", image(4)), 4);
    let error = run(&mut train(&folder, "--out run --only writer")).expect_code(1).stderr;
    assert!(error.contains("chexpert has no training image"), "{error}");
    for batch in [1, 2] {
        put_image(
            &folder,
            &format!("chexpert/CheXpert-v1.0 batch {} (train {batch})/{}", batch + 1, image(batch)),
            batch,
        );
    }
    assert_eq!(
        counts(&check(&folder, "chexpert", 0)["sources"]["chexpert"], "frontals"),
        json!([2, 0, 1])
    );
}

#[test]
fn the_experts_patients_are_for_validation_only_whatever_other_source_has_them() {
    let folder = workspace("");
    let patients = |source: &str| {
        let counts: Vec<u64> = serde_json::from_value(counts(
            &check(&folder, source, 0)["sources"]["nih"],
            "patients",
        ))
        .unwrap();
        counts.iter().sum::<u64>()
    };
    let mut table = "Image ID,Patient ID,Abnormal,Mass,Nodule\n".to_owned();
    for (patient, answers) in [(1, "YES,NO,YES"), (2, "NO,NO,NO"), (3, "YES,YES,NO")] {
        put_image(&folder, &format!("nih-experts/images/{patient:08}_007.png"), patient);
        writeln!(table, "{patient:08}_007.png,{patient},{answers}").unwrap();
    }
    put(&folder, "nih-experts/all_findings_expert_labels_test_labels.csv", table);
    assert_eq!([patients("nih"), patients("nih,nih-experts")], [24, 21]);
    let labels = &check(&folder, "nih-experts", 0)["sources"]["nih-experts"]["labels"];
    assert_eq!(
        [&labels["lung_lesion"]["positive"], &labels["edema"]["unknown"]],
        [&json!([0, 2, 0]), &json!(3)]
    );
}
