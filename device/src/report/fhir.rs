//! A FHIR R4 `DiagnosticReport` that holds its order and its observations, and the `Patient` it is about.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dicom_dictionary_std::tags;
use plainfilm_models::findings::State;
use serde_json::{Value, json};

use super::body::communication;
use super::codes::{CARDIOTHORACIC_RATIO, CERTAINTY, CHEST_X_RAY, CRITICAL_RESULT, Code, FINDING};
use super::names::{listed, spoken};
use super::outgoing::{OutgoingReport, Standing};
use super::statements::{self, Statement};
use crate::clock;
use crate::config::FhirTarget;

pub const OWN_ID_PREFIX: &str = "plainfilm-";
const HL7: &str = "http://terminology.hl7.org/CodeSystem";
const REPRESENTATION: &str = "http://hl7.org/fhir/StructureDefinition/iso21090-EN-representation";

pub struct Resources<'a> {
    outgoing: &'a OutgoingReport,
    target: &'a FhirTarget,
}

impl<'a> Resources<'a> {
    pub fn new(outgoing: &'a OutgoingReport, target: &'a FhirTarget) -> Self {
        Self { outgoing, target }
    }

    /// `None` without a patient ID, since nothing could find it.
    pub fn patient(&self) -> Option<Value> {
        let mut patient = self.demographics();
        // Units reuse an ID, and one patient must not overwrite another.
        let person = json!([self.patient_identifier()?, patient["birthDate"], patient["name"]]);
        patient["id"] =
            format!("{OWN_ID_PREFIX}{:032x}", self.outgoing.seed.uuid(&person.to_string())).into();
        pruned(patient)
    }

    /// Every revision of a study has the same id, so each replaces the one before on the server.
    /// `patient` is the id of the server's own.
    pub fn report(&self, patient: Option<&str>) -> Value {
        let OutgoingReport { revision, identity, sections, .. } = self.outgoing;
        let identifier = self.patient_identifier();
        let unidentified = identifier.is_none().then(|| self.demographics());
        let reference = patient.map(|id| format!("Patient/{id}"));
        let subject = json!({
            "reference": reference.or(unidentified.as_ref().map(|_| "#patient".to_owned())),
            "type": "Patient",
            "identifier": identifier,
            "display": listed(identity.text(tags::PATIENT_NAME)).next(),
        });
        let statements = statements::of(revision);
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
        let study_uid = identity.text(tags::STUDY_INSTANCE_UID);
        let report = json!({
            "resourceType": "DiagnosticReport",
            "id": format!("{OWN_ID_PREFIX}{:032x}", self.outgoing.study_uuid("fhir")),
            "contained": unidentified.iter().chain(&order).chain(&observations).collect::<Vec<_>>(),
            "identifier": [
                {"system": "urn:dicom:uid", "value": format!("urn:oid:{study_uid}")},
                self.identifier("ACSN", self.target.accession_system.clone(), identity.text(tags::ACCESSION_NUMBER)),
            ],
            "basedOn": [order.as_ref().map(local)],
            "status": status,
            "category": [{"coding": [{"system": format!("{HL7}/v2-0074"), "code": "RAD"}]}],
            "code": concept(CHEST_X_RAY),
            "subject": subject,
            "effectiveDateTime": identity.date(tags::STUDY_DATE).map(|date| date.to_string()),
            "issued": clock::rfc3339(revision.created),
            "resultsInterpreter": [revision.signer.as_ref().map(|name| json!({"display": spoken(name)}))],
            "result": observations.iter().map(local).collect::<Vec<_>>(),
            "conclusion": prose.join("\n"),
            "conclusionCode": conclusions.collect::<Vec<_>>(),
            "presentedForm": [{"contentType": "text/plain; charset=utf-8", "data": BASE64_STANDARD.encode(prose.join("\n"))}],
        });
        pruned(report).unwrap_or_default()
    }

    /// Without a `system`, it is in one that stands for this node and this kind of number.
    fn identifier(&self, kind: &str, system: Option<String>, value: &str) -> Option<Value> {
        let system = system.unwrap_or_else(|| {
            format!("urn:oid:2.25.{}", self.outgoing.seed.uuid(&format!("fhir {kind}")))
        });
        let kind = json!({"coding": [{"system": format!("{HL7}/v2-0203"), "code": kind}]});
        (!value.is_empty()).then(|| json!({"type": kind, "system": system, "value": value}))
    }

    fn patient_identifier(&self) -> Option<Value> {
        let [id, issuer] = [tags::PATIENT_ID, tags::ISSUER_OF_PATIENT_ID]
            .map(|tag| self.outgoing.identity.text(tag));
        let is_oid =
            issuer.contains('.') && issuer.split('.').all(|part| part.parse::<u128>().is_ok());
        let of_issuer = match issuer {
            "" => None,
            _ if is_oid => Some(format!("urn:oid:{issuer}")),
            _ if issuer.contains(':') && !issuer.contains(' ') => Some(issuer.to_owned()),
            _ => Some(format!(
                "urn:oid:2.25.{}",
                self.outgoing.seed.uuid(&format!("issuer {issuer}"))
            )),
        };
        let mut identifier =
            self.identifier("MR", self.target.patient_system.clone().or(of_issuer), id)?;
        identifier["assigner"] = json!({"display": issuer});
        Some(identifier)
    }

    fn demographics(&self) -> Value {
        let identity = &self.outgoing.identity;
        let name = |(group, [family, given, middle, prefix, suffix]): (usize, [&str; 5])| {
            let representation =
                json!([{"url": REPRESENTATION, "valueCode": (["ABC", "IDE", "SYL"][group])}]);
            json!({
                "extension": (group > 0).then_some(representation),
                "family": family, "given": [given, middle], "prefix": [prefix], "suffix": [suffix],
            })
        };
        let gender = identity.sex().map(|sex| match sex {
            "M" => "male",
            "F" => "female",
            _ => "other",
        });
        json!({
            "resourceType": "Patient", "id": "patient", "identifier": [self.patient_identifier()],
            "name": identity.names().map(name).collect::<Vec<_>>(), "gender": gender,
            "birthDate": identity.date(tags::PATIENT_BIRTH_DATE).map(|date| date.to_string()),
        })
    }

    fn order(&self, subject: &Value) -> Option<Value> {
        let order =
            Some(self.outgoing.identity.order()).filter(|order| *order != Default::default())?;
        let number = |kind, number: Option<String>| self.identifier(kind, None, &number?);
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

/// FHIR allows no null, no empty string, array or object, and no control character but line breaks.
fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::String(text) => {
            let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
            (!text.trim().is_empty()).then(|| text.into())
        }
        Value::Array(items) => {
            Some(items.into_iter().filter_map(pruned).collect()).filter(|items| *items != json!([]))
        }
        Value::Object(fields) => {
            let fields = fields.into_iter().filter_map(|(key, value)| Some((key, pruned(value)?)));
            Some(Value::Object(fields.collect())).filter(|fields| *fields != json!({}))
        }
        other => Some(other),
    }
}
