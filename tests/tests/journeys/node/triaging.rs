//! Drafts for a radiologist who stays in the PACS and the RIS.

use image::imageops;
use plainfilm_tests::composite;
use plainfilm_tests::node::{Archive, Site};
use plainfilm_tests::receivers::{CAPTURE, FINDINGS, one};
use serde_json::{Value, json};

#[test]
#[ignore = "needs the DICOM peers"]
fn a_drafts_message_is_short_and_its_priority_follows_the_study() {
    let site = Site::new("");
    let ris = site.receiver("hl7", "");
    site.configure(&format!(
        "quiet_seconds = 0\nsend_drafts = true\ndestination = [{{ name = 'ris', hl7 = '127.0.0.1:{}' }}]",
        ris.port
    ));
    site.assert_only(&["pneumothorax"]);
    site.make(
        json!({"a": {}, "child": {"PatientAge": "005Y", "RequestedProcedurePriority": "HIGH"}}),
    );
    let _node = site.serve("");
    site.send("a");
    site.delivered(1);
    site.plainfilm("amend 1 pneumothorax=absent --name Ada --config node.toml").expect_code(0);
    site.delivered(1);
    site.plainfilm(&format!("sign 1 --revision {} --name Ada", site.studies()[0]["revision"]))
        .expect_code(0);
    site.delivered(1);
    site.send("child");
    site.delivered(2);

    let messages = site.read_kept("hl7-");
    let field = |name| Vec::from_iter(messages.iter().map(|it| it[name].as_str().unwrap()));
    assert_eq!(field("OBR_25"), ["R", "R", "F", "I"]);
    assert_eq!(field("OBR_27"), ["^^^^^S", "^^^^^R", "^^^^^R", "^^^^^A"]);
    assert_eq!(messages[0]["timing"], json!(["S^Stat^HL70485"]));
    let (statuses, text) = (field("statuses"), field("text"));
    assert!(statuses[0].len() <= 12 && statuses[1].ends_with('D'), "{statuses:?}");
    for words in ["Unreviewed draft", "not assessed", "Impression: ", "neumothorax"] {
        assert!(text[0].contains(words), "{}", text[0]);
    }
    assert!(text[3].contains("This is not a normal result"), "{}", text[3]);
    let codes = Vec::from_iter(messages.iter().map(|it| it["codes"].to_string()));
    for code in
        ["urgent^Urgent^99PLAINFILM AA", "first^99PLAINFILM 1", "SCT 52101004^Present^SCT A"]
    {
        assert!(codes[0].contains(code) && !codes[1].contains(code), "{code} {codes:?}");
    }
    assert!(!codes[0].contains("Absent") && !codes[0].contains("not_assessed"), "{}", codes[0]);
    assert!(codes[3].contains("not_analysed^Not analysed"), "{}", codes[3]);
}

#[test]
#[ignore = "needs the DICOM peers"]
fn what_is_raised_is_outlined_on_one_image_and_in_the_pixels_of_the_file_that_shows_it() {
    let site = Site::new("");
    site.assert_only(&["cardiomegaly", "pleural_effusion"]);
    imageops::rotate90(&composite()).save(site.path("turned.png")).unwrap();
    let file = |number, image, size: [u32; 2]| json!({"StudyInstanceUID": format!("1.{number}"), "SOPInstanceUID": format!("2.{number}"), "image": image, "size": size});
    site.make(
        json!({"a": file(1, "chest.png", [768, 512]), "b": file(2, "turned.png", [512, 768])}),
    );
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let _node = site.serve(&format!("{} --send-drafts --quiet-seconds 0", archive.forward()));
    site.send("a b");
    let drafts = site.read_dicom(&archive.download(&site, 8));
    let overlay = one(&drafts, CAPTURE, "study", "1.1");
    assert_eq!(overlay["series"], "Plainfilm overlay, unreviewed draft");
    let [upright, turned] =
        ["1.1", "1.2"].map(|uid| &one(&drafts, FINDINGS, "study", uid)["regions"]);
    let effusion = &upright["pleural_effusion region 1"];
    assert_eq!(
        [&effusion["finding"], &effusion["image"], &effusion["closed"]],
        [&json!("60046008"), &json!("2.1"), &json!(true)]
    );
    let heart = |regions: &Value| -> [f32; 4] {
        serde_json::from_value(regions["cardiomegaly region 1"]["bounds"].clone()).unwrap()
    };
    let [left, top, right, bottom] = heart(upright);
    // The heart lies low, and mostly on the patient's left.
    assert!(left < 384.0 && left + right > 768.0 && top + bottom > 512.0, "{upright}");
    let expected = [512.0 - bottom, left, 512.0 - top, right];
    assert!(
        heart(turned).iter().zip(expected).all(|(a, b)| (a - b).abs() < 13.0),
        "{upright} {turned}"
    );

    // The signed picture follows the draft's, and has none of the model's outlines.
    site.sign(1, "Reader^Ada");
    site.delivered(1);
    let all = site.read_dicom(&archive.download(&site, archive.list("/instances").len()));
    one(&all, CAPTURE, "series", "Plainfilm capture, signed");
    assert_eq!(one(&all, FINDINGS, "flags", "FINAL COMPLETE VERIFIED")["regions"], json!({}));
}
