use std::thread;

use plainfilm_tests::node::{Archive, wait_for};
use plainfilm_tests::receivers::{FINDINGS, PDF, TEXT};
use serde_json::{Value, json};

use super::{finding, text, ward_asking};
use crate::node::sending::results;

fn state<'a>(study: &'a Value, id: &str) -> &'a Value {
    &study["findings"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["state"]
}

#[test]
#[ignore = "needs the DICOM peers"]
fn the_worklist_is_ordered_searched_and_paged() {
    let named = |name: &str| json!({"PatientName": name, "SpecificCharacterSet": "ISO_IR 192", "PatientID": name.len().to_string()});
    let files = json!({"a": named("O'Brien^Zoë"), "b": named("山田^太郎"), "c": {"PatientAge": "005Y"}, "d": {}, "e": {}});
    let (site, _node) = ward_asking(&[], "", files);
    site.send("a b c d e");
    site.settled(5);
    let ada = site.log_in("ada");
    ada.edit(4, json!({"set": ["pneumothorax=uncertain"]}));
    ada.edit(1, json!({"set": ["edema=present"]}));
    ada.settle_and_sign(1);
    for (query, expected) in [
        ("", json!([4, 3, 2, 5, 1])),
        ("offset=1&limit=2", json!([3, 2])),
        ("show=open", json!([4, 3, 2, 5])),
        ("show=urgent", json!([4])),
        ("show=normal", json!([2, 5])),
        ("show=attention", json!([3])),
        ("show=signed", json!([1])),
        ("finding=edema", json!([1])),
        ("search=ZOE,+obrien", json!([1])),
        ("search=%E5%B1%B1%E7%94%B0", json!([2])),
        ("search=mrn-70413+acc55", json!([4, 3, 5])),
        ("search=%235", json!([5])),
        ("search=x%27+OR+1--", json!([])),
        ("since=9999999999999", json!([])),
    ] {
        let found = ada.get(&format!("/api/studies?{query}"));
        let found: Value =
            found.as_array().unwrap().iter().map(|row| row["study"].clone()).collect();
        assert_eq!(found, expected, "{query}");
    }
}

