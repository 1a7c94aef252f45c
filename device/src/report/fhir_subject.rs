//! The patient and the identifiers of a report, as FHIR has them.

use dicom_dictionary_std::tags;
use plainfilm_models::radiograph::PatientIdentity;
use serde_json::{Value, json};

use super::addressee::Addressee;
use super::names::listed;
use crate::config::FhirTarget;

pub const OWN_ID_PREFIX: &str = "plainfilm-";
pub(super) const HL7: &str = "http://terminology.hl7.org/CodeSystem";
const REPRESENTATION: &str = "http://hl7.org/fhir/StructureDefinition/iso21090-EN-representation";
/// Of a name in letters, in ideographs and as pronounced.
const SCRIPTS: [&str; 3] = ["ABC", "IDE", "SYL"];

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub addressee: Addressee<'a>,
    pub target: &'a FhirTarget,
}

/// Where a report finds its patient.
pub enum PatientLink {
    /// By the id that the server gave.
    Stored(String),
    /// The server keeps no patients, or does not let us at them.
    ByIdentifier,
    /// Nothing tells this patient from others with the ID, so the report is attached to nobody's record.
    Contained,
}

impl Subject<'_> {
    /// What each revision of the report is found and replaced by.
    pub fn report_identifier(&self) -> Value {
        let value = format!("{:032x}", self.addressee.study ^ self.addressee.exam_number());
        json!({"system": self.own_system("report"), "value": value})
    }

    /// Likewise after a restore. It is not the usual one, since an image that comes after retention has
    /// removed its study makes a new study of the same exam, whose report must not replace the first.
    pub fn exam_identifier(&self) -> Value {
        json!({"system": self.own_system("exam"), "value": format!("{:032x}", self.addressee.exam_number())})
    }

    /// The id that 0.2.0 chose for the report.
    pub fn former_report_id(&self) -> String {
        format!("{OWN_ID_PREFIX}{:032x}", self.addressee.study)
    }

    pub(super) fn report_identifiers(&self) -> Value {
        let identity = self.addressee.identity;
        json!([
            {"system": "urn:dicom:uid", "value": format!("urn:oid:{}", identity.study_uid())},
            self.identifier("ACSN", self.target.accession_system.clone(), identity.text(tags::ACCESSION_NUMBER)),
            self.report_identifier(),
            self.exam_identifier(),
        ])
    }

    /// `None` without a patient ID.
    pub fn patient_identifier(&self) -> Option<Value> {
        let Addressee { identity, seed, .. } = self.addressee;
        let [id, issuer] =
            [tags::PATIENT_ID, tags::ISSUER_OF_PATIENT_ID].map(|tag| identity.text(tag));
        let is_oid =
            issuer.contains('.') && issuer.split('.').all(|part| part.parse::<u128>().is_ok());
        let of_issuer = match issuer {
            "" => None,
            _ if is_oid => Some(format!("urn:oid:{issuer}")),
            _ if issuer.contains(':') && !issuer.contains(' ') => Some(issuer.to_owned()),
            _ => Some(format!("urn:oid:2.25.{}", seed.uuid(&format!("issuer {issuer}")))),
        };
        let mut identifier =
            self.identifier("MR", self.target.patient_system.clone().or(of_issuer), id)?;
        identifier["assigner"] = json!({"display": issuer});
        Some(identifier)
    }

    /// It tells apart two people to whom a unit gave one ID.
    pub fn person_identifier(&self) -> Value {
        let patient = self.demographics();
        let person = json!([
            patient["identifier"],
            patient["birthDate"],
            patient["name"],
            patient["gender"]
        ]);
        let value = format!("{:032x}", self.addressee.seed.uuid(&person.to_string()));
        json!({"system": self.own_system("person"), "value": value})
    }

    /// For the server to give an id.
    pub fn new_patient(&self) -> Value {
        let mut patient = self.demographics();
        patient["identifier"] = json!([self.patient_identifier(), self.person_identifier()]);
        patient["id"] = Value::Null;
        pruned(patient).unwrap_or_default()
    }

    /// The reference, and the resource that has to be contained for it.
    pub(super) fn reference(&self, link: &PatientLink) -> (Value, Option<Value>) {
        let (reference, identifier, contained) = match link {
            PatientLink::Stored(id) => {
                (Some(format!("Patient/{id}")), self.patient_identifier(), None)
            }
            PatientLink::ByIdentifier => (None, self.patient_identifier(), None),
            PatientLink::Contained => {
                (Some("#patient".to_owned()), None, Some(self.demographics()))
            }
        };
        let display = listed(self.addressee.identity.text(tags::PATIENT_NAME)).next();
        (
            json!({"reference": reference, "type": "Patient", "identifier": identifier, "display": display}),
            contained,
        )
    }

    /// With its time of day only where the image says in which zone, since FHIR allows none without.
    pub(super) fn taken(&self) -> Option<String> {
        let identity = self.addressee.identity;
        let date = identity.date(tags::STUDY_DATE)?;
        let time = identity.study_time().zip(identity.utc_offset()).map(|(digits, offset)| {
            let digits = format!("{digits:0<6}");
            format!("T{}:{}:{}{offset}", &digits[..2], &digits[2..4], &digits[4..])
        });
        Some(format!("{date}{}", time.unwrap_or_default()))
    }

    fn own_system(&self, kind: &str) -> String {
        format!("urn:oid:2.25.{}", self.addressee.seed.uuid(&format!("fhir {kind}")))
    }

    /// Without a `system`, it is in one that stands for this node and this kind of number.
    pub(super) fn identifier(
        &self,
        kind: &str,
        system: Option<String>,
        value: &str,
    ) -> Option<Value> {
        let system = system.unwrap_or_else(|| self.own_system(kind));
        let kind = json!({"coding": [{"system": format!("{HL7}/v2-0203"), "code": kind}]});
        (!value.is_empty()).then(|| json!({"type": kind, "system": system, "value": value}))
    }

    fn demographics(&self) -> Value {
        let identity = self.addressee.identity;
        let name = |(group, [family, given, middle, prefix, suffix]): (usize, [&str; 5])| {
            let representation = json!([{"url": REPRESENTATION, "valueCode": SCRIPTS[group]}]);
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

    /// Whether a `Patient` that stands under our ID is surely ours, by any one of its names.
    pub fn is(&self, patient: &Value) -> bool {
        let identity = self.addressee.identity;
        let names = |script: usize| {
            let all = items(&patient["name"]).filter(move |name| script_of(name) == script);
            all.map(as_in_dicom)
        };
        let [ideographs, sounds] = [1, 2].map(|script| names(script).next().unwrap_or_default());
        let in_letters: Vec<_> = names(0).collect();
        let unnamed = in_letters.is_empty().then(String::new);
        in_letters.into_iter().chain(unnamed).any(|letters| {
            let name = format!("{letters}={ideographs}={sounds}");
            let theirs = PatientIdentity::new(|tag| match tag {
                tags::PATIENT_ID => identity.text(tag),
                tags::PATIENT_NAME => &name,
                tags::PATIENT_BIRTH_DATE => patient["birthDate"].as_str().unwrap_or_default(),
                tags::PATIENT_SEX => patient["gender"].as_str().unwrap_or_default(),
                _ => "",
            });
            identity.patient().is_same_patient(&theirs)
        })
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn script_of(name: &Value) -> usize {
    let stated = items(&name["extension"]).find(|extension| extension["url"] == REPRESENTATION);
    stated.and_then(|it| SCRIPTS.iter().position(|&script| it["valueCode"] == script)).unwrap_or(0)
}

/// A `HumanName`.
fn as_in_dicom(name: &Value) -> String {
    let words = |key: &str| items(&name[key]).filter_map(Value::as_str).collect::<Vec<_>>();
    let (given, family) = (words("given"), name["family"].as_str());
    let (first, middle) = given.split_first().unwrap_or((&"", &[]));
    let family = family.or(name["text"].as_str().filter(|_| given.is_empty())).unwrap_or_default();
    format!("{family}^{first}^{}^^{}", middle.join(" "), words("suffix").join(" "))
}

/// FHIR allows no null, no empty string, array or object, and no control character but line breaks.
pub(super) fn pruned(value: Value) -> Option<Value> {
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
