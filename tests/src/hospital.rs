//! A hospital that sends a site its own reports.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use plainfilm_models::Model;
use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::FindingId;
use plainfilm_models::reading::Decisions;
use serde_json::{Value, json};

use crate::node::Site;
use crate::{binary, in_data, peer};

/// An ORU^R01 with this OBR-25, issued at this hour.
pub fn oru(accession: &str, patient: &str, (status, hour): (&str, u32), text: &str) -> String {
    format!(
        "MSH|^~\\&|RIS|GENERAL|PLAINFILM||20270102||ORU^R01|M{hour}|P|2.4\rPID|1||{patient}\r\
         OBR|1||F1|||||||||||||||{accession}||||20270102{hour:02}|||{status}\rOBX|1|FT|CXR||{text}||||||{status}\r"
    )
}

/// A connection to a node's HL7 port.
pub struct Mllp(pub BufReader<TcpStream>);

impl Mllp {
    pub fn connect(port: u16) -> Self {
        Self(BufReader::new(TcpStream::connect(("127.0.0.1", port)).expect("the node listens")))
    }

    /// The answer's MSA, or nothing if the node closes the connection.
    pub fn send(&mut self, message: &str) -> String {
        let mut answer = Vec::new();
        let sent = self.0.get_mut().write_all(format!("\x0B{message}\x1C\r").as_bytes());
        let _ = sent.and_then(|()| self.0.read_until(0x1C, &mut answer));
        let answer = String::from_utf8_lossy(&answer);
        answer.split('\r').find(|segment| segment.starts_with("MSA")).unwrap_or_default().to_owned()
    }
}

/// Each of the two findings gets the other's output.
pub fn swap(decisions: &mut Decisions, findings: [&'static str; 2]) {
    for rule in &mut decisions.rules {
        if let Some(at) = findings.iter().position(|id| rule.finding == *id) {
            rule.finding = FindingId::of(findings[1 - at]);
        }
    }
}

/// As a second calibration on like data would: other numbers, and as good.
pub fn nudge(decisions: &mut Decisions) {
    for (place, rule) in decisions.rules.iter_mut().enumerate() {
        rule.calibration.intercept += if place % 2 == 0 { 0.1 } else { -0.1 };
    }
}

impl Site {
    /// So many of IU's test studies in `films`. A third of their reports are in each of `sr`, `oru`
    /// and `reports.csv`, and `site` has them all as a corpus.
    pub fn write_iu_hospital(&self, studies: usize) {
        let mut write = peer("hospital.py");
        self.run(write.arg("iu").arg(in_data("iu-xray")).arg(studies.to_string())).expect_code(0);
    }

    /// Structured reports, by name: each one's text, and how it differs from a verified one.
    pub fn make_reports(&self, files: Value) {
        self.run(peer("hospital.py").arg("sr").arg(files.to_string())).expect_code(0);
    }

    pub fn send_folder(&self, folder: &str) {
        let files = Vec::from_iter(self.files_in(folder).iter().map(|it| it.display().to_string()));
        self.send(&files.join(" "));
    }

    pub fn send_messages(&self, folder: &str, port: u16) {
        let mut connection = Mllp::connect(port);
        for file in self.files_in(folder) {
            let answer = connection.send(&fs::read_to_string(file).expect("it is text"));
            assert!(answer.starts_with("MSA|AA|IU"), "{answer}");
        }
    }

    #[track_caller]
    pub fn agreement(&self) -> Value {
        self.plainfilm("agreement --json --config node.toml").expect_code(0).json().remove(0)
    }

    /// Publishes the site's model with other decisions, and with the known answers that go with them.
    pub fn publish_deciding(&self, version: &str, change: impl FnOnce(&mut Decisions)) {
        self.write_bundle(version, |bundle| change(&mut bundle.manifest.decisions));
        let answer = Model::open(self.path("new.bundle")).and_then(|model| model.sample_answer());
        let mut bundle = Bundle::read(&self.path("new.bundle")).expect("it opens");
        bundle.manifest.known_answer = answer.expect("it runs");
        self.write("new.bundle", bundle.to_bytes());
        self.host("publish new.bundle --force").expect_code(0);
    }

    /// Holds the node's figures against the host's for the same studies. Gives the findings compared.
    pub fn assert_agreement_is_evals(&self, agreement: &Value) -> usize {
        let eval = "eval --bundle own.bundle --data . --split test --out evaluated";
        self.run(&mut binary("plainfilm-host", eval)).expect_code(0);
        let metrics = fs::read(self.path("evaluated/metrics.json")).expect("it was written");
        let metrics: Value = serde_json::from_slice(&metrics).expect("it is JSON");
        let source = &metrics["sources"][0];
        assert_eq!(source["studies"], agreement["studies"]);
        let findings = source["findings"].as_array().expect("it lists them");
        let assessed: Vec<&Value> = findings.iter().filter(|it| !it["present"].is_null()).collect();
        for theirs in &assessed {
            let ours = &agreement["findings"][theirs["id"].as_str().expect("it has an id")];
            let keys = [
                "positives",
                "negatives",
                "sensitivity",
                "specificity",
                "sensitivity_with_questions",
                "auroc",
            ];
            let expected = [
                &theirs["positives"],
                &theirs["negatives"],
                &theirs["present"]["sensitivity"],
                &theirs["present"]["specificity"],
                &theirs["asked_or_present"]["sensitivity"],
                &theirs["auroc"]["value"],
            ];
            let rounded = |value: &Value| json!(value.as_f64().map(|it| format!("{it:.9}")));
            assert_eq!(
                keys.map(|key| rounded(&ours[key])),
                expected.map(rounded),
                "{}",
                theirs["id"]
            );
        }
        assessed.len()
    }
}