#[test]
#[ignore = "needs the DICOM peers"]
fn only_a_whole_and_current_report_is_signed_and_then_it_never_changes() {
    let view = json!({"StudyInstanceUID": "1.2"});
    let (site, node) = ward_asking(
        &["cardiomegaly", "pneumothorax"],
        "",
        json!({"chest": view, "late": view, "child": {"PatientAge": "005Y"}}),
    );
    site.send("chest child");
    site.settled(2);
    let ada = site.log_in("ada");
    let refusal = |study| text(&ada.sign(study).json(422)["error"]).to_owned();
    let study = ada.edit(1, json!({"set": ["cardiomegaly=absent"]}));
    assert_eq!(
        [state(&study, "cardiomegaly"), state(&study, "pneumothorax")],
        ["absent", "undecided"]
    );
    assert_eq!(refusal(1), "these findings are undecided: pneumothorax");
    assert_eq!(
        state(&ada.edit(1, json!({"reset": ["cardiomegaly"]})), "cardiomegaly"),
        "undecided"
    );
    let normal = ada.edit(1, json!({"set": ["pneumothorax=absent"], "rest_normal": true}));
    assert!(text(&normal["impression"]).starts_with("No acute"), "{normal}");
    let typed = |findings: &str| json!({"typed": {"findings": findings, "impression": ""}});
    assert_eq!(ada.edit(1, typed("Large pneumothorax."))["impression"], "Large pneumothorax.");
    assert!(refusal(1).contains("contradicts"));
    let edit = |revision: &Value, change: Value| {
        ada.call("PATCH", "/api/studies/1", json!({"revision": revision, "change": change}))
    };
    let seen = ada.study(1)["revision"].clone();
    for change in [typed(&"x".repeat(10_001)), json!({"set": ["pneumothorax=absent:left"]})] {
        edit(&seen, change).json(422);
    }
    let statuses = thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(|| edit(&seen, typed("One\tline.\r\nTwo.")).status))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(
        [200, 409].map(|wanted| statuses.iter().filter(|&&it| it == wanted).count()),
        [1, 5]
    );
    ada.call("POST", "/api/studies/1/signature", json!({"revision": seen})).json(409);
    assert!(refusal(1).contains("no finding accounts for this text"));
    let body = json!({"revision": ada.study(1)["revision"], "confirmed": ["uncoded_text"]});
    let signed = ada.call("POST", "/api/studies/1/signature", body).json(200);
    assert_eq!(edit(&signed["revision"], typed("")).json(409)["code"], "signed");

    site.send("late");
    assert_eq!(ada.get("/api/studies?show=attention").as_array().unwrap().len(), 2);
    let add = |images: Value| {
        let addendum =
            json!({"revision": signed["revision"], "images": images, "text": "Seen again."});
        ada.call("POST", "/api/studies/1/addenda", addendum)
    };
    add(json!([1])).json(409);
    assert_eq!(add(json!([1, 3])).json(200)["flags"], json!([]));
    add(json!([1, 3])).json(409);
    assert!(refusal(2).contains("no report to sign"));
    ada.edit(2, typed("A child's chest."));
    ada.sign(2).json(200);

    // All three were signed while there was no destination.
    drop(node);
    let archive = Archive::new(&site);
    let (_orthanc, _node) = (archive.start(&site), site.serve(&archive.forward()));
    let sent = results(&site, &archive, 8);
    let with = |class: &str, words: &str| {
        sent.iter().filter(|it| it["class"] == class && text(&it["text"]).contains(words)).count()
    };
    assert_eq!(
        [
            with(FINDINGS, "One line.\r\nTwo."),
            with(TEXT, "One line.\r\nTwo."),
            with(PDF, "One line. Two.")
        ],
        [2, 2, 2]
    );
    for class in [TEXT, PDF] {
        assert_eq!(
            ["Seen again.", "A child's chest.", "Reported by hand"].map(|words| with(class, words)),
            [1; 3]
        );
    }
    wait_for("the deliveries", || (ada.study(1)["delivery"] == "delivered").then_some(()));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn an_addendums_text_only_proposes_findings_and_a_viewer_changes_nothing() {
    let (site, _node) = ward_asking(&[], "", json!({"chest": {}, "other": {"PatientID": "2"}}));
    site.send("chest other");
    site.settled(2);
    let ada = site.log_in("ada");
    site.add_user("bo", "Lind^Bo");
    site.plainfilm("user role bo viewer").expect_code(0);
    let bo = site.log_in("bo");
    assert_eq!(bo.sign(1).json(403)["code"], "forbidden");
    bo.call("PATCH", "/api/studies/1", json!({"revision": 1, "change": {}})).json(403);
    for path in
        ["actions", "undo", "redo", "offers", "addenda", "retry", "dismissal", "patient", "join"]
    {
        bo.call("POST", &format!("/api/studies/1/{path}"), json!({})).json(403);
    }
    bo.send("POST", "/api/images", "application/dicom", b"").json(403);

    let post = |path: &str, body: Value| ada.call("POST", &format!("/api/studies/1/{path}"), body);
    for (path, body) in [
        ("signature", json!({"revision": 1, "compared_with": 2})),
        ("signature", json!({"revision": 1, "critical": {"told": "Dr Lee", "told_at": 0}})),
        ("dismissal", json!({"revision": 1, "reason": " "})),
        ("patient", json!({"revision": 1, "patient": {"name": "Doe", "born": "3 May"}})),
        ("patient", json!({"revision": 1, "patient": {"sex": "F"}})),
        ("join", json!({"revision": 1, "into": 1})),
        ("join", json!({"revision": 1, "into": 9})),
    ] {
        post(path, body).json(422);
    }
    assert_eq!(ada.sign(1).json(200)["critical"], false);
    post("dismissal", json!({"revision": 2, "reason": "Too late"})).json(409);
    let mut addendum =
        json!({"revision": 2, "images": [1], "text": "There is a right pneumothorax."});
    assert!(text(&post("addenda", addendum.clone()).json(422)["error"]).contains("contradicts"));
    let proposed = post("addenda/preview", addendum.clone()).json(200);
    addendum["set"] = json!([proposed["contradictions"][0]["actions"][0]["edit"]]);
    let corrected = post("addenda", addendum).json(200);
    assert_eq!(finding(&corrected, "pneumothorax"), "present:right");
    assert_eq!(ada.get("/api/studies?finding=pneumothorax")[0]["uncommunicated"], true);
}
