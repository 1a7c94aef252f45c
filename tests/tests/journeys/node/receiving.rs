use std::fs;
use std::thread;
use std::time::Duration;

use plainfilm_tests::node::{Site, curl, tool, wait_for};
use plainfilm_tests::{in_data, peer};
use serde_json::{Value, json};

/// Each with the DCMTK command that writes it. pydicom writes the other two.
const SYNTAXES: [(&str, &str); 13] = [
    ("", "dcmconv +ti"),
    (".1", "dcmconv +te"),
    (".1.99", "dcmconv +td"),
    (".2", "dcmconv +tb"),
    (".4.50", "dcmcjpeg +eb"),
    (".4.51", "dcmcjpeg +ee"),
    (".4.57", "dcmcjpeg +el"),
    (".4.70", "dcmcjpeg +e1"),
    (".4.80", "dcmcjpls +el"),
    (".4.81", "dcmcjpls +en"),
    (".4.90", ""),
    (".4.91", ""),
    (".5", "dcmcrle"),
];

#[test]
#[ignore = "needs the DICOM peers"]
fn every_transfer_syntax_is_taken_as_it_is_and_drafted() {
    let site = Site::new("");
    let uid = |ending: &str| format!("1.2.840.10008.1.2{ending}");
    let attributes = |(ending, tool): (&str, &str)| {
        (format!("in{ending}"), json!({"syntax": tool.is_empty().then(|| uid(ending))}))
    };
    site.make(SYNTAXES.map(attributes).into_iter().collect());
    let _node = site.serve("");
    site.run(&mut tool(&format!("echoscu 127.0.0.1 {}", site.dicom_port))).expect_code(0);
    for (ending, converter) in SYNTAXES {
        let converter = if converter.is_empty() { "cp" } else { converter };
        site.run(&mut tool(&format!("{converter} in{ending} out.dcm"))).expect_code(0);
        site.write("only.cfg", format!(
            "[[TransferSyntaxes]]\n[One]\nTransferSyntax1 = {}\n[[PresentationContexts]]\n[Dx]\n\
             PresentationContext1 = DigitalXRayImageStorageForPresentation\\One\n[[Profiles]]\n[Only]\nPresentationContexts = Dx\n",
            uid(ending)
        ));
        assert!(site.is_stored("-xf only.cfg Only", "out.dcm"), "{ending}");
    }
    let studies = site.settled(SYNTAXES.len());
    let abnormal =
        |study: &Value| study["abnormal_probability"].as_f64().unwrap_or_else(|| panic!("{study}"));
    for (study, (ending, _)) in studies.iter().zip(SYNTAXES) {
        assert!((abnormal(study) - abnormal(&studies[0])).abs() < 0.05, "{ending}");
        let dump = site
            .run(tool("dcmdump -Un +P 0002,0010").arg(study["files"][0].as_str().unwrap()))
            .stdout;
        assert!(dump.contains(&format!("[{}]", uid(ending))), "{dump}");
    }
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_second_image_revises_the_draft_but_no_edit_and_no_signed_report() {
    let site = Site::new("");
    let view = |width: u32| json!({"StudyInstanceUID": "1.2.3", "size": [width, 256]});
    site.make(json!({"a": view(280), "b": view(256), "c": view(300)}));
    let _node = site.serve("");
    site.send("a");
    let first = site.settled(1);
    site.send("a");
    assert_eq!(site.studies(), first);

    site.plainfilm("amend 1 pneumothorax=present:left --name Reader --config node.toml")
        .expect_code(0);
    site.send("b");
    let revised = site.settled(1).remove(0);
    assert_eq!(
        (&revised["revision"], &revised["findings"]["pneumothorax"]["modifiers"]),
        (&json!(3), &json!(["left"]))
    );
    assert!(revised["report"].as_str().unwrap().contains("eft"), "{revised}");
    let probabilities = |study: &Value| {
        let findings = study["findings"].as_object().unwrap().values();
        findings.map(|finding| finding["probability"].as_f64()).collect::<Vec<_>>()
    };
    assert_ne!(probabilities(&revised), probabilities(&first[0]));
    let refusal = |command: &str| site.plainfilm(command).expect_code(1).stderr;
    assert!(refusal("sign 1 --revision 2 --name Reader").contains("it is now at revision 3"));
    assert!(
        refusal("sign 1 --revision 3 --name Reader").contains("these findings are undecided: ")
    );

    site.sign(1, "Reader");
    let signed = site.studies().remove(0);
    site.send("c");
    let late = site.settled(1).remove(0);
    for key in ["status", "revision", "findings", "report"] {
        assert_eq!(late[key], signed[key], "{key}");
    }
    assert!(
        late["status"] == "signed"
            && late["flags"][0].as_str().unwrap().contains("after the report was signed")
    );
    assert!(
        refusal("amend 1 edema=present --name Reader").contains("a signed report never changes")
    );

    let audit = site.plainfilm("audit").expect_code(0).json();
    let events: Vec<_> = audit.iter().map(|entry| entry["event"].as_str().unwrap()).collect();
    assert_eq!(
        events.join(" "),
        "started received drafted edited received drafted edited signed received"
    );
    assert_eq!(
        (&audit[2]["detail"]["model"], &audit[7]["detail"]["by"]),
        (&signed["model"], &json!("Reader"))
    );
}

#[test]
#[ignore = "needs the DICOM peers"]
fn each_class_gets_its_own_answer_and_two_patients_stay_apart() {
    let site = Site::new("quiet_seconds = 0");
    let class = |ending: &str| format!("1.2.840.10008.5.1.4.1.1.{ending}");
    site.make(json!({
        "cr": {"SOPClassUID": class("1"), "StudyInstanceUID": "1.2.3"},
        "stranger": {"StudyInstanceUID": "1.2.3", "PatientID": "another"},
        "scan": {"SOPClassUID": class("7"), "Modality": "CR"},
        "screen": {"SOPClassUID": class("7"), "Modality": "OT"},
        "raw": {"SOPClassUID": class("1.1.1")},
        "child": {"PatientBirthDate": "20200101"},
        "damaged": {"Rows": 4000, "StudyInstanceUID": "1.4", "SOPInstanceUID": "1.5"},
        "mended": {"StudyInstanceUID": "1.4", "SOPInstanceUID": "1.5"},
        "dose": {"SOPClassUID": class("88.67")},
        "state": {"SOPClassUID": class("11.1")},
        "ct": {"SOPClassUID": class("2")},
        "orphan": {"StudyInstanceUID": ""},
    }));
    let _node = site.serve("");
    site.send("cr stranger scan screen raw child damaged dose state");
    assert!(site.storescu("-R", "ct").contains("No Acceptable Presentation Contexts"));
    assert!(site.storescu("", "orphan").contains("CannotUnderstand"));
    let causes =
        "SELECT group_concat(cause, '; ') FROM (SELECT cause FROM refusals ORDER BY cause)";
    let traces = "CT images are not taken, only radiographs; the object has no Study Instance UID";
    wait_for("both traces", || (site.query::<String>(causes) == traces).then_some(()));
    let expected = [
        ("drafted", ""),
        ("drafted", ""),
        ("drafted", ""),
        ("not_analysed", "secondary capture"),
        ("not_analysed", "For Processing"),
        ("not_analysed", "under 18"),
        ("failed", "the file is"),
    ];
    for (number, (study, (status, reason))) in site.settled(7).iter().zip(expected).enumerate() {
        assert!(
            study["status"] == status
                && study["reason"].as_str().unwrap_or_default().contains(reason),
            "{study}"
        );
        assert_eq!(
            study["flags"][0].as_str().is_some_and(|flag| flag.contains("Another patient")),
            number < 2
        );
    }
    assert!(
        site.plainfilm("sign 2 --revision 1 --name Reader")
            .expect_code(1)
            .stderr
            .contains("--confirm conflict")
    );

    site.send("damaged");
    assert_eq!(site.settled(7)[6]["revision"], 1);
    site.send("mended");
    let mended = site.settled(7).remove(6);
    assert!(
        mended["status"] == "drafted" && mended["files"].as_array().unwrap().len() == 1,
        "{mended}"
    );
}

#[test]
#[ignore = "needs the DICOM peers"]
fn stow_needs_its_token_and_answers_for_each_part() {
    let site = Site::new("");
    site.make(
        json!({"a": {}, "b": {}, "c": {"StudyInstanceUID": "1.2.3", "SOPInstanceUID": "1.2.3.4"}}),
    );
    let _node = site.serve("");
    let token = fs::read_to_string(site.path("store/data/stow-token")).unwrap();
    let base = format!("http://127.0.0.1:{}/dicom-web", site.http_port);
    let answer =
        site.run(peer("results.py").args(["stow", &base, token.trim(), "a", "b"])).expect_code(0);
    assert_eq!(answer.json(), [json!({"stored": 2})]);

    let part = |content: &[u8]| {
        [b"--edge\r\nContent-Type: application/dicom\r\n\r\n", content, b"\r\n"].concat()
    };
    let (image, end) = (part(&fs::read(site.path("c")).unwrap()), b"--edge--\r\n".to_vec());
    let request = |token: &str, kind: &str, path: &str, body: Vec<u8>| {
        site.write("body", body);
        let headers = [
            format!("Authorization: Bearer {}", token.trim()),
            format!("Content-Type: multipart/related; type={kind}; boundary=edge"),
        ];
        let body = format!("@{}", site.path("body").display());
        curl(
            &["-H", &headers[0], "-H", &headers[1], "--data-binary", &body],
            &format!("{base}/studies{path}"),
        )
    };
    let post = |token: &str, kind: &str, path: &str, body| request(token, kind, path, body).0;
    let (dicom, whole) = ("application/dicom", [&image[..], &end].concat());
    assert_eq!(post("", dicom, "", whole.clone()), 401);
    assert_eq!(post("guessed", dicom, "", whole.clone()), 401);
    assert_eq!(post(&token, "application/dicom+json", "", whole.clone()), 415);
    let (status, answer) = request(&token, dicom, "/1.2.4/", [part(b"no image"), whole].concat());
    let answer: Value = serde_json::from_str(&answer).unwrap();
    let [failed, other] = ["00081198", "0008119A"].map(|tag| &answer[tag]["Value"]);
    assert_eq!(
        (status, &failed[0]["00081155"]["Value"], &failed[0]["00081197"]["Value"]),
        (409, &json!(["1.2.3.4"]), &json!([0xC000]))
    );
    assert_eq!(*other, json!([{"00081197": {"vr": "US", "Value": [0xC000]}}]));
    assert_eq!(
        post(&token, dicom, "/", [part(&fs::read(site.path("a")).unwrap()), end.clone()].concat()),
        200
    );
    assert_eq!(post(&token, dicom, "", image[..image.len() / 2].to_vec()), 409);
    assert_eq!(site.studies().len(), 2);
    assert_eq!(post(&token, dicom, "/1.2.3", [part(b"no image"), image, end].concat()), 202);
    assert!(site.settled(3).iter().all(|study| study["status"] == "drafted"));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_watched_file_is_taken_once_it_is_whole_and_nothing_else_is_lost() {
    let site = Site::new("watch = { folder = 'inbox', settle_seconds = 0.2 }");
    site.make(json!({"slow": {}, "quick": {}}));
    fs::create_dir_all(site.path("inbox/unit")).unwrap();
    let slow = fs::read(site.path("slow")).unwrap();
    site.write("inbox/slow.dcm", &slow[..slow.len() / 2]);
    site.write("inbox/sparse.dcm", &slow[..slow.len() / 2]);
    fs::File::options()
        .write(true)
        .open(site.path("inbox/sparse.dcm"))
        .unwrap()
        .set_len(slow.len() as u64)
        .unwrap();
    site.write("inbox/notes.txt", "not an image ".repeat(50));
    let _node = site.serve("");
    thread::sleep(Duration::from_secs(1));
    fs::copy(site.path("quick"), site.path("inbox/unit/IM0001")).unwrap();
    wait_for("the whole file to go", || (!site.path("inbox/unit/IM0001").exists()).then_some(()));
    assert!(
        site.settled(1).len() == 1
            && ["slow.dcm", "sparse.dcm"].iter().all(|name| site.path("inbox").join(name).exists())
    );

    site.write("inbox/slow.dcm", &slow);
    let studies = site.settled(2);
    assert!(
        studies[1]["status"] == "drafted"
            && fs::read(studies[1]["files"][0].as_str().unwrap()).unwrap() == slow
    );
    assert!(site.path("inbox/rejected/notes.txt").exists());

    // It has a stored image's UID, but other pixels.
    site.write("inbox/sparse.dcm", [&slow[..slow.len() - 1], &[1]].concat());
    wait_for("the other picture", || site.studies()[1]["files"].get(1).map(drop));
}

#[test]
#[ignore = "needs the real data"]
fn with_real_data_a_lateral_waits_for_its_frontal_and_revises_one_that_came_first() {
    let site = Site::new("");
    let view = |study: &str, view: &str| json!({"StudyInstanceUID": study, "image": in_data(&format!("iu-xray/images/CXR1000_IM-0003-{view}.jpg"))});
    site.make(json!({"f1": view("1.1", "1001"), "l1": view("1.1", "2001"), "f2": view("1.2", "1001"), "l2": view("1.2", "2001")}));
    let _node = site.serve("--quiet-seconds 600");
    site.send("l1 f2");
    let early = wait_for("the frontal's draft", || {
        Some(site.studies()).filter(|studies| studies[1]["status"] == "drafted")
    });
    assert_eq!(early[0]["status"], "received");
    site.send("f1 l2");
    let studies = site.settled(2);
    assert_eq!((&studies[0]["revision"], &studies[1]["revision"]), (&json!(1), &json!(2)));
    assert!(
        studies[0]["findings"] == studies[1]["findings"]
            && studies[1]["findings"] != early[1]["findings"]
    );
}
