//! A new package, and so a new built-in model, over a store of the first release.

use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::{Severity, Side};
use plainfilm_tests::node::{Site, tool};
use plainfilm_tests::{binary, default_bundle, in_repository, run_with_input};
use serde_json::json;

/// It has no settings for the commands to find, so they use the built-in model.
fn released_store() -> Site {
    let site = Site::new("");
    let archive = in_repository("tests/fixtures/released.tar.xz");
    let mut tar = tool("tar --no-same-owner --transform s,^store,store/data, -xf");
    site.run(tar.arg(archive).args(["store", "model.bundle"])).expect_code(0);
    site.write("node.toml", "");
    site
}

#[test]
fn the_built_in_model_takes_every_edit_that_the_released_one_took() {
    let scheme = Bundle::read(&released_store().path("model.bundle")).unwrap().manifest.scheme;
    let mut lines = Vec::new();
    for id in scheme.ids() {
        let sides = Side::ALL.iter().filter(|_| scheme.is_sided(id)).map(|side| format!(":{side}"));
        let grades =
            Severity::ALL.iter().filter(|_| scheme.is_graded(id)).map(|it| format!(":{it}"));
        let modifiers = sides.chain(grades).chain([String::new()]);
        lines.extend(modifiers.map(|modifier| format!("{id}=present{modifier}\n")));
    }
    let answers = run_with_input(&mut binary("plainfilm", "describe --json"), &lines.concat());
    assert_eq!(answers.expect_code(0).json().len(), lines.len());
}

#[test]
fn unsigned_studies_keep_their_edits_and_can_be_amended_and_signed() {
    let site = released_store();
    let before = site.studies();
    for number in [3, 4] {
        site.plainfilm(&format!("amend {number} pneumothorax=absent --name Reader")).expect_code(0);
        site.answer_all(number, "Reader");
    }
    let after = site.studies();
    for (old, new) in before[2..4].iter().zip(&after[2..4]) {
        let findings = old["findings"].as_object().unwrap();
        let edited: Vec<_> = findings.iter().filter(|(_, it)| it["edited"] == true).collect();
        assert!(!edited.is_empty());
        let keys = ["probability", "state", "modifiers", "edited", "covered", "occurrences"];
        for (id, finding) in edited {
            assert!(keys.iter().all(|key| new["findings"][id][key] == finding[key]), "{new}");
        }
        let mut added =
            new["findings"].as_object().unwrap().iter().filter(|it| !findings.contains_key(it.0));
        assert!(added.all(|(_, finding)| finding["state"] == "not_assessed"), "{new}");
        site.plainfilm(&format!(
            "sign {} --revision {} --name Reader",
            new["study"], new["revision"]
        ))
        .expect_code(0);
    }
    assert_eq!(site.studies()[..2], before[..2]);
}

#[test]
#[ignore = "needs the DICOM peers"]
fn analysed_again_by_the_new_model_a_study_loses_no_edit_and_signed_ones_stay() {
    let site = released_store();
    site.configure("");
    let (before, _node) = (site.studies(), site.serve(""));
    for study in &before[1..4] {
        fs::copy(site.path(study["files"][0].as_str().unwrap()), site.path("further")).unwrap();
        site.run(&mut tool("dcmodify --no-backup --gen-inst-uid further")).expect_code(0);
        site.send("further");
    }
    let after = site.settled(before.len());
    for (old, new) in before.iter().zip(&after).filter(|(old, _)| old["status"] == "signed") {
        for key in ["revision", "model", "findings", "report", "impression", "addenda", "signed_by"]
        {
            assert_eq!(old[key], new[key], "{key}");
        }
    }
    for (old, new) in before[2..4].iter().zip(&after[2..4]) {
        assert_eq!(new["model"], default_bundle().manifest.model_version);
        let findings = old["findings"].as_object().unwrap();
        for (id, finding) in findings.iter().filter(|(_, it)| it["edited"] == true) {
            let is_reopened = new["reopened"].to_string().contains(&format!("\"{id}="));
            let is_kept = new["findings"][id]["occurrences"] == finding["occurrences"];
            assert!(is_kept || is_reopened, "{id}: {new}");
        }
    }
    assert!(after[3]["report"].as_str().unwrap().contains("Azygos fissure."));
}

#[test]
fn the_migration_hashes_the_images_and_notices_those_that_are_damaged_already() {
    let site = released_store();
    let file = |image: u32| site.path(&format!("store/data/images/0/{image}.dcm"));
    fs::remove_file(file(2)).unwrap();
    fs::write(file(3), &fs::read(file(3)).unwrap()[..5000]).unwrap();
    let damaged = || {
        let studies = site.studies().into_iter().filter(|it| it["damaged_files"] != json!([]));
        json!(studies.map(|mut study| study["study"].take()).collect::<Vec<_>>())
    };
    // Study 6's image was truncated when it came, so its file is as it should be.
    assert_eq!(damaged(), json!([2, 3]));
    let mut bytes = fs::read(file(4)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(file(4), bytes).unwrap();
    assert_eq!(damaged(), json!([2, 3, 4]));
}
