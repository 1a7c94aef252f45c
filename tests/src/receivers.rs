//! What receives the node's results, other than Orthanc, and what outside parsers read in them.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::node::{Process, Site, free_port, tool, wait_for, wait_for_port};
use crate::{in_repository, peer, run};

pub const FINDINGS: &str = "Comprehensive3DSRStorage";
pub const TEXT: &str = "BasicTextSRStorage";
pub const PDF: &str = "EncapsulatedPDFStorage";
pub const CAPTURE: &str = "SecondaryCaptureImageStorage";
/// For DCMTK's `storescp`.
const PDF_ONLY: &str = r"[[TransferSyntaxes]]
[Plain]
TransferSyntax1 = LittleEndianImplicit
[[PresentationContexts]]
[Documents]
PresentationContext1 = EncapsulatedPDFStorage\Plain
[[Profiles]]
[Default]
PresentationContexts = Documents
";

pub struct Receiver {
    pub port: u16,
    _processes: Vec<Process>,
}

impl Site {
    /// `fhir` is Medplum's router, and the others are those of `receivers.py`.
    pub fn receiver(&self, kind: &str, options: &str) -> Receiver {
        let (port, mut command) = (free_port(), peer("receivers.py"));
        command.arg(kind);
        if kind == "fhir" {
            let medplum =
                run(&mut Command::new(in_repository("scripts/medplum"))).expect_code(0).stdout;
            command = tool("node");
            command.arg(in_repository("tests/peers/fhir_server.mjs")).arg(medplum.trim());
        }
        command.arg(port.to_string()).args(options.split_whitespace());
        let process = self.spawn(&mut command, "receivers.log");
        wait_for_port(port);
        Receiver { port, _processes: vec![process] }
    }

    /// It keeps its files in `pdfs`, and rejects other classes without naming a transfer syntax.
    pub fn pdf_only_archive(&self) -> Receiver {
        let inner = free_port();
        self.write("pdf.cfg", PDF_ONLY);
        fs::create_dir(self.path("pdfs")).expect("the folder is new");
        let mut command = tool(&format!("storescp -xf pdf.cfg Default -od pdfs {inner}"));
        let archive = self.spawn(&mut command, "storescp.log");
        wait_for_port(inner);
        let mut relay = self.receiver("terse", &format!("--to {inner}"));
        relay._processes.push(archive);
        relay
    }

    /// The study, once each destination has its latest revision.
    #[track_caller]
    pub fn delivered(&self, study: u64) -> Value {
        let is_delivered = |study: &Value| {
            let all = study["deliveries"].as_array().into_iter().flatten();
            let latest: Vec<_> = all.filter(|it| it["revision"] == study["revision"]).collect();
            !latest.is_empty() && latest.iter().all(|delivery| delivery["delivered"] == true)
        };
        let line = format!("studies {study} --json");
        wait_for("the deliveries", || self.plainfilm(&line).json().pop().filter(is_delivered))
    }

    /// Sorted.
    pub fn files_named(&self, folder: &str, prefix: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).expect("the folder is there").flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        let mut files: Vec<_> = named.map(|entry| entry.path().display().to_string()).collect();
        files.sort();
        files
    }

    /// What these DICOM files hold, once `dciodvfy` has passed each.
    #[track_caller]
    pub fn read_dicom(&self, files: &[String]) -> Vec<Value> {
        for file in files {
            let check = format!("dciodvfy {file} 2>&1 | iconv -c -f UTF-8 -t UTF-8");
            let verdict = self.run(tool("sh -c").arg(check)).stdout;
            let is_known = |line: &str| {
                ["SR", "EncapsulatedPDF", "SCImage"].iter().any(|it| line.ends_with(it))
            };
            assert!(verdict.lines().any(is_known) && !verdict.contains("Error"), "{verdict}");
        }
        self.run(peer("results.py").arg("dicom").args(files)).expect_code(0).json()
    }

    /// What the FHIR or HL7 receiver has kept under names that begin so, once a strict parser has passed it.
    #[track_caller]
    pub fn read_kept(&self, prefix: &str) -> Vec<Value> {
        let kind = if prefix.starts_with("hl7") { "hl7" } else { "fhir" };
        self.run(peer("results.py").arg(kind).args(self.files_named("", prefix)))
            .expect_code(0)
            .json()
    }
}

#[track_caller]
pub fn one<'a>(results: &'a [Value], class: &str, key: &str, value: &str) -> &'a Value {
    let mut found =
        results.iter().filter(|result| result["class"] == class && result[key] == value);
    let only = found.next().filter(|_| found.next().is_none());
    only.unwrap_or_else(|| panic!("not one {class} with {value} in {results:?}"))
}
