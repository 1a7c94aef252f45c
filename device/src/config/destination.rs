//! Where results go, and as what.

use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;
use ureq::http::Uri;

use super::tls::Tls;
use super::values::{Address, AeTitle};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Destination {
    /// The queue knows it by this, so its address can change.
    pub name: String,
    pub target: Target,
    pub tls: Option<Tls>,
    pub token_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Dicom(DicomTarget),
    Fhir(FhirTarget),
    Hl7(Hl7Target),
    /// Only the demo has one.
    Folder(PathBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub struct DicomTarget {
    pub peer: DicomPeer,
    pub formats: Vec<Format>,
    /// Whether it is asked for a patient's latest earlier chest radiograph.
    pub priors: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FhirTarget {
    /// With no last slash.
    pub base: String,
    /// The URIs under which the server knows patient IDs and accession numbers.
    pub patient_system: Option<String>,
    pub accession_system: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hl7Target {
    pub address: Address,
    /// MSH-5 and MSH-6.
    pub receiving_application: String,
    pub receiving_facility: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct DicomPeer {
    pub ae_title: AeTitle,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Findings,
    Text,
    Pdf,
    Capture,
    /// A draft's counterpart of the capture.
    Overlay,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    dicom: Option<DicomPeer>,
    fhir: Option<String>,
    hl7: Option<Address>,
    formats: Option<Vec<Format>>,
    tls: Option<Tls>,
    token_file: Option<PathBuf>,
    #[serde(default)]
    priors: bool,
    patient_system: Option<String>,
    accession_system: Option<String>,
    receiving_application: Option<String>,
    receiving_facility: Option<String>,
}

impl Format {
    pub const ALL: [Self; 5] =
        [Self::Findings, Self::Text, Self::Pdf, Self::Capture, Self::Overlay];
    const USUAL: [Self; 4] = [Self::Findings, Self::Text, Self::Pdf, Self::Overlay];

    pub fn name(self) -> &'static str {
        match self {
            Self::Findings => "findings",
            Self::Text => "text",
            Self::Pdf => "pdf",
            Self::Capture => "capture",
            Self::Overlay => "overlay",
        }
    }
}

impl TryFrom<String> for DicomPeer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (title, address) = text.rsplit_once('@').ok_or("expected AET@HOST:PORT")?;
        Ok(Self { ae_title: title.to_owned().try_into()?, address: address.to_owned().try_into()? })
    }
}

/// As `--forward` gives it.
impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let peer = DicomPeer::try_from(text.to_owned())?;
        let name = format!("{}@{}", peer.ae_title.0, peer.address);
        Ok(Self {
            name,
            target: Target::Dicom(DicomTarget {
                peer,
                formats: Format::USUAL.into(),
                priors: false,
            }),
            tls: None,
            token_file: None,
        })
    }
}

impl TryFrom<Written> for Destination {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { name, dicom, fhir, hl7, formats, tls, token_file, priors, .. } = written;
        let Written {
            patient_system,
            accession_system,
            receiving_application,
            receiving_facility,
            ..
        } = written;
        let systems = || patient_system.iter().chain(&accession_system);
        let is_uri =
            |system: &String| system.contains(':') && !system.contains(char::is_whitespace);
        let names_receiver = receiving_application.is_some() || receiving_facility.is_some();
        let faults = [
            (name.is_empty() || name.contains(char::is_control), "name must be one line of text"),
            (formats.is_some() && dicom.is_none(), "formats is only for dicom"),
            (formats.as_ref().is_some_and(Vec::is_empty), "formats is empty"),
            (token_file.is_some() && fhir.is_none(), "token_file is only for fhir"),
            (priors && dicom.is_none(), "priors is only for dicom"),
            (systems().count() > 0 && fhir.is_none(), "a system is only for fhir"),
            (!systems().all(is_uri), "a system must be a URI, such as urn:oid:1.2.3"),
            (
                names_receiver && hl7.is_none(),
                "a receiving application or facility is only for hl7",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|fault| fault.0) {
            return Err(fault);
        }
        let target = match (dicom, fhir, hl7) {
            (Some(peer), None, None) => {
                let wanted = formats.unwrap_or(Format::USUAL.into());
                let formats = Format::ALL.into_iter().filter(|it| wanted.contains(it)).collect();
                Target::Dicom(DicomTarget { peer, formats, priors })
            }
            (None, Some(url), None) => {
                match url.parse::<Uri>().ok().as_ref().and_then(Uri::scheme_str) {
                    Some("http") if tls.is_some() => {
                        return Err("with tls, fhir must start with https://");
                    }
                    Some("http" | "https") => Target::Fhir(FhirTarget {
                        base: url.trim_end_matches('/').to_owned(),
                        patient_system,
                        accession_system,
                    }),
                    _ => return Err("fhir must be an http:// or https:// URL"),
                }
            }
            (None, None, Some(address)) => Target::Hl7(Hl7Target {
                address,
                receiving_application: receiving_application.unwrap_or_default(),
                receiving_facility: receiving_facility.unwrap_or_default(),
            }),
            _ => return Err("give one of dicom, fhir and hl7"),
        };
        Ok(Self { name, target, tls, token_file })
    }
}
