use std::fs;

use plainfilm_tests::node::{Archive, Site, free_port, wait_for};
use plainfilm_tests::peer;
use plainfilm_tests::receivers::{CAPTURE, FINDINGS, PDF, TEXT, one};
use serde_json::{Value, json};

pub fn results(site: &Site, archive: &Archive, count: usize) -> Vec<Value> {
    site.read_dicom(&archive.download(site, count))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
#[ignore = "needs the DICOM peers"]
fn by_default_only_a_signed_report_leaves_and_the_archive_reads_it_back() {
    let site = Site::new("quiet_seconds = 0\nretention.delivered_days = 0");
    site.make(json!({"signed": {"StudyInstanceUID": "1.2.3"}, "unsigned": {}, "child": {"PatientAge": "005Y"}}));
    let archive = Archive::new(&site);
    let node = site.serve(&archive.forward());
    site.send("signed unsigned child");
    site.settled(3);
    site.plainfilm("amend 1 pleural_effusion=present:left:mild edema=uncertain --name Reader --config node.toml").expect_code(0);
    site.sign(1, "Müller^Ada");
    let stuck = wait_for("a failed attempt", || {
        site.plainfilm("queue --json").json().pop().filter(|it| it["attempts"] != 0)
    });
    assert!(text(&stuck["last_error"]).contains("cannot connect"), "{stuck}");
    let signed = site.studies().remove(0);

    // Retention runs at each start, and the report is not delivered yet.
    drop(node);
    let node = site.serve(&archive.forward());
    let _orthanc = archive.start(&site);
    let results = results(&site, &archive, 3);
    let [findings, prose, pdf] =
        [FINDINGS, TEXT, PDF].map(|class| one(&results, class, "study", "1.2.3"));
    for sr in [findings, prose] {
        assert_eq!(
            (&sr["flags"], &sr["signers"]),
            (&json!("FINAL COMPLETE VERIFIED"), &json!(["Müller^Ada"]))
        );
        assert_eq!(
            (&sr["name"], &sr["accession"]),
            (&json!("Quillfeather^Marigold"), &json!("ACC-55120"))
        );
    }
    for document in [prose, pdf] {
        assert!(
            ["report", "impression"].iter().all(|key| text(&document["text"])
                .replace("\r\n", " ")
                .contains(&text(&signed[key]).replace('\n', " "))),
            "{document}"
        );
    }
    // Nothing that is the model's alone: no heat map, no probability, no list of what it cannot assess.
    assert!(pdf["images"] == 1 && text(&pdf["text"]).contains("Ada Müller"), "{pdf}");
    for document in [findings, prose, pdf] {
        assert!(
            !["%", "Not assessed:"].iter().any(|it| text(&document["text"]).contains(it)),
            "{document}"
        );
    }
    let read = findings["findings"].as_object().unwrap();
    assert_eq!(read["pleural_effusion"]["said"], json!(["present", "left", "mild"]));
    for (id, own) in signed["findings"].as_object().unwrap() {
        let state = text(&own["state"]);
        let Some(read) = read.get(id) else {
            assert!(!["present", "uncertain"].contains(&state), "{id}");
            continue;
        };
        assert!(
            ["present", "uncertain", "absent"].contains(&state) && read["said"][0] == state,
            "{id}"
        );
        assert_eq!(
            (read["finding"].is_string(), &read["numbers"]),
            (state == "present", &json!({})),
            "{id}"
        );
    }

    wait_for("the record of delivery", || {
        (site.studies()[0]["deliveries"][0]["delivered"] == true).then_some(())
    });
    drop(node);
    let _node = site.serve("");
    assert!(
        site.settled(2)
            .iter()
            .all(|study| study["status"] != "signed" && study["deliveries"] == json!([]))
    );
    assert!(!fs::exists(text(&signed["files"][0])).unwrap());
}

#[test]
#[ignore = "needs the DICOM peers"]
fn drafts_go_unverified_on_request_with_names_as_they_came() {
    let site = Site::new("");
    let names = [
        (json!(["", "ISO 2022 IR 87"]), "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (json!("ISO_IR 144"), "Люксембург^Роза"),
        (json!("GB18030"), "Wang^XiaoDong=王^小东"),
    ];
    let file = |(number, (set, name)): (usize, &(Value, &str))| {
        (
            format!("f{number}"),
            json!({"SpecificCharacterSet": set, "PatientName": name, "PatientID": number.to_string(), "StudyInstanceUID": format!("1.2.{number}")}),
        )
    };
    let mut files: Value = names.iter().enumerate().map(file).collect();
    files["child"] = json!({"PatientAge": "005Y", "StudyInstanceUID": "1.3"});
    site.make(files);
    site.ask_only(&["pneumothorax"]);
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let _node = site.serve(&format!("{} --send-drafts --quiet-seconds 0", archive.forward()));
    site.send("f0 f1 f2 child");
    let drafts = results(&site, &archive, 13);
    let originals =
        site.run(peer("results.py").args(["dicom", "f0", "f1", "f2"])).expect_code(0).json();
    for (original, (_, name)) in originals.iter().zip(&names) {
        for class in [FINDINGS, TEXT, PDF] {
            let result = one(&drafts, class, "name", name);
            assert_eq!(result["name_bytes"], original["name_bytes"]);
            assert!(
                text(&result["flags"]).ends_with("UNVERIFIED")
                    && text(&result["text"]).contains("Unreviewed draft"),
                "{result}"
            );
        }
    }
    let drafted = site.studies()[0]["findings"]["pneumothorax"]["probability"].as_f64().unwrap();
    let coded = &one(&drafts, FINDINGS, "study", "1.2.0")["findings"]["pneumothorax"];
    assert!(
        (coded["numbers"]["Certainty of Finding"].as_f64().unwrap() - 100.0 * drafted).abs() < 0.06
    );
    assert!(text(&one(&drafts, PDF, "study", "1.2.1")["text"]).contains("Люксембург, Роза"));
    assert!(
        text(&one(&drafts, TEXT, "study", "1.3")["text"])
            .contains("Not analysed: the patient is under 18")
    );

    // Our own output is acknowledged, and not taken in.
    site.send(&archive.download(&site, 13).join(" "));
    assert_eq!(site.studies().len(), 4);

    drop(_node);
    let _node = site.serve(&archive.forward());
    site.sign(1, "Müller^Ada");
    let all = results(&site, &archive, 17);
    let signed = one(&all, TEXT, "flags", "FINAL COMPLETE VERIFIED");
    assert_eq!(
        (&signed["name"], &signed["replaces"][0]),
        (&json!(names[0].1), &one(&drafts, TEXT, "study", "1.2.0")["uid"])
    );
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_sloppy_header_still_gives_valid_results() {
    let site = Site::new("");
    site.make(json!({"a": {
        "PatientName": "Müller^Jörg", "SeriesInstanceUID": "", "StudyTime": "256199", "PatientBirthDate": "00000101",
        "PatientSex": "U", "StudyDescription": "chest ".repeat(20), "StudyInstanceUID": "1.2.3",
    }}));
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let _node = site.serve(&format!(
        "{} --forward GONE@127.0.0.1:{} --send-drafts --quiet-seconds 0",
        archive.forward(),
        free_port()
    ));
    site.send("a");
    archive.download(&site, 4);
    site.sign(1, "Søren^K");
    let is_signed = |study: &Value| {
        study["status"] == "signed"
            && study["deliveries"].as_array().unwrap().iter().any(|it| it["delivered"] == true)
    };
    wait_for("the signed report", || site.studies().pop().filter(is_signed));
    let results = results(&site, &archive, archive.list("/instances").len());
    assert!(results.iter().all(|result| result["name"] == "Müller^Jörg"), "{results:?}");
    assert_eq!(site.plainfilm("queue").stdout.lines().count(), 1);
    assert_eq!(site.plainfilm("queue --give-up 1").expect_code(0).stdout, "");
}

#[test]
#[ignore = "needs the DICOM peers"]
fn every_format_carries_the_order_and_each_occurrence_with_odd_text_still_text() {
    let site = Site::new("");
    site.write("token", "secret\n");
    let (archive, [web, ris]) =
        (Archive::new(&site), ["fhir", "hl7"].map(|kind| site.receiver(kind, "--refuse 1")));
    let _orthanc = archive.start(&site);
    site.configure(&format!(
        "institution = 'St Elsewhere'\ndestination = [
            {{ name = 'pacs', dicom = 'ARCHIVE@127.0.0.1:{}', formats = ['findings', 'text', 'pdf', 'capture'] }},
            {{ name = 'web', fhir = 'http://127.0.0.1:{}/r4/', token_file = 'token' }},
            {{ name = 'ris', hl7 = '127.0.0.1:{}', receiving_application = 'RIS', receiving_facility = 'GEN' }}]",
        archive.dicom_port, web.port, ris.port
    ));
    site.make(json!({"a": {
        "SpecificCharacterSet": "ISO_IR 192", "PatientName": "O\"Neil|<b>&Co^Zoë~^^Dr=山田^太郎", "PatientID": "7|OBX",
        "ReasonForTheRequestedProcedure": "Pleuritic pain", "RequestedProcedurePriority": "STAT",
        "AdditionalPatientHistory": format!("Smoker.\r\nOBX|{}{}", "x".repeat(300), " and so on".repeat(600)),
        "ViewPosition": "PA", "RequestingPhysician": "Hart^Ivo^^Dr", "CurrentPatientLocation": "Ward 7",
        "PlacerOrderNumberImagingServiceRequest": "PL-1", "FillerOrderNumberImagingServiceRequest": "FI-2",
    }}));
    let _node = site.serve("");
    site.send("a");
    site.settled(1);
    let edits = "ratio=0.35:0.65:0.6:0.1:0.9:0.6 pleural_effusion=present:right:severe+present:left:mild rest=normal lung_lesion=present:left:upper:17mm:new:recommend_ct";
    site.plainfilm(&format!("amend 1 {edits} --name R --config node.toml")).expect_code(0);
    site.sign(1, "Reader^Ada");
    let study = site.delivered(1);
    assert!(site.log().contains("it answered AE") && !site.log().contains("Quillfeather"));

    let files = archive.download(&site, 4);
    let objects = site.read_dicom(&files);
    let [findings, prose, pdf, _] =
        [FINDINGS, TEXT, PDF, CAPTURE].map(|class| one(&objects, class, "accession", "ACC-55120"));
    let [fhir, patient, hl7] =
        ["DiagnosticReport-", "Patient-", "hl7-"].map(|prefix| site.read_kept(prefix).remove(0));
    for words in [&prose["text"], &pdf["text"], &fhir["conclusion"], &hl7["text"]].map(text) {
        assert!(
            ["Pleuritic pain", "Smoker.", text(&study["report"])]
                .iter()
                .all(|it| words.contains(it)),
            "{words}"
        );
    }
    let effusions =
        ["pleural_effusion", "pleural_effusion-2"].map(|key| &findings["findings"][key]["said"]);
    assert_eq!(
        effusions,
        [&json!(["present", "right", "severe"]), &json!(["present", "left", "mild"])]
    );
    let nodule = &findings["findings"]["lung_lesion"];
    assert_eq!(
        [&nodule["sites"], &nodule["sides"], &nodule["numbers"]],
        [&json!(["Upper zone of lung"]), &json!(["Left"]), &json!({"Size": 17.0})]
    );
    assert_eq!(findings["findings"]["pleural_effusion"]["sides"], json!(["Right"]));
    assert!(
        ["new", "recommend ct"]
            .iter()
            .all(|it| nodule["said"].as_array().unwrap().contains(&json!(it))),
        "{nodule}"
    );
    assert_eq!(nodule["finding"], "786838002");
    assert_eq!([&findings["order"], &prose["order"]], ["PL-1"; 2]);

    let pages = pdf["pages"].as_array().unwrap();
    assert!(pages.len() > 1 && text(&pages[0]).contains("Dr Ivo Hart"), "{pdf}");
    for (number, page) in (1..).zip(pages.iter().map(text)) {
        let footer = format!("Page {number} of {}", pages.len());
        assert!(["St Elsewhere", "ID 7|OBX", &footer].iter().all(|it| page.contains(it)), "{page}");
    }
    assert!(text(&pdf["text"]).matches('x').count() >= 300, "a long word is cut off");

    let names = &patient["name"];
    assert_eq!(
        [&names[0]["family"], &names[0]["prefix"][0], &names[1]["family"]],
        ["O\"Neil|<b>&Co", "Dr", "山田"]
    );
    assert_eq!(fhir["subject"]["reference"], format!("Patient/{}", text(&patient["id"])));
    let order = &fhir["contained"][0];
    assert_eq!(
        [&fhir["status"], &order["priority"], &order["requester"]["display"]],
        ["final", "stat", "Dr Ivo Hart"]
    );
    let is_effusion = |it: &&Value| it["code"]["coding"][0]["code"] == "60046008";
    let effusions = fhir["contained"].as_array().unwrap().iter().filter(is_effusion);
    assert!(
        effusions
            .map(|it| &it["component"][0]["valueCodeableConcept"]["text"])
            .eq(["Right", "Left"].iter())
    );

    assert_eq!(hl7["names"], json!(["O\"Neil\\F\\<b>\\T\\Co^Zoë\\R\\^^^Dr", "山田^太郎^^^^^^I"]));
    let fields = [
        "MSH_5", "MSH_6", "PID_3", "PV1_3", "ORC_2", "OBR_2", "OBR_3", "OBR_16", "OBR_25", "OBR_27",
    ];
    let expected = [
        "RIS",
        "GEN",
        "7\\F\\OBX",
        "Ward 7",
        "PL-1",
        "PL-1",
        "FI-2",
        "^Hart^Ivo^^^Dr",
        "F",
        "^^^^^S",
    ];
    assert_eq!(fields.map(|field| text(&hl7[field])), expected);
    let codes: Vec<_> = hl7["codes"].as_array().unwrap().iter().map(text).collect();
    let present = [
        "60046008^Pleural effusion^SCT 52101004^Present^SCT A",
        "272741003^Laterality^SCT 7771000^Left^SCT",
    ];
    assert!(codes.windows(2).any(|pair| pair == present), "{codes:?}");

    let ratio = &study["measurements"]["cardiothoracic_ratio"];
    let measured = &findings["findings"]["cardiothoracic_ratio"]["numbers"]["Cardiothoracic ratio"];
    assert!(ratio.is_number() && measured == ratio, "{ratio} and {measured}");
    assert!(codes.last().unwrap().ends_with(&format!("99PLAINFILM {ratio}")), "{codes:?}");
    assert!(text(&pdf["text"]).contains("Cardiothoracic ratio 0."));

    // An archive that forwards all it gets must not make a study of our capture.
    site.send(&files.join(" "));
    assert_eq!(site.studies()[0]["flags"], json!([]));
}
