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
    Dicom(DicomPeer, Vec<Format>),
    /// The base URL, with no last slash.
    Fhir(String),
    Hl7(Address),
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
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Findings, Self::Text, Self::Pdf];

    pub fn name(self) -> &'static str {
        match self {
            Self::Findings => "findings",
            Self::Text => "text",
            Self::Pdf => "pdf",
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
            target: Target::Dicom(peer, Format::ALL.into()),
            tls: None,
            token_file: None,
        })
    }
}

impl TryFrom<Written> for Destination {
    type Error = &'static str;

    fn try_from(
        Written { name, dicom, fhir, hl7, formats, tls, token_file }: Written,
    ) -> Result<Self, Self::Error> {
        let faults = [
            (name.is_empty() || name.contains(char::is_control), "name must be one line of text"),
            (formats.is_some() && dicom.is_none(), "formats is only for dicom"),
            (formats.as_ref().is_some_and(Vec::is_empty), "formats is empty"),
            (token_file.is_some() && fhir.is_none(), "token_file is only for fhir"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|fault| fault.0) {
            return Err(fault);
        }
        let target = match (dicom, fhir, hl7) {
            (Some(peer), None, None) => {
                let is_wanted = |format: &Format| {
                    formats.as_ref().is_none_or(|formats| formats.contains(format))
                };
                Target::Dicom(peer, Format::ALL.into_iter().filter(is_wanted).collect())
            }
            (None, Some(url), None) => {
                match url.parse::<Uri>().ok().as_ref().and_then(Uri::scheme_str) {
                    Some("http") if tls.is_some() => {
                        return Err("with tls, fhir must start with https://");
                    }
                    Some("http" | "https") => Target::Fhir(url.trim_end_matches('/').to_owned()),
                    _ => return Err("fhir must be an http:// or https:// URL"),
                }
            }
            (None, None, Some(address)) => Target::Hl7(address),
            _ => return Err("give one of dicom, fhir and hl7"),
        };
        Ok(Self { name, target, tls, token_file })
    }
}
