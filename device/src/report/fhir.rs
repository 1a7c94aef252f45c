//! A FHIR R4 `DiagnosticReport` that holds its own patient and observations.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dicom_dictionary_std::tags;
use plainfilm_models::draft::Entry;
use serde_json::{Value, json};

use super::codes::{self, CERTAINTY, CHEST_X_RAY, Code};
use super::{OutgoingReport, Standing};
use crate::clock;

const HL7: &str = "http://terminology.hl7.org/CodeSystem";
const ADDENDUM_OF: &str = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-addendumOf";
const REPRESENTATION: &str = "http://hl7.org/fhir/StructureDefinition/iso21090-EN-representation";

/// With its id. Drafts and the signed report share one, and each addendum has its own.
pub fn diagnostic_report(outgoing: &OutgoingReport) -> (String, Value) {
    let report_id = format!("plainfilm-{:032x}", outgoing.study_uuid("fhir"));
    let (revision, identity) = (&outgoing.revision, &outgoing.identity);
    let (id, amended) = match revision.addendum {
        Some(_) => (format!("{report_id}-{}", revision.number), Some(report_id)),
        None => (report_id, None),
    };
    let amended = amended.map(|id| {
        json!({"url": ADDENDUM_OF, "valueReference": {"reference": format!("DiagnosticReport/{id}")}})
    });
    let signer = revision.signer.as_ref();
    let status = match outgoing.standing() {
        Standing::Addendum => "amended",
        Standing::Signed => "final",
        Standing::Draft => "partial",
        Standing::NotAnalysed => "cancelled",
    };
    let observations: Vec<Value> = outgoing
        .coded_findings()
        .enumerate()
        .filter_map(|(place, entry)| observation(place, entry, signer.is_some()))
        .collect();
    let results: Vec<Value> = observations
        .iter()
        .map(|it| json!({"reference": format!("#{}", it["id"].as_str().unwrap_or_default())}))
        .collect();
    let sections = outgoing.sections();
    let whole = sections
        .iter()
        .map(|(section, text)| format!("{}: {text}", section.heading()))
        .collect::<Vec<_>>()
        .join("\n");
    let accession = Some(identity.text(tags::ACCESSION_NUMBER)).filter(|number| !number.is_empty());
    let report = json!({
        "resourceType": "DiagnosticReport",
        "id": id,
        "contained": ([vec![patient(outgoing)], observations].concat()),
        "extension": [amended],
        "identifier": [
            {"system": "urn:dicom:uid", "value": format!("urn:oid:{}", identity.text(tags::STUDY_INSTANCE_UID))},
            accession.map(|number| identifier("ACSN", number)),
        ],
        "status": status,
        "category": [{"coding": [{"system": format!("{HL7}/v2-0074"), "code": "RAD"}]}],
        "code": concept(CHEST_X_RAY),
        "subject": {"reference": "#patient"},
        "effectiveDateTime": identity.date(tags::STUDY_DATE).map(|date| date.to_string()),
        "issued": clock::rfc3339(outgoing.revision.created),
        "resultsInterpreter": [signer.map(|name| json!({"display": name.replace('^', " ")}))],
        "result": results,
        "conclusion": whole,
        "presentedForm": [{"contentType": "text/plain; charset=utf-8", "data": BASE64_STANDARD.encode(&whole)}],
    });
    (id, pruned(report).unwrap_or_default())
}

fn patient(OutgoingReport { identity, .. }: &OutgoingReport) -> Value {
    let name = |(group, [family, given, middle, prefix, suffix]): (usize, [&str; 5])| {
        let representation =
            json!([{"url": REPRESENTATION, "valueCode": (["ABC", "IDE", "SYL"][group])}]);
        json!({
            "extension": (group > 0).then_some(representation),
            "family": family, "given": [given, middle], "prefix": [prefix], "suffix": [suffix],
        })
    };
    let id = Some(identity.text(tags::PATIENT_ID)).filter(|id| !id.is_empty()).map(|id| {
        let mut identifier = identifier("MR", id);
        identifier["assigner"] = json!({"display": identity.text(tags::ISSUER_OF_PATIENT_ID)});
        identifier
    });
    let gender = identity.sex().map(|sex| match sex {
        "M" => "male",
        "F" => "female",
        _ => "other",
    });
    json!({
        "resourceType": "Patient", "id": "patient", "identifier": [id],
        "name": identity.names().map(name).collect::<Vec<_>>(), "gender": gender,
        "birthDate": identity.date(tags::PATIENT_BIRTH_DATE).map(|date| date.to_string()),
    })
}

fn observation(place: usize, entry: &Entry, is_signed: bool) -> Option<Value> {
    let modifiers = codes::modifiers(entry).map(
        |(name, value)| json!({"code": concept(name), "valueCodeableConcept": concept(value)}),
    );
    let certainty = codes::certainty(entry).map(|percent| {
        let quantity = json!({"value": percent, "unit": "%", "system": "http://unitsofmeasure.org", "code": "%"});
        json!({"code": concept(CERTAINTY), "valueQuantity": quantity})
    });
    Some(json!({
        "resourceType": "Observation", "id": format!("finding-{place}"),
        "status": if is_signed { "final" } else { "preliminary" },
        "code": concept(codes::finding(entry)), "subject": {"reference": "#patient"},
        "valueCodeableConcept": concept(codes::state(entry.state())?),
        "component": modifiers.chain(certainty).collect::<Vec<_>>(),
    }))
}

fn identifier(kind: &str, value: &str) -> Value {
    json!({"type": {"coding": [{"system": format!("{HL7}/v2-0203"), "code": kind}]}, "value": value})
}

/// Our own codes have no system, so they go as text.
fn concept(Code(code, scheme, meaning): Code) -> Value {
    let system = match scheme {
        "SCT" => Some("http://snomed.info/sct"),
        "LN" => Some("http://loinc.org"),
        "DCM" => Some("http://dicom.nema.org/resources/ontology/DCM"),
        _ => None,
    };
    json!({"coding": [system.map(|system| json!({"system": system, "code": code}))], "text": meaning})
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
