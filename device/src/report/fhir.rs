//! A FHIR R4 `DiagnosticReport` that holds its order and its observations.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plainfilm_models::findings::State;
use serde_json::{Value, json};

use super::body::communication;
use super::codes::{CARDIOTHORACIC_RATIO, CERTAINTY, CHEST_X_RAY, CRITICAL_RESULT, Code, FINDING};
use super::fhir_subject::{HL7, PatientLink, Subject, pruned};
use super::names::spoken;
use super::notice::Notice;
use super::outgoing::{OutgoingReport, Standing};
use super::statements::Statement;
use crate::clock::{self, Moment};

pub struct Resources<'a> {
    outgoing: &'a OutgoingReport,
    subject: Subject<'a>,
}

/// `stored` is the report as the server has it. Its findings, order and prose all go.
pub fn withdrawn(notice: &Notice, subject: Subject, stored: Option<&Value>) -> Value {
    let patient =
        stored.and_then(|it| it["subject"]["reference"].as_str()?.strip_prefix("Patient/"));
    let link = patient.map_or(PatientLink::Contained, |id| PatientLink::Stored(id.to_owned()));
    let (reference, contained) = subject.reference(&link);
    let mut report = shell(&subject, "entered-in-error", notice.withdrawal.at, &notice.text());
    (report["subject"], report["contained"]) = (reference, json!([contained]));
    pruned(report).unwrap_or_default()
}

/// What every report has. Each has its study's identifier, so it replaces the one before on the server.
fn shell(subject: &Subject, status: &str, issued: Moment, prose: &str) -> Value {
    json!({
        "resourceType": "DiagnosticReport",
        "identifier": subject.report_identifiers(),
        "status": status,
        "category": [{"coding": [{"system": format!("{HL7}/v2-0074"), "code": "RAD"}]}],
        "code": concept(CHEST_X_RAY),
        "effectiveDateTime": subject.taken(),
        "issued": clock::rfc3339(issued),
        "conclusion": prose,
        "presentedForm": [{"contentType": "text/plain; charset=utf-8", "data": BASE64_STANDARD.encode(prose)}],
    })
}

impl<'a> Resources<'a> {
    pub fn new(outgoing: &'a OutgoingReport, subject: Subject<'a>) -> Self {
        Self { outgoing, subject }
    }

    pub fn report(&self, patient: &PatientLink) -> Value {
        let OutgoingReport { revision, sections, .. } = self.outgoing;
        let (subject, unidentified) = self.subject.reference(patient);
        let statements = self.outgoing.statements();
        let (observations, order) =
            (self.observations(&statements, &subject), self.order(&subject));
        let local = |resource: &Value| json!({"reference": format!("#{}", resource["id"].as_str().unwrap_or_default())});
        let present = statements.iter().filter(|it| it.occurrence.state == State::Present);
        let critical = revision.critical.as_ref().map(|_| CRITICAL_RESULT);
        let conclusions = critical.into_iter().chain(present.map(Statement::finding)).map(concept);
        let prose: Vec<_> = sections
            .iter()
            .map(|(section, text)| format!("{}: {text}", section.heading()))
            .collect();
        let status = match self.outgoing.standing() {
            Standing::Addendum => "amended",
            Standing::Signed => "final",
            Standing::Draft => "partial",
            // The report is still to come, so it is not "cancelled".
            Standing::NotAnalysed => "registered",
        };
        let mut report = shell(&self.subject, status, revision.created, &prose.join("\n"));
        report["contained"] =
            unidentified.iter().chain(&order).chain(&observations).cloned().collect();
        report["basedOn"] = json!([order.as_ref().map(local)]);
        report["subject"] = subject;
        report["resultsInterpreter"] =
            json!([revision.signer.as_ref().map(|name| json!({"display": spoken(name)}))]);
        report["result"] = observations.iter().map(local).collect();
        report["conclusionCode"] = conclusions.collect();
        pruned(report).unwrap_or_default()
    }

