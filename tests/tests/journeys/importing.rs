//! Somebody else's classifier in a bundle.

use std::fs;
use std::path::{Path, PathBuf};

use plainfilm_models::Model;
use plainfilm_models::graphs::ViewScores;
use plainfilm_tests::{Finished, binary, default_bundle, draft, in_data, in_repository, peer, run};
use serde_json::{Value, from_str, from_value, json};
use tempfile::TempDir;

const EFFUSION: &str = "pleural_effusion";

/// A folder with the extracted model in `own/`, and 16 films with an effusion and 16 normal ones in `site/`.
struct Desk {
    folder: TempDir,
    films: Vec<PathBuf>,
}

impl Desk {
    fn new() -> Self {
        let labels = in_data("nih-experts/all_findings_expert_labels_test_labels.csv");
        let labels = fs::read_to_string(labels).unwrap();
        let rows = || labels.lines().map(|line| Vec::from_iter(line.split(',')));
        let ill = rows().filter(|row| row[5] == "YES").take(16);
        let mut own = Self { folder: tempfile::tempdir().unwrap(), films: Vec::new() };
        let mut manifest = "path,patient,split,report\n".to_owned();
        for row in ill.chain(rows().filter(|row| row[2] == "NO").take(16)) {
            let film = in_data("nih-experts/images").join(row[0]).with_extension("jpg");
            let report = if row[5] == "YES" { "Pleural effusion." } else { "Normal chest." };
            manifest += &format!("{},{},val,{report}\n", film.display(), row[1]);
            own.films.push(film);
        }
        fs::create_dir(own.path("site")).unwrap();
        fs::write(own.path("site/manifest.csv"), manifest).unwrap();
        own.run("plainfilm", "model --extract own").expect_code(0);
        own
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, program: &str, arguments: &str) -> Finished {
        run(binary(program, arguments).current_dir(&self.folder))
    }

    /// Of `STEM.onnx` and `STEM.toml`, to `new.bundle`.
    fn import(&self, stem: &str) -> Finished {
        let base = in_repository("models/default.bundle");
        let files = format!("{stem}.onnx {stem}.toml --base {}", base.display());
        self.run("plainfilm-host", &format!("import {files} --data . --out new.bundle"))
    }

    fn imported(&self, stem: &str) -> Model {
        self.import(stem).expect_code(0);
        Model::open(self.path("new.bundle")).unwrap()
    }

    fn export(&self, networks: &[&str]) -> Value {
        let mut script = peer("classifiers.py");
        let finished = run(script.arg(self.folder.path()).arg(&self.films[0]).args(networks));
        finished.expect_code(0).json().remove(0)
    }
}

fn scores(model: &Model, film: &Path) -> ViewScores {
    model.analyser().unwrap().analyse_file(film).0.outcome.unwrap().scores
}

#[test]
#[ignore = "needs the real data"]
fn real_data_gives_the_same_figures_with_our_own_classifier_imported_and_it_can_be_published() {
    let (desk, original) = (Desk::new(), Model::new(default_bundle()));
    let model = desk.imported("own/classifier");
    for film in desk.films.iter().step_by(16) {
        let [ours, theirs] = [&original, &model].map(|it| scores(it, film));
        assert_eq!(json!(ViewScores { features: None, ..ours }), json!(theirs));
    }

    let evaluation = "eval --data . --split val --out figures --bundle";
    let base = in_repository("models/default.bundle");
    desk.run("plainfilm-host", &format!("{evaluation} {}", base.display())).expect_code(0);
    let before: Value =
        from_str(&fs::read_to_string(desk.path("figures/metrics.json")).unwrap()).unwrap();
    let after: Value = from_str(&model.manifest().metrics).unwrap();
    let aurocs = |source: &Value| {
        let mut findings = source["findings"].as_array().unwrap().iter();
        let effusion = findings.find(|it| it["id"] == EFFUSION).unwrap();
        [&effusion["auroc"], &source["abnormal_auroc"]].map(|it| it["value"].as_f64().unwrap())
    };
    assert_eq!(aurocs(&before["sources"][0]), aurocs(&after[0]));
    // No other finding has positives here, so none may keep the original's thresholds.
    let rules = model.manifest().decisions.rules.iter();
    assert!(rules.filter(|rule| rule.thresholds.is_some()).map(|it| it.finding).eq([EFFUSION]));

    for step in ["keys new", "publish new.bundle"] {
        desk.run("plainfilm-host", &format!("{step} --keys keys --repo repo")).expect_code(0);
    }
    desk.run("plainfilm", "update --data-dir box --from repo --root repo/root.json").expect_code(0);
    let status = desk.run("plainfilm", "status --data-dir box --json").json().remove(0);
    assert_eq!(status["model"], "imported");
}

