//! Sending a report to a FHIR server, attached to that server's own record of the patient. Every write
//! is conditional on an identifier, since many servers refuse an id that a client chose.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use chrono::DateTime;
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};
use url::form_urlencoded::byte_serialize;

use super::parcel::{Content, Parcel};
use crate::config::{Config, Destination, FhirTarget};
use crate::net;
use crate::report::fhir::{self, Resources};
use crate::report::fhir_subject::{OWN_ID_PREFIX, PatientLink, Subject, items};
use crate::store::outcomes::{FormatState, Outcomes, with_quotation};

const FHIR_JSON: &str = "application/fhir+json";
/// Of records that were merged into one another.
const MAX_MERGES: usize = 8;

pub struct FhirServer {
    target: FhirTarget,
    web: Agent,
    token_file: Option<PathBuf>,
}

/// An answer that ends the attempt.
#[derive(Debug, thiserror::Error)]
enum Declined {
    /// With the server's own words.
    #[error("it answered with HTTP status {0}")]
    Status(u16, String),
    #[error("its patient with this ID has another birth date, name or sex, or too little to tell")]
    OtherPatient,
    #[error("it has several patients with this ID, name and birth date")]
    SeveralPatients,
    #[error("its patient with this ID was merged into one who cannot be found")]
    LostPatient,
    #[error("it has a later version of this report, from after the backup")]
    HasLater,
}

struct Answer {
    status: u16,
    location: String,
    resource: Value,
}

/// Whether the same request may succeed later.
fn is_passing(status: u16) -> bool {
    matches!(status, 401 | 408 | 409 | 429 | 500 | 502..)
}

impl Answer {
    /// A passing failure ends the attempt here.
    fn new(mut response: Response<Body>) -> Result<Self> {
        let location = response.headers().get("location").and_then(|it| it.to_str().ok());
        let answer = Self {
            status: response.status().as_u16(),
            location: location.unwrap_or_default().to_owned(),
            resource: serde_json::from_slice(&response.body_mut().read_to_vec()?)
                .unwrap_or_default(),
        };
        ensure!(!is_passing(answer.status), answer.declined());
        Ok(answer)
    }

    fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn declined(&self) -> Declined {
        let issues = items(&self.resource["issue"]);
        let words =
            issues.filter_map(|it| it["details"]["text"].as_str().or(it["diagnostics"].as_str()));
        Declined::Status(self.status, words.collect::<Vec<_>>().join("; "))
    }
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

    pub fn send(&self, parcel: &Parcel, outcomes: &mut Outcomes) -> Result<()> {
        let declined =
            self.write(parcel).err().map(anyhow::Error::downcast::<Declined>).transpose()?;
        let state = match declined {
            None => FormatState::Delivered,
            Some(Declined::Status(status, _)) if is_passing(status) => FormatState::Waiting,
            Some(_) => FormatState::Refused,
        };
        let reason = declined.map(|declined| match &declined {
            Declined::Status(_, said) => {
                with_quotation(&declined.to_string(), &parcel.quotable(said))
            }
            _ => declined.to_string(),
        });
        outcomes.record("fhir", state, reason);
        Ok(())
    }

    fn write(&self, parcel: &Parcel) -> Result<()> {
        let subject = Subject { addressee: parcel.addressee(), target: &self.target };
        let identifier = if parcel.is_untracked {
            subject.exam_identifier()
        } else {
            subject.report_identifier()
        };
        let found = self.search("DiagnosticReport", &identifier)?;
        let is_absent = found.as_ref().is_some_and(Vec::is_empty);
        let mut stored = found.unwrap_or_default().pop();
        let mut path = format!("DiagnosticReport?{}", query(&identifier));
        if stored.is_none() && parcel.follows_former_format() {
            let former = format!("DiagnosticReport/{}", subject.former_report_id());
            stored = self.read(&former)?;
            path = if stored.is_some() { former } else { path };
        }
        let mut report = match &parcel.content {
            Content::Report(outgoing) => {
                let report = Resources::new(outgoing, subject).report(&self.patient(&subject)?);
                let issued = |it: &Value| DateTime::parse_from_rfc3339(it["issued"].as_str()?).ok();
                let is_stale = stored.as_ref().and_then(issued) > issued(&report);
                ensure!(!(parcel.is_untracked && is_stale), Declined::HasLater);
                report
            }
            Content::Notice(_) if is_absent && stored.is_none() && !parcel.follows_delivery() => {
                return Ok(());
            }
            Content::Notice(notice) => fhir::withdrawn(notice, subject, stored.as_ref()),
        };
        if let Some(id) = path.strip_prefix("DiagnosticReport/") {
            report["id"] = id.into();
        }
        parcel.claim(Vec::new())?;
        let request = self.authorised(self.web.put(format!("{}/{path}", self.target.base)))?;
        let answer = Answer::new(request.content_type(FHIR_JSON).send(report.to_string())?)?;
        ensure!(answer.is_success(), answer.declined());
        Ok(())
    }

