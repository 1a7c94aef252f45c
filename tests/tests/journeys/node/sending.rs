use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use plainfilm_tests::node::{Archive, Site, free_port, tool, wait_for};
use plainfilm_tests::peer;
use serde_json::{Value, json};

pub const FINDINGS: &str = "Comprehensive3DSRStorage";
pub const TEXT: &str = "BasicTextSRStorage";
pub const PDF: &str = "EncapsulatedPDFStorage";

/// What the archive holds, once `dciodvfy` has passed each object.
pub fn results(site: &Site, archive: &Archive, count: usize) -> Vec<Value> {
    let files = archive.download(site, count);
    for file in &files {
        let verdict = site
            .run(tool("sh -c").arg(format!("dciodvfy {file} 2>&1 | iconv -c -f UTF-8 -t UTF-8")))
            .stdout;
        let is_known = ["SR", "EncapsulatedPDF"]
            .iter()
            .any(|ending| verdict.lines().any(|line| line.ends_with(ending)));
        assert!(is_known && !verdict.contains("Error"), "{verdict}");
    }
    site.run(peer("results.py").arg("dicom").args(files)).expect_code(0).json()
}

pub fn one<'a>(results: &'a [Value], class: &str, key: &str, value: &str) -> &'a Value {
    let mut found =
        results.iter().filter(|result| result["class"] == class && result[key] == value);
    found
        .next()
        .filter(|_| found.next().is_none())
        .unwrap_or_else(|| panic!("not one {class} with {value} in {results:?}"))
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
            ["report", "impression"]
                .iter()
                .all(|key| text(&document["text"]).contains(text(&signed[key]))),
            "{document}"
        );
    }
    assert!(pdf["images"] == 3 && text(&pdf["text"]).contains("Signed: Müller Ada"), "{pdf}");
    for (id, own) in signed["findings"].as_object().unwrap() {
        let read = &findings["findings"][id];
        let state = text(&own["state"]).replace('_', " ");
        let said: Vec<&str> = [state.as_str()]
            .into_iter()
            .chain(own["modifiers"].as_array().unwrap().iter().map(text))
            .collect();
        assert_eq!(
            read["said"],
            if state == "omitted" { json!(null) } else { json!(said) },
            "{id}"
        );
        assert_eq!(read["finding"].is_string(), state == "present", "{id}");
        let percent = read["percent"][0].as_f64();
        assert_eq!(percent.is_some(), own["edited"] == false && state != "not assessed", "{id}");
        assert!(percent.is_none_or(|percent| {
            (percent - 100.0 * own["probability"].as_f64().unwrap()).abs() < 0.06
        }));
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
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let _node = site.serve(&format!("{} --send-drafts --quiet-seconds 0", archive.forward()));
    site.send("f0 f1 f2 child");
    let drafts = results(&site, &archive, 10);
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
    assert!(text(&one(&drafts, PDF, "study", "1.2.1")["text"]).contains("Люксембург, Роза"));
    assert!(
        text(&one(&drafts, TEXT, "study", "1.3")["text"])
            .contains("Not analysed: the patient is under 18")
    );

    // Our own output is acknowledged, and not taken in.
    site.send(&archive.download(&site, 10).join(" "));
    assert_eq!(site.studies().len(), 4);

    drop(_node);
    let _node = site.serve(&archive.forward());
    site.sign(1, "Müller^Ada");
    let all = results(&site, &archive, 13);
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
    archive.download(&site, 3);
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

/// Answers with each status in turn, and gives the last request's head and body.
fn fhir_server(listener: &TcpListener, statuses: &[u16]) -> (String, Vec<u8>) {
    let answer = |status: &u16| {
        let (mut socket, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while socket.read_line(&mut head).unwrap() > 2 {}
        let length = head
            .lines()
            .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap()];
        socket.read_exact(&mut body).unwrap();
        write!(
            socket.get_mut(),
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        )
        .unwrap();
        (head, body)
    };
    let mut requests: Vec<_> = statuses.iter().map(answer).collect();
    assert!(requests.iter().all(|request| *request == requests[0]), "a retry differs");
    requests.remove(0)
}

/// Likewise, with acknowledgement codes.
fn hl7_server(listener: &TcpListener, codes: &[&str]) -> Vec<u8> {
    let answer = |code: &&str| {
        let (mut socket, mut frame) = (BufReader::new(listener.accept().unwrap().0), Vec::new());
        socket.read_until(0x1C, &mut frame).unwrap();
        socket.read_exact(&mut [0]).unwrap();
        let message = String::from_utf8(frame[1..frame.len() - 1].to_vec()).unwrap();
        let id = message.split('|').nth(9).unwrap();
        write!(
            socket.get_mut(),
            "\u{b}MSH|^~\\&|||||||ACK|1|P|2.5.1\rMSA|{code}|{id}|Quillfeather\r\u{1c}\r"
        )
        .unwrap();
        message
    };
    let messages: Vec<_> = codes.iter().map(answer).collect();
    assert!(messages.iter().all(|message| *message == messages[0]), "a retry differs");
    messages[0].clone().into_bytes()
}

#[test]
#[ignore = "needs the DICOM peers"]
fn fhir_and_hl7_are_retried_and_parse_with_odd_text_still_text() {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [web, mllp] = listeners.each_ref().map(|listener| listener.local_addr().unwrap());
    let site = Site::new(&format!(
        "destination = [{{ name = 'web', fhir = 'http://{web}/r4/', token_file = 'token' }}, {{ name = 'ris', hl7 = '{mllp}' }}]"
    ));
    site.write("token", "secret\n");
    site.make(json!({"a": {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "O\"Neil|<b>&Co^Zoë~^^Dr=山田^太郎", "PatientID": "7|\rOBX"}}));
    let _node = site.serve("");
    site.send("a");
    site.settled(1);
    site.sign(1, "Reader^Ada");
    let servers = (
        thread::spawn({
            let listener = listeners[0].try_clone().unwrap();
            move || fhir_server(&listener, &[503, 201])
        }),
        thread::spawn({
            let listener = listeners[1].try_clone().unwrap();
            move || hl7_server(&listener, &["AE", "AA"])
        }),
    );
    let is_delivered =
        |study: &Value| [0, 1].iter().all(|at| study["deliveries"][at]["delivered"] == true);
    let study = wait_for("both deliveries", || site.studies().pop().filter(is_delivered));
    let ((head, body), message) = (servers.0.join().unwrap(), servers.1.join().unwrap());
    assert!(
        head.starts_with("PUT /r4/DiagnosticReport/plainfilm-")
            && head.contains("Bearer secret\r\n"),
        "{head}"
    );
    assert!(site.log().contains("it answered AE") && !site.log().contains("Quillfeather"));

    site.write("fhir", body);
    site.write("hl7", message);
    let [fhir, hl7] = ["fhir", "hl7"].map(|kind| {
        site.run(peer("results.py").args([kind, kind])).expect_code(0).json().remove(0)
    });
    let names = &fhir["contained"][0]["name"];
    assert_eq!(
        [&fhir["status"], &names[0]["family"], &names[0]["prefix"][0], &names[1]["family"]],
        ["final", "O\"Neil|<b>&Co", "Dr", "山田"]
    );
    assert!(text(&fhir["conclusion"]).contains(text(&study["report"])));
    assert_eq!(hl7["names"], json!(["O\"Neil\\F\\<b>\\T\\Co^Zoë\\R\\^^^Dr", "山田^太郎^^^^^^I"]));
    assert_eq!([&hl7["status"], &hl7["id"]], ["F", "7\\F\\ OBX"]);
    let lines: Vec<&str> = hl7["values"].as_array().unwrap().iter().map(text).collect();
    assert!(
        lines.join(" ").contains(&format!("Findings: {} Impression: ", text(&study["report"]))),
        "{lines:?}"
    );
}