#[test]
#[ignore = "needs the real data"]
fn real_data_is_drafted_by_a_classifier_without_heat_maps() {
    let desk = Desk::new();
    let description = fs::read_to_string(desk.path("own/classifier.toml")).unwrap();
    let bare = description.split_once("evidence =").unwrap().0.replace("any finding", "");
    fs::write(desk.path("own/classifier.toml"), bare).unwrap();
    assert!(desk.import("own/classifier").expect_code(0).stdout.contains("no heat maps"));

    let (bundle, maps) = (desk.path("new.bundle"), desk.path("maps"));
    let options = format!("--bundle {} --heat-maps {}", bundle.display(), maps.display());
    let answers = draft(&options, desk.films.iter().step_by(4));
    let findings = || answers.iter().map(|answer| &answer["findings"][EFFUSION]);
    assert!(findings().take(4).any(|it| it["state"] == "present"));
    assert!(findings().skip(4).all(|it| it["state"] != "present"));
    assert!(findings().all(|it| it["modifiers"] == json!([])));
    assert!(answers.iter().all(|answer| answer["abnormal_probability"].is_number()));
    assert_eq!(fs::read_dir(maps).unwrap().count(), 0);
}

#[test]
#[ignore = "needs the real data and the Python peers"]
fn real_data_shows_no_skill_in_random_networks_which_score_as_in_pytorch() {
    let (desk, networks) = (Desk::new(), ["densenet121-res224-all", "resnet50-res512-all", "vit"]);
    let expected = desk.export(&[&networks[..], &["determinant"]].concat());
    for network in networks {
        let (model, expected) = (desk.imported(&format!("{network}/model")), &expected[network]);
        let decisions = &model.manifest().decisions;
        let row = decisions.rules.iter().position(|rule| rule.finding == EFFUSION).unwrap();
        let found = scores(&model, &desk.films[0]);
        let gap = found.raised[row] - from_value::<f32>(expected["probability"].clone()).unwrap();
        assert!(gap.abs() < 1e-3, "{network} is off by {gap}");
        let strongest = |shares: &[f32]| {
            (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap()
        };
        assert_eq!(json!(found.heat.get(row).map(|it| strongest(&it.shares))), expected["peak"]);
        if network == "vit" {
            let no_finding: f32 = from_value(expected["no_finding"].clone()).unwrap();
            assert!((found.raised[decisions.any_finding().row()] + no_finding - 1.0).abs() < 1e-3);
        }

        let answer = draft("--bundle", [&desk.path("new.bundle"), &desk.films[0]]).remove(0);
        let mut findings = answer["findings"].as_object().unwrap().values();
        assert!(findings.all(|finding| finding["state"] == "not_assessed"), "{network}");
        assert!(answer["abnormal_probability"].is_null() && decisions.likely_normal_below == 0.0);
    }
    let error = desk.import("determinant/model").expect_code(1).stderr;
    assert!(error.contains("lacks its operator Det\n"), "{error}");

    let description = fs::read_to_string(desk.path("vit/model.toml")).unwrap();
    fs::write(desk.path("vit/model.toml"), description.replace("logits", "probabilities")).unwrap();
    assert!(desk.import("vit/model").expect_code(1).stderr.contains("they may be logits"));
    fs::remove_file(desk.path("vit/model.onnx.data")).unwrap();
    assert!(desk.import("vit/model").expect_code(1).stderr.contains("the weights beside it"));
}

#[test]
fn a_description_that_does_not_fit_the_graph_gets_the_cause_and_no_bundle() {
    let desk = Desk { folder: tempfile::tempdir().unwrap(), films: Vec::new() };
    desk.run("plainfilm", "model --extract own").expect_code(0);
    let description = fs::read_to_string(desk.path("own/classifier.toml")).unwrap();
    for (right, wrong, cause) in [
        ("size = ", "size = 1", "which is not one image of 1"),
        ("size = ", "side = ", "classifier.toml: line 1: unknown field `side`"),
        ("standardised = true", "", "give either range"),
        ("\"states\"", "\"logits\"", "its scores are probabilities and not logits"),
        ("findings = [", "findings = ['', ", "and the description calls for"),
        ("\"evidence\"", "\"maps\"", "it has no output maps, only states, severities"),
    ] {
        fs::write(desk.path("own/classifier.toml"), description.replace(right, wrong)).unwrap();
        let error = desk.import("own/classifier").expect_code(1).stderr;
        assert!(error.contains(cause) && error.lines().count() == 1, "{error}");
    }
    fs::write(desk.path("own/classifier.onnx"), "PK, as a checkpoint starts").unwrap();
    assert!(desk.import("own/classifier").expect_code(1).stderr.contains("it is no ONNX file"));
    assert!(!desk.path("new.bundle").exists());
}