    /// The server's patient, who is made if there is none.
    fn patient(&self, subject: &Subject) -> Result<PatientLink> {
        let own = subject.addressee.identity.patient();
        let Some(identifier) = subject.patient_identifier().filter(|_| own.is_same_patient(&own))
        else {
            return Ok(PatientLink::Contained);
        };
        let Some(found) = self.search("Patient", &identifier)? else {
            return Ok(PatientLink::ByIdentifier);
        };
        let (mut theirs, mut ours) = (BTreeSet::new(), BTreeSet::new());
        for record in &found {
            let survivor = self.survivor(record)?;
            if let Some(id) =
                survivor["id"].as_str().filter(|_| subject.is(record) || subject.is(&survivor))
            {
                let is_ours =
                    id.starts_with(OWN_ID_PREFIX) || has(&survivor, &subject.person_identifier());
                if is_ours { &mut ours } else { &mut theirs }.insert(id.to_owned());
            }
        }
        ensure!(theirs.len() <= 1, Declined::SeveralPatients);
        if let Some(id) = theirs.pop_first().or(ours.pop_first()) {
            return Ok(PatientLink::Stored(id));
        }
        // Under the hospital's own system, a second patient with this ID would corrupt its index.
        let unique = match self.target.patient_system {
            Some(_) if !found.is_empty() => bail!(Declined::OtherPatient),
            Some(_) => identifier,
            None => subject.person_identifier(),
        };
        self.create_patient(subject, &unique)
    }

    fn create_patient(&self, subject: &Subject, unique: &Value) -> Result<PatientLink> {
        let request = self.authorised(self.web.post(format!("{}/Patient", self.target.base)))?;
        let request = request
            .header("If-None-Exist", query(unique))
            .header("Prefer", "return=representation");
        let answer =
            Answer::new(request.content_type(FHIR_JSON).send(subject.new_patient().to_string())?)?;
        if !answer.is_success() {
            return Ok(PatientLink::ByIdentifier);
        }
        // Somebody else may have been given the ID since the search.
        let patient = match answer.resource["resourceType"] == "Patient" {
            true => Some(answer.resource),
            false => {
                local_patient(&answer.location).map(|path| self.read(&path)).transpose()?.flatten()
            }
        };
        let patient = patient.context("it does not say which patient it has made")?;
        ensure!(subject.is(&patient), Declined::OtherPatient);
        Ok(PatientLink::Stored(patient["id"].as_str().context("its patient has no id")?.to_owned()))
    }

    /// The record that this one was merged into, or else itself.
    fn survivor(&self, record: &Value) -> Result<Value> {
        let mut patient = record.clone();
        for _ in 0..MAX_MERGES {
            let Some(link) = items(&patient["link"]).find(|link| link["type"] == "replaced-by")
            else {
                return Ok(patient);
            };
            let reference = link["other"]["reference"].as_str().unwrap_or_default();
            let is_here =
                reference.starts_with("Patient/") || reference.starts_with(&self.target.base);
            let path = local_patient(reference).filter(|_| is_here).ok_or(Declined::LostPatient)?;
            patient = self.read(&path)?.ok_or(Declined::LostPatient)?;
        }
        bail!(Declined::LostPatient)
    }

    /// `None` if the server does not search for these.
    fn search(&self, kind: &str, identifier: &Value) -> Result<Option<Vec<Value>>> {
        let bundle = self.read(&format!("{kind}?{}", query(identifier)))?;
        Ok(bundle.filter(|bundle| bundle["resourceType"] == "Bundle").map(|bundle| {
            let resources = items(&bundle["entry"]).map(|entry| &entry["resource"]);
            resources
                .filter(|it| it["resourceType"] == kind && has(it, identifier))
                .cloned()
                .collect()
        }))
    }

    fn read(&self, path: &str) -> Result<Option<Value>> {
        let request = self.authorised(self.web.get(format!("{}/{path}", self.target.base)))?;
        let answer = Answer::new(request.call()?)?;
        Ok(answer.is_success().then_some(answer.resource))
    }

    /// The token is read for each request, so that another program can renew it.
    fn authorised<Body>(&self, request: RequestBuilder<Body>) -> Result<RequestBuilder<Body>> {
        let request = request.header("Accept", FHIR_JSON);
        let Some(file) = &self.token_file else { return Ok(request) };
        let token = fs::read_to_string(file).context("token_file")?;
        Ok(request.header("Authorization", format!("Bearer {}", token.trim())))
    }
}

/// A server may match more loosely than it was asked to.
fn has(resource: &Value, identifier: &Value) -> bool {
    items(&resource["identifier"])
        .any(|own| ["system", "value"].iter().all(|&key| own[key] == identifier[key]))
}

/// Always with the system, since a bare value matches in any.
fn query(identifier: &Value) -> String {
    let [system, value] = ["system", "value"].map(|key| {
        let text = identifier[key].as_str().unwrap_or_default().to_owned();
        ['\\', '|', ',', '$']
            .iter()
            .fold(text, |text, &mark| text.replace(mark, &format!("\\{mark}")))
    });
    let token: String = byte_serialize(format!("{system}|{value}").as_bytes()).collect();
    format!("identifier={}", token.replace('+', "%20"))
}

/// `Patient/ID`, out of a reference or an address.
fn local_patient(reference: &str) -> Option<String> {
    let id = reference.rsplit_once("Patient/")?.1.split('/').next()?;
    let is_id = id.contains(char::is_alphanumeric)
        && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter));
    is_id.then(|| format!("Patient/{id}"))
}