    fn order(&self, subject: &Value) -> Option<Value> {
        let order =
            Some(self.outgoing.identity.order()).filter(|order| *order != Default::default())?;
        let number = |kind, number: Option<String>| self.subject.identifier(kind, None, &number?);
        let priority = match order.priority.as_deref() {
            Some("STAT") => Some("stat"),
            Some("HIGH") => Some("urgent"),
            Some("ROUTINE") => Some("routine"),
            _ => None,
        };
        Some(json!({
            "resourceType": "ServiceRequest", "id": "order",
            "identifier": [number("PLAC", order.placer_number), number("FILL", order.filler_number)],
            "status": "unknown", "intent": "order", "priority": priority,
            "code": concept(CHEST_X_RAY), "subject": subject,
            "requester": {"display": order.referrer.map(|name| spoken(&name))},
            "locationReference": [{"display": order.location}],
            "reasonCode": [{"text": order.reason}], "note": [{"text": order.history}],
        }))
    }

    fn observations(&self, statements: &[Statement], subject: &Value) -> Vec<Value> {
        let revision = &self.outgoing.revision;
        let observation = |id: &str, name: Code, flag: Option<&str>| {
            let flag = flag.map(|code| json!({"system": format!("{HL7}/v3-ObservationInterpretation"), "code": code}));
            json!({
                "resourceType": "Observation", "id": id.replace('_', "-"),
                "status": if revision.signer.is_some() { "final" } else { "preliminary" },
                "code": concept(name), "subject": subject, "interpretation": [{"coding": [flag]}],
            })
        };
        let finding = |statement: &Statement| {
            let id = format!("finding-{}", statement.key);
            let mut finding = observation(&id, statement.finding(), statement.abnormal_flag());
            let modifiers = statement.modifiers();
            let modifiers = modifiers.map(|(name, value)| json!({"code": concept(name), "valueCodeableConcept": concept(value)}));
            let size =
                statement.millimetres().map(|(name, value)| (name, quantity(value.into(), "mm")));
            let certainty = statement.certainty.map(|percent| (CERTAINTY, quantity(percent, "%")));
            let numbers = size.into_iter().chain(certainty);
            let numbers =
                numbers.map(|(name, value)| json!({"code": concept(name), "valueQuantity": value}));
            finding["component"] = modifiers.chain(numbers).collect();
            finding["valueCodeableConcept"] = concept(statement.state);
            finding["note"] = json!([{"text": statement.sentence}]);
            if statement.is_corrected {
                finding["status"] = "corrected".into();
            }
            finding
        };
        let critical = communication(revision).map(|communication| {
            let mut critical = observation("critical", FINDING, Some("AA"));
            critical["valueCodeableConcept"] = concept(CRITICAL_RESULT);
            critical["note"] = json!([{"text": communication}]);
            critical
        });
        let ratio = self.outgoing.ratio_lines().map(|lines| {
            let mut ratio = observation("ratio", CARDIOTHORACIC_RATIO, None);
            ratio["valueQuantity"] =
                quantity((f64::from(lines.ratio()) * 1e3).round() / 1e3, "{ratio}");
            ratio
        });
        critical.into_iter().chain(statements.iter().map(finding)).chain(ratio).collect()
    }
}

fn quantity(value: f64, unit: &str) -> Value {
    json!({"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit})
}

/// Our own codes have no system, so they go as text.
fn concept(concept @ Code(code, scheme, _): Code) -> Value {
    let system = match scheme {
        "SCT" => Some("http://snomed.info/sct"),
        "LN" => Some("http://loinc.org"),
        "DCM" => Some("http://dicom.nema.org/resources/ontology/DCM"),
        "RADLEX" => Some("http://radlex.org"),
        _ => None,
    };
    json!({"coding": [system.map(|system| json!({"system": system, "code": code}))], "text": concept.meaning()})
}
