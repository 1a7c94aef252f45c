//! The node's settings. `plainfilm.toml` explains each.

mod destination;
mod hl7;
mod macros;
mod panel;
mod retention;
mod tls;
mod values;

use std::collections::HashSet;
use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use plainfilm_models::findings::FindingId;
use plainfilm_models::graphs::Runtime;
use plainfilm_models::text::NormalReport;
use serde::Deserialize;

pub use self::destination::{Destination, DicomTarget, FhirTarget, Format, Hl7Target, Target};
pub use self::hl7::{Hl7, OrderField};
pub use self::macros::Macro;
pub use self::panel::{Panel, Pin};
pub use self::retention::{Retention, RetentionRule};
pub use self::tls::Tls;
pub use self::values::{Address, AeTitle, Network, Seconds};

pub const TEMPLATE: &str = include_str!("../../plainfilm.toml");
pub const UNSTATED_INSTITUTION: &str = "Not stated";
const FILE_NAME: &str = "plainfilm.toml";
pub const CRITICAL_FINDINGS: [&str; 4] =
    ["pneumothorax", "pneumoperitoneum", "pneumomediastinum", "misplaced_tube"];
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    pub bundle: Option<PathBuf>,
    pub runtime: Runtime,
    pub silent: bool,
    pub send_drafts: bool,
    pub quiet_seconds: Seconds,
    pub take_back_seconds: Seconds,
    pub critical_findings: Vec<FindingId>,
    pub institution: String,
    pub fonts: Vec<PathBuf>,
    pub normal_report: Option<NormalReport>,
    #[serde(rename = "macro")]
    pub macros: Vec<Macro>,
    pub dicom: Dicom,
    pub http: Http,
    pub hl7: Hl7,
    pub watch: Watch,
    pub limits: Limits,
    pub retention: Retention,
    pub update: Update,
    pub panel: Panel,
    #[serde(rename = "destination")]
    pub destinations: Vec<Destination>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dicom {
    pub ae_title: AeTitle,
    pub listen: IpAddr,
    pub port: u16,
    pub callers: Vec<Caller>,
    pub tls: Option<Tls>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    pub ae_title: AeTitle,
    pub address: Network,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: IpAddr,
    pub port: u16,
    pub tls: Option<Tls>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    pub folder: Option<PathBuf>,
    pub settle_seconds: Seconds,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub connections: NonZeroU16,
    pub http_connections: NonZeroU16,
    pub idle_seconds: Seconds,
    pub image_mib: NonZeroU32,
    pub min_free_mib: u32,
    pub examine_seconds: Seconds,
    pub login_idle_seconds: Seconds,
    pub login_seconds: Seconds,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Update {
    /// A URL or a folder.
    pub from: Option<PathBuf>,
    pub interval_seconds: Seconds,
    pub tls: Option<Tls>,
}

impl Default for Update {
    fn default() -> Self {
        Self { from: None, interval_seconds: Seconds::whole(3600), tls: None }
    }
}

impl Default for Config {
    fn default() -> Self {
        let (bundle, fonts, dicom, http, watch, limits, retention, update, panel, destinations) =
            Default::default();
        let (quiet_seconds, institution) = (Seconds::whole(15), UNSTATED_INSTITUTION.to_owned());
        Self {
            name: None,
            bundle,
            runtime: Runtime::DEFAULT,
            silent: false,
            send_drafts: false,
            quiet_seconds,
            take_back_seconds: Seconds::whole(10),
            critical_findings: CRITICAL_FINDINGS.map(FindingId::of).into(),
            institution,
            fonts,
            normal_report: None,
            macros: Vec::new(),
            dicom,
            http,
            hl7: Hl7::default(),
            watch,
            limits,
            retention,
            update,
            panel,
            destinations,
        }
    }
}

impl Default for Dicom {
    fn default() -> Self {
        let ae_title = AeTitle("PLAINFILM".to_owned());
        Self { ae_title, listen: LOOPBACK, port: 11112, callers: Vec::new(), tls: None }
    }
}

impl Default for Http {
    fn default() -> Self {
        Self { listen: LOOPBACK, port: 8080, tls: None }
    }
}

impl Default for Watch {
    fn default() -> Self {
        Self { folder: None, settle_seconds: Seconds::whole(3) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: const { NonZeroU16::new(16).unwrap() },
            http_connections: const { NonZeroU16::new(128).unwrap() },
            idle_seconds: Seconds::whole(60),
            image_mib: const { NonZeroU32::new(512).unwrap() },
            min_free_mib: 1024,
            examine_seconds: Seconds::whole(30),
            login_idle_seconds: Seconds::whole(1800),
            login_seconds: Seconds::whole(43_200),
        }
    }
}

impl Config {
    /// From `file`, or else from the data folder if it has one.
    pub fn read(file: Option<&Path>, data_dir: &Path) -> Result<Self> {
        // The package links it to /etc, where relative paths then start.
        let usual = Some(data_dir.join(FILE_NAME)).filter(|usual| usual.symlink_metadata().is_ok());
        let usual = usual.map(|usual| usual.canonicalize().unwrap_or(usual));
        file.or(usual.as_deref()).map_or_else(|| Ok(Self::default()), Self::from_file)
    }

    pub fn from_file(file: &Path) -> Result<Self> {
        let text =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let mut config = Self::parse(&text).with_context(|| file.display().to_string())?;
        for path in config.paths() {
            *path = file.with_file_name("").join(&path);
        }
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        let line = |error: &toml::de::Error| {
            text[..error.span().map_or(0, |span| span.start)].split('\n').count()
        };
        let document = toml::Deserializer::parse(text)
            .map_err(|error| anyhow!("line {}: {}", line(&error), error.message()))?;
        let mut config: Self = serde_path_to_error::deserialize(document).map_err(|error| {
            anyhow!("line {}: {}: {}", line(error.inner()), error.path(), error.inner().message())
        })?;
        // However the file breaks and indents them, they are running text.
        for text in
            config.normal_report.iter_mut().flat_map(|it| [&mut it.findings, &mut it.impression])
        {
            *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        config.check()?;
        Ok(config)
    }

    pub fn check(&self) -> Result<()> {
        let Self { dicom, http, hl7, limits, institution, .. } = self;
        ensure!(
            dicom.listen.is_loopback() || !dicom.callers.is_empty(),
            "dicom.listen is not loopback, so dicom.callers has to list who may send"
        );
        ensure!(
            http.listen.is_loopback() || http.tls.is_some(),
            "http.listen is not loopback, so it needs http.tls"
        );
        ensure!(
            hl7.listen.is_loopback() || !hl7.callers.is_empty(),
            "hl7.listen is not loopback, so hl7.callers has to list who may send"
        );
        ensure!(!hl7.accession.is_empty(), "hl7.accession has to name a field");
        for (key, seconds) in [
            ("idle_seconds", limits.idle_seconds),
            ("examine_seconds", limits.examine_seconds),
            ("login_idle_seconds", limits.login_idle_seconds),
            ("login_seconds", limits.login_seconds),
        ] {
            ensure!(!seconds.0.is_zero(), "limits.{key} must be above 0");
        }
        ensure!(
            !self.update.interval_seconds.0.is_zero(),
            "update.interval_seconds must be above 0"
        );
        let is_plain = !institution.contains(|letter: char| letter.is_control() || letter == '\\');
        ensure!(
            is_plain && (1..=64).contains(&institution.trim().len()),
            "institution must have 1 to 64 bytes, and no \\"
        );
        let reports =
            self.retention.unmatched_report_days.map(|days| ("unmatched_report_days", days));
        for (key, days) in
            self.retention.rules().map(|(rule, days)| (rule.key(), days)).chain(reports)
        {
            ensure!((0.0..=100_000.0).contains(&days), "retention.{key} must be from 0 to 100000");
        }
        if let Some(NormalReport { findings, impression }) = &self.normal_report {
            let is_text = |text: &&String| !text.is_empty() && !text.contains(char::is_control);
            ensure!(
                [findings, impression].iter().all(is_text),
                "normal_report needs plain text for both findings and impression"
            );
        }
        let mut keys = HashSet::new();
        for Macro { name, .. } in &self.macros {
            ensure!(keys.insert(Macro::key(name)), "macro.name: there are two called {name}");
        }
        let mut names = HashSet::new();
        for Destination { name, .. } in &self.destinations {
            ensure!(names.insert(name), "destination.name: there are two called {name}");
        }
        Ok(())
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        let mut optional = vec![&mut self.bundle, &mut self.watch.folder];
        let mut all_tls =
            vec![&mut self.dicom.tls, &mut self.http.tls, &mut self.hl7.tls, &mut self.update.tls];
        if !self.update.from.as_deref().is_some_and(is_web) {
            optional.push(&mut self.update.from);
        }
        for destination in &mut self.destinations {
            optional.push(&mut destination.token_file);
            all_tls.push(&mut destination.tls);
        }
        optional.extend(
            all_tls
                .into_iter()
                .flatten()
                .flat_map(|tls| [&mut tls.certificate, &mut tls.key, &mut tls.ca]),
        );
        optional.into_iter().flatten().chain(&mut self.fonts).collect()
    }
}

pub fn is_web(place: &Path) -> bool {
    place.to_str().is_some_and(|text| text.contains("://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_shows_the_true_defaults_and_examples_that_parse() {
        let is_default =
            |line: &&str| line.starts_with('#') && line[1..].starts_with(char::is_lowercase);
        let defaults = TEMPLATE
            .lines()
            .map(|line| Some(line).filter(is_default).map_or(line, |line| &line[1..]));
        assert_eq!(
            Config::parse(&defaults.collect::<Vec<_>>().join("\n")).unwrap(),
            Config::default()
        );
        assert_eq!(Config::parse(&TEMPLATE.replace("\n## ", "\n")).unwrap().destinations.len(), 3);
        assert_eq!(
            Config::parse(&format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"))).unwrap(),
            Config::default()
        );
    }

    #[test]
    fn a_normal_report_may_span_lines() {
        let text = "[normal_report]\r\nfindings = '''\r\nClear lungs.\r\n\tNormal heart.\r\n'''\r\nimpression = 'Normal.'";
        assert_eq!(
            Config::parse(text).unwrap().normal_report.unwrap().findings,
            "Clear lungs. Normal heart."
        );
    }

    #[test]
    fn errors_name_the_key() {
        for (text, expected) in [
            ("[dicom]\nprot = 1", "line 2: dicom.prot: unknown field"),
            ("[http]\nport = 70000", "line 2: http.port: "),
            ("quiet_seconds = -1", "line 1: quiet_seconds: "),
            ("dicom.ae_title = 'MUCH_TOO_LONG_A_TITLE'", "dicom.ae_title: an AE title"),
            ("dicom.listen = '0.0.0.0'", "dicom.callers"),
            (
                "dicom.callers = [{ ae_title = 'A', address = 'xray' }]",
                "dicom.callers[0].address: ",
            ),
            ("hl7.listen = '0.0.0.0'", "hl7.callers"),
            ("hl7.accession = ['PID-3']", "hl7.accession[0]: expected a field"),
            ("http.listen = '::'", "http.tls"),
            ("retention.unsigned_days = -1", "retention.unsigned_days"),
            (
                "[[destination]]\nname = 'a'\ndicom = 'pacs:104'",
                "destination[0].dicom: expected AET@HOST:PORT",
            ),
            ("[[destination]]\nname = 'a'", "destination[0]: give one of dicom, fhir and hl7"),
            (
                "[[destination]]\nname = 'a'\nhl7 = 'b:1'\nformats = ['pdf']",
                "formats is only for dicom",
            ),
            ("[[destination]]\nname = 'a'\nfhir = 'http://b'\ntls = { ca = 'c' }", "https"),
        ] {
            let error = Config::parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
