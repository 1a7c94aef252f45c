//! Sending a report to a FHIR server, attached to that server's own record of the patient.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::{Agent, RequestBuilder};

use crate::config::{Config, Destination, FhirTarget};
use crate::net;
use crate::report::OutgoingReport;
use crate::report::fhir::{OWN_ID_PREFIX, Resources};
use crate::store::outcomes::{FormatState, Outcomes};

const FHIR_JSON: &str = "application/fhir+json";

pub struct FhirServer {
    target: FhirTarget,
    web: Agent,
    token_file: Option<PathBuf>,
}

/// An answer that ends the attempt.
#[derive(Debug, thiserror::Error)]
enum Declined {
    #[error("it answered with HTTP status {0}")]
    Status(u16),
    #[error("its patient with this ID has another birth date, name or sex")]
    OtherPatient,
}

/// Whether the same request may succeed later.
fn is_passing(status: u16) -> bool {
    matches!(status, 401 | 408 | 409 | 429 | 500 | 502..)
}

impl FhirServer {
    pub fn new(config: &Config, target: &FhirTarget, destination: &Destination) -> Result<Self> {
        // No proxy from the environment and no redirect, so a report goes only where it was told.
        let settings =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let settings = settings.timeout_global(Some(config.limits.idle_seconds.0));
        let web = net::https::agent(settings, destination.tls.as_ref()).context("tls")?;
        let server =
            Self { target: target.clone(), web, token_file: destination.token_file.clone() };
        server.authorised(server.web.get(&target.base))?;
        Ok(server)
    }

    pub fn send(&self, outgoing: &OutgoingReport, outcomes: &mut Outcomes) -> Result<()> {
        let resources = Resources::new(outgoing, &self.target);
        let send = || match self.put(&resources.report(self.patient(&resources)?.as_deref()))? {
            200..300 => anyhow::Ok(()),
            status => Err(Declined::Status(status).into()),
        };
        let declined = send().err().map(anyhow::Error::downcast::<Declined>).transpose()?;
        let state = match declined {
            None => FormatState::Delivered,
            Some(Declined::Status(status)) if is_passing(status) => FormatState::Waiting,
            Some(_) => FormatState::Refused,
        };
        outcomes.record("fhir", state, declined.map(|declined| declined.to_string()));
        Ok(())
    }

    /// The id of the server's patient, who is made if there is none. A server that keeps no
    /// patients, or does not let us at them, gets a report that names one by identifier alone.
    fn patient(&self, resources: &Resources) -> Result<Option<String>> {
        let Some(own) = resources.patient() else { return Ok(None) };
        let found = self.search(own["identifier"][0]["value"].as_str().unwrap_or_default())?;
        let same = found.iter().flatten().filter(|other| is_same_patient(&own, other));
        let ids = same.filter_map(|patient| patient["id"].as_str());
        let (ours, theirs): (Vec<_>, Vec<_>) = ids.partition(|id| id.starts_with(OWN_ID_PREFIX));
        if let ([id], _) | ([], [id]) = (&theirs[..], &ours[..]) {
            return Ok(Some((*id).to_owned()));
        }
        // Under the hospital's own system, a second patient with this ID would corrupt its index.
        if self.target.patient_system.is_some() {
            match found.as_ref().map(Vec::len) {
                Some(0) => {}
                Some(_) if theirs.is_empty() => return Err(Declined::OtherPatient.into()),
                _ => return Ok(None),
            }
        }
        match self.put(&own)? {
            200..300 => Ok(own["id"].as_str().map(str::to_owned)),
            status if is_passing(status) => Err(Declined::Status(status).into()),
            _ => Ok(None),
        }
    }

    /// `None` if the server does not search for patients.
    fn search(&self, patient_id: &str) -> Result<Option<Vec<Value>>> {
        let escaped = |text: &str| {
            ['\\', '|', ',', '$']
                .iter()
                .fold(text.to_owned(), |text, &mark| text.replace(mark, &format!("\\{mark}")))
        };
        let system = self.target.patient_system.as_deref().map(|system| escaped(system) + "|");
        let request =
            self.web.get(format!("{}/Patient", self.target.base)).header("Accept", FHIR_JSON);
        let request =
            request.query("identifier", system.unwrap_or_default() + &escaped(patient_id));
        let mut response = self.authorised(request)?.call()?;
        let status = response.status().as_u16();
        if is_passing(status) {
            return Err(Declined::Status(status).into());
        }
        let bundle: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default();
        let resources =
            bundle["entry"].as_array().into_iter().flatten().map(|entry| &entry["resource"]);
        let patients = resources.filter(|resource| resource["resourceType"] == "Patient");
        Ok((bundle["resourceType"] == "Bundle").then(|| patients.cloned().collect()))
    }

    /// Gives the status.
    fn put(&self, resource: &Value) -> Result<u16> {
        let [kind, id] =
            ["resourceType", "id"].map(|key| resource[key].as_str().unwrap_or_default());
        let request = self.authorised(self.web.put(format!("{}/{kind}/{id}", self.target.base)))?;
        Ok(request.content_type(FHIR_JSON).send(resource.to_string())?.status().as_u16())
    }

    /// The token is read for each request, so that another program can renew it.
    fn authorised<Body>(&self, request: RequestBuilder<Body>) -> Result<RequestBuilder<Body>> {
        let Some(file) = &self.token_file else { return Ok(request) };
        let token = fs::read_to_string(file).context("token_file")?;
        Ok(request.header("Authorization", format!("Bearer {}", token.trim())))
    }
}

/// An equal ID is not enough: the birth date must agree too, or without one the family name.
fn is_same_patient(own: &Value, other: &Value) -> bool {
    let has = |list: &str, key: &str| {
        let wanted = own[list][0][key].as_str().map(str::to_uppercase);
        let mut items = other[list].as_array().into_iter().flatten();
        wanted.is_some() && items.any(|item| item[key].as_str().map(str::to_uppercase) == wanted)
    };
    let genders = [own, other].map(|patient| patient["gender"].as_str().unwrap_or_default());
    let agrees = match (own["birthDate"].as_str(), other["birthDate"].as_str()) {
        (Some(own), Some(other)) => own == other,
        _ => has("name", "family"),
    };
    has("identifier", "value")
        && agrees
        && !matches!(genders, ["male", "female"] | ["female", "male"])
}
