use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use plainfilm_models::bundle::Bundle;
use plainfilm_tests::{binary, draft, in_repository, run};
use tempfile::TempDir;

use crate::{corpus, graphs};

const RECIPE: &str = r#"
seed = 3
sources = ["iu", "nih"]

[teacher]
pretrained = "facebook/dinov2-small"
size = 28
schedule = { epochs = 1, batch_size = 8, learning_rate = 1e-3, weight_decay = 0.1 }

[classifier]
architecture = "b0"
pretrained = "timm/efficientnet_b0.ra_in1k"
size = 96
start_size = 64
frozen_stages = 5
lateral_share = 0.2
wording_weight = 0.5
steadying_share = 0.25
schedule = { epochs = 4, batch_size = 8, learning_rate = 1e-4, weight_decay = 0.05 }

[gate]
pretrained = "timm/efficientnet_b0.ra_in1k"
films = 8
schedule = { epochs = 2, batch_size = 16, learning_rate = 1e-3, weight_decay = 0.1 }

[writer]
embedding = 8
hidden = 16
beam_width = 2
composed_reports = 16
schedule = { epochs = 4, batch_size = 8, learning_rate = 2e-2, weight_decay = 0.0 }
"#;

fn workspace(recipe: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    corpus::write(&folder.path().join("data"));
    fs::write(folder.path().join("recipe.toml"), recipe).unwrap();
    folder
}

fn host(folder: &TempDir, arguments: &str) -> Command {
    let mut command = binary("plainfilm-host", &format!("--threads 1 {arguments}"));
    command.current_dir(folder).env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn train(folder: &TempDir, options: &str) -> Command {
    host(folder, &format!("train recipe.toml --data data {options}"))
}

/// Kills the program once the file exists.
fn interrupt(command: &mut Command, when_written: &Path) {
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !when_written.exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended without writing {when_written:?}");
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
#[ignore = "needs the Python peers and pretrained weights"]
fn an_interrupted_run_ends_like_a_whole_one_and_exports_a_bundle_that_drafts() {
    let folder = workspace(RECIPE);
    let path = |name: &str| folder.path().join(name);
    let log =
        run(&mut train(&folder, "--out whole --only teacher,classifier")).expect_code(0).stderr;
    assert!(log.starts_with("device: cpu"), "{log}");

    interrupt(&mut train(&folder, "--out run"), &path("run/classifier/checkpoint.safetensors"));
    let error = run(&mut host(&folder, "export run --out new.bundle")).expect_code(1).stderr;
    assert!(error.contains("run/classifier is not finished"), "{error}");
    let log = run(&mut train(&folder, "--out run")).expect_code(0).stderr;
    assert!(
        log.contains("writer: finished already") && log.contains("classifier: resuming after step"),
        "{log}"
    );
    for file in ["classifier/weights.safetensors", "classifier/metrics.jsonl"] {
        assert!(
            fs::read(path("run").join(file)).unwrap()
                == fs::read(path("whole").join(file)).unwrap(),
            "{file}"
        );
    }

    run(&mut host(&folder, "export run --out new.bundle --model-version 1.2.3")).expect_code(0);
    graphs::assert_onnxruntime_agrees(&Bundle::read(&path("new.bundle")).unwrap());
    let answer = draft("--sample --set edema=present --bundle", [path("new.bundle")]).remove(0);
    assert_eq!(answer["model"], "1.2.3");
    assert_eq!(answer["report"], "Pulmonary edema.");
    // So few validation studies can show no skill, and then nothing may be denied.
    assert_eq!(
        answer["not_assessed"].as_array().unwrap().len(),
        answer["findings"].as_object().unwrap().len() - 1
    );
}

#[test]
fn the_writer_learns_and_its_run_is_kept_from_other_settings() {
    let folder = workspace(RECIPE);
    run(&mut train(&folder, "--out run --only writer")).expect_code(0);
    let log = fs::read_to_string(folder.path().join("run/writer/metrics.jsonl")).unwrap();
    let loss = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["validation"]["cross-entropy"]
            .as_f64()
    };
    let losses: Vec<f64> = log.lines().filter_map(loss).collect();
    assert!(losses[3] < 0.8 * losses[0], "{losses:?}");

    // The same table, as a spreadsheet saves it, is the same data.
    let table = folder.path().join("data/iu-xray/chexbert_labels.csv");
    let saved =
        fs::read_to_string(&table).unwrap().to_uppercase().replace(',', ";").replace('.', ",");
    fs::write(&table, format!("Labels\r\n\r\n{saved};;;\r\n")).unwrap();
    run(&mut train(&folder, "--out run --only writer")).expect_code(0);

    let report = folder.path().join("data/iu-xray/ecgen-radiology/6.xml");
    let original = fs::read_to_string(&report).unwrap();
    fs::write(&report, original.replace("Mild", "Severe")).unwrap();
    let error = run(&mut host(&folder, "export run --out new.bundle")).expect_code(1).stderr;
    assert!(error.contains("another recipe or other data"), "{error}");
    fs::write(&report, original).unwrap();

    fs::write(folder.path().join("recipe.toml"), RECIPE.replace("hidden = 16", "hidden = 32"))
        .unwrap();
    let error = run(&mut train(&folder, "--out run")).expect_code(1).stderr;
    assert!(error.contains("run/writer was trained with another recipe or other data"), "{error}");
}

#[test]
#[ignore = "needs pretrained weights"]
fn the_papers_recipe_takes_steps() {
    let recipe = fs::read_to_string(in_repository("host/recipes/ts-mrgen.toml")).unwrap();
    let folder =
        workspace(&format!("max_studies = 1\n{}", recipe.replace("epochs = 5,", "epochs = 1,")));
    let log = run(&mut train(&folder, "--out run --only classifier")).expect_code(0).stderr;
    assert!(log.contains("classifier: epoch 1/1"), "{log}");
}

#[test]
fn mistakes_are_named() {
    let folder = workspace(RECIPE);
    let error = |options: &str| run(&mut train(&folder, options)).expect_code(1).stderr;
    assert!(error("--out run --device cuda:0").contains("cuda:0 was asked for"));
    assert!(error("--out data").contains("data is neither empty nor a run"));
    for (from, to, expected) in [
        ("hidden", "hiden", "recipe.toml: line 28: unknown field `hiden`"),
        ("size = 96", "size = 100", "[classifier]: size must be a multiple of 32"),
        ("timm/efficientnet_b0.ra_in1k", "data", "data holds no model.safetensors"),
    ] {
        fs::write(folder.path().join("recipe.toml"), RECIPE.replace(from, to)).unwrap();
        let error = error("--out run --only gate");
        assert!(error.contains(expected), "{error}");
    }
}
