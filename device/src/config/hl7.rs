//! The listener for the hospital's reports.

use std::net::IpAddr;

use serde::Deserialize;

use super::{LOOPBACK, Network, Tls};

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hl7 {
    /// Without one, nothing listens.
    pub port: Option<u16>,
    pub listen: IpAddr,
    pub callers: Vec<Network>,
    /// The first that a message fills in is its accession number.
    pub accession: Vec<OrderField>,
    pub tls: Option<Tls>,
}

/// Such as `OBR-18`.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct OrderField {
    pub segment: String,
    pub number: usize,
}

impl Default for Hl7 {
    fn default() -> Self {
        let fields = [("OBR", 18), ("OBR", 3), ("ORC", 3), ("OBR", 2)];
        let accession =
            fields.map(|(segment, number)| OrderField { segment: segment.into(), number }).into();
        Self { port: None, listen: LOOPBACK, callers: Vec::new(), accession, tls: None }
    }
}

impl TryFrom<String> for OrderField {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let field = text.trim().split_once(['-', '.']).and_then(|(name, number)| {
            let segment = ["OBR", "ORC"].into_iter().find(|it| it.eq_ignore_ascii_case(name))?;
            Some(Self {
                segment: segment.into(),
                number: number.parse().ok().filter(|&number| number > 0)?,
            })
        });
        field.ok_or("expected a field of OBR or ORC, such as OBR-18")
    }
}
