//! What release 0.2.0 stored opens whole, and its user can carry on with it.

use std::fs;

use plainfilm_tests::api::Client;
use plainfilm_tests::binary;
use plainfilm_tests::node::{Archive, Site, wait_for};
use plainfilm_tests::receivers::{TEXT, one};
use serde_json::{Value, json};

use super::{
    assert_bundle_drafts_and_scores_as_it_did, assert_keeps, assert_runs_export_and_resume,
    assert_store_says_what_it_said, json_lines, text, unpack,
};

/// What the page was told of a study, and still has to be.
const PAGE_KEYS: &str = "status patient_name patient_id born sex accession stat uncommunicated dismissed order \
    rest_normal orientation ratio typed critical communication comparison images";

fn unpacked(members: &str) -> Site {
    let site = Site::new("");
    unpack(&site, "0.2.0.tar.xz", &format!("said {members}"));
    site
}

fn with_data(members: &str) -> Site {
    let site = unpacked(members);
    unpack(&site, "released.tar.xz", "backbone data/iu-xray data/nih");
    site
}

fn store() -> Site {
    let site = unpacked("store");
    // In some years, the store's last use will be too long ago to believe the clock.
    site.plainfilm("confirm-clock").expect_code(0);
    site
}

#[test]
fn the_store_says_what_it_said() {
    let site = store();
    assert_store_says_what_it_said(&site, 16);
    site.plainfilm("verify").expect_code(0);
}

#[test]
fn the_bundle_drafts_and_scores_as_it_did() {
    assert_bundle_drafts_and_scores_as_it_did(&with_data("model.bundle"));
}

#[test]
fn the_bundle_gains_todays_cautions() {
    let site = unpacked("model.bundle");
    let describe = |findings: &str| {
        let line = format!("describe --json --rest-normal --bundle model.bundle {findings}");
        site.run(&mut binary("plainfilm", &line)).expect_code(0).json().remove(0)
    };
    let tube = describe("support_devices=present:enteric_tube:right_main_bronchus");
    assert!(
        text(&tube["impression"]).starts_with("Misplaced") && tube["priority"] == "urgent",
        "{tube}"
    );
    let effusion = describe("pleural_effusion=present:left:severe");
    let report = text(&effusion["report"]);
    assert!(report.contains("aerated") && report.contains("obscured"), "{report}");
}

#[test]
fn the_finished_run_exports_its_model_and_the_interrupted_one_resumes() {
    assert_runs_export_and_resume(&with_data("recipe.toml run interrupted"));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn what_waited_is_delivered_as_signed_and_unsigned_work_can_be_finished() {
    let site = store();
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let settings = fs::read_to_string(site.path("store/data/plainfilm.toml")).unwrap();
    site.write("node.toml", settings.replace("31114", &archive.dicom_port.to_string()));
    let _node = site.serve("");
    let (ada, before) = (site.log_in("ada"), json_lines(&site, "said/studies.jsonl"));
    assert_pages_are_as_they_were(&site, &ada);

    let queued = json_lines(&site, "said/queued.jsonl");
    let results = site.read_dicom(&archive.download(&site, queued.len()));
    for old in &queued {
        let same = results.iter().find(|result| result["uid"] == old["uid"]);
        assert_keeps(old, same.unwrap_or(&Value::Null), "queued");
    }
    let prose = |study: usize| one(&results, TEXT, "study", &format!("2.25.{study}"));
    for (at, signed) in before[..5].iter().enumerate() {
        let sent = text(&prose(at + 1)["text"]);
        let mut lines = text(&signed["report"]).lines().chain(text(&signed["impression"]).lines());
        assert!(lines.all(|line| sent.contains(line)), "{sent}");
    }
    let delivered = json_lines(&site, "said/delivered.jsonl");
    assert_eq!(prose(1)["replaces"], json!([one(&delivered, TEXT, "study", "2.25.1")["uid"]]));
    for (study, words) in [(1, "The side was wrong."), (2, "Dr Lee"), (4, "2026-01-05")] {
        assert!(text(&prose(study)["text"]).contains(words), "{}", prose(study));
    }

    // The late image's question is still open.
    ada.sign(11).json(422);
    for study in [6, 9, 10, 14] {
        if study == 6 {
            // Its ratio and its text stand beside a normal rest, which that release did not ask about.
            let revision = ada.edit(6, json!({}))["revision"].take();
            let body =
                json!({"revision": revision, "confirmed": ["ratio_disagrees", "uncoded_text"]});
            ada.call("POST", "/api/studies/6/signature", body).json(200);
        } else {
            ada.settle_and_sign(study);
        }
        assert_edits_are_kept(&site, &before[study as usize - 1]);
    }
    let signed = &site.studies()[5];
    for key in ["measurements", "rest_normal"] {
        assert_keeps(&before[5][key], &signed[key], key);
    }
    for words in ["A spiculated 17 mm nodule.", "8 mm", "Azygos fissure."] {
        assert!(text(&signed["report"]).contains(words), "{signed}");
    }

    let addendum = json!({
        "revision": before[2]["revision"], "images": [3], "text": "", "critical": {"told": "Dr Lee"},
    });
    assert_eq!(
        ada.call("POST", "/api/studies/3/addenda", addendum).json(200)["uncommunicated"],
        false
    );

    // The join can still be undone, and each study has its own work.
    ada.call("DELETE", "/api/studies/8/dismissal", Value::Null).json(200);
    for study in [7, 8] {
        wait_for("the draft", || (ada.study(study)["revising"] == false).then_some(()));
        assert_eq!(ada.study(study)["images"].as_array().unwrap().len(), 1);
        // Study 7 was edited while it had both images, so that is asked again.
        let keep = json!([{"do": "keep", "finding": "atelectasis"}]);
        let keep = json!({"revision": ada.study(study)["revision"], "actions": keep});
        if study == 7 {
            assert_eq!(site.studies()[6]["reopened"], json!(["atelectasis=present:bilateral"]));
            ada.call("POST", "/api/studies/7/actions", keep).json(200);
        }
        assert_edits_are_kept(&site, &before[study as usize - 1]);
    }
}

fn assert_pages_are_as_they_were(site: &Site, ada: &Client) {
    let agreement = json_lines(site, "said/agreement.json").remove(0);
    assert_keeps(&agreement, &ada.get("/api/status")["agreement"], "agreement");
    for old in json_lines(site, "said/pages.jsonl") {
        let number = old["study"].as_u64().unwrap();
        let page = ada.study(number);
        for key in PAGE_KEYS.split_whitespace() {
            assert_keeps(&old[key], &page[key], &format!("study {number}.{key}"));
        }
        if let Some(image) = page["images"].get(0) {
            let image = format!("/api/studies/{number}/images/{}", image["id"]);
            assert_eq!(ada.call("GET", &image, Value::Null).status, 200);
        }
    }
}

#[track_caller]
fn assert_edits_are_kept(site: &Site, old: &Value) {
    let new = site.plainfilm(&format!("studies {} --json", old["study"])).json().remove(0);
    let edited = old["findings"].as_object().unwrap().iter().filter(|(_, it)| it["edited"] == true);
    for (id, finding) in edited {
        assert_keeps(&finding["occurrences"], &new["findings"][id]["occurrences"], id);
    }
}
